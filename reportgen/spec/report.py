"""The `report` block."""

from pathlib import Path
from typing import Any

from reportgen.spec.base import Options, Text


class ReportOptions(Options):
    """How the documents look."""

    templates: Text | None = None
    """A folder of templates, each of which replaces the built-in file of the same name."""

    def templates_in(self, folder: Path) -> Path | None:
        return folder / self.templates if self.templates else None

    def stored(self, folder: Path) -> dict[str, Any]:
        """What results.json keeps, so that the documents can be redrawn from it alone."""
        return self.model_dump(mode="json", exclude={"templates"})
