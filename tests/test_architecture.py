import ast
import subprocess
import sys
from pathlib import Path

import reportgen

PACKAGE = Path(reportgen.__file__).parent
BASE = {"charsets", "errors", "values", "deferred", "results", "scratch", "wording"}
# What each part may import, besides itself and the base. The parts not listed are entry points.
MAY_IMPORT = {
    **dict.fromkeys(BASE, frozenset()),
    "stats": set(),
    "spec": set(),
    "inputs": {"spec", "stats"},
    "checks": {"inputs", "spec", "stats"},
    "governance": {"checks", "inputs", "spec", "stats"},
    "render": set(),
    "record": {"render", "spec"},
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{start}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "reportgen" and name[1:])


def test_imports_run_one_way():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for path in PACKAGE.rglob("*.py")
        if (part := path.relative_to(PACKAGE).parts[0].removesuffix(".py")) in MAY_IMPORT
        for other in imported_parts(path)
        if other not in {part, *BASE, *MAY_IMPORT[part]}
    ]
    assert wrong == []


def test_help_and_spec_mistakes_wait_for_no_heavy_library():
    script = """
import sys
import reportgen.cli
assert not {"numpy", "pydantic"} & set(sys.modules)
import reportgen.api
from reportgen.checks import NAMES, load_check
for name in NAMES:
    load_check(name)
heavy = {"pandas", "sklearn", "matplotlib", "weasyprint", "narwhals", "duckdb", "scipy.stats", "scipy.special"}
print(*heavy & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
