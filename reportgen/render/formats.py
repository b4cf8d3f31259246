"""The kinds of file that `--format` can ask for."""

from collections.abc import Collection

DEFAULT_FORMATS = ("html", "pdf")

_STEMS = {"card": "model-card", "dpia": "dpia", "summary": "summary"}
_KINDS = ("html", "pdf", "docx")

FILE_NAMES = {
    **{kind: f"pack.{kind}" for kind in _KINDS},
    **{f"{document}-{kind}": f"{stem}.{kind}" for document, stem in _STEMS.items() for kind in _KINDS},
    "card-md": "model-card.md",
    "xlsx": "tables.xlsx",
    "junit": "junit.xml",
    "ci-md": "ci-summary.md",
}
FORMATS = (*FILE_NAMES, "all")
PDF_FORMATS = frozenset(name for name in FILE_NAMES if name.endswith("pdf"))


def expanded(formats: Collection[str]) -> list[str]:
    """Each format once, in a fixed order."""
    return [name for name in FILE_NAMES if name in formats or "all" in formats]


def document_and_kind(name: str) -> tuple[str, str]:
    """`card-pdf` is the model card as a PDF, and a bare `pdf` is the whole pack."""
    document, _, kind = name.rpartition("-")
    return document or "pack", kind
