"""Read a stored pack's results."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from reportgen.errors import InputError
from reportgen.record.manifest import differences
from reportgen.results import FORMAT, Results


def read_results(folder: Path) -> Results:
    """Only an intact pack is read, so that nothing is built on figures that someone has edited."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds a pack.")
    if problems := differences(folder):
        raise InputError(f"{folder} is not an intact pack: {'; '.join(problems)}. Restore it from the original.")
    stored = json.loads((folder / "results.json").read_bytes())
    if stored["format"] > FORMAT:
        raise InputError(f"{folder} was made by a newer reportgen (format {stored['format']}). Upgrade to open it.")
    return TypeAdapter(Results).validate_python(stored)
