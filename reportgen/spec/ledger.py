"""The `ledger` block."""

from os import PathLike

from pydantic import Field, model_validator

from reportgen.spec.base import Options, Text


class LedgerOptions(Options):
    """Where to record whose data trained each release, for `reportgen erasure`. Needs `data.train` and `data.id`."""

    path: Text = Field(min_length=1)
    """The ledger file, from the spec's folder. The first build makes it. Keep it outside every pack."""
    key_file: Text | None = None
    """A file that holds the ledger's secret key. Without it, the key is read from `REPORTGEN_LEDGER_KEY`."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: object) -> object:
        return {"path": str(value)} if isinstance(value, str | PathLike) else value
