"""The layout of docs/architecture.md, held in place."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import reportgen
from reportgen.cli import app
from reportgen.core.check import NAMES

PACKAGE = Path(reportgen.__file__).parent
TREES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}
# Each part may import those before it. The last four are the Python interface.
LAYERS = [
    *("errors", "results", "text", "stats", "spec", "io", "data", "core", "analysis", "checks", "judge", "documents"),
    *("render", "record", "pipeline", "commands", "cli", "__main__", "plugin", "explain", "anonymise", "__init__"),
]


def imports():
    """Each module, with each module that it imports from, at any depth."""
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom | ast.Import):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, tuple(f"{start}{alias.name}".split("."))) for alias in node.names)


OWN = [(module, other[1:]) for module, other in imports() if other[0] == "reportgen"]


def test_imports_run_one_way():
    assert [(a, b) for a, b in OWN if LAYERS.index(b[0]) > LAYERS.index(a[0])] == []


def test_the_renderer_sees_only_results_and_only_the_registry_knows_the_checks():
    allowed = [("errors",), ("results",), ("text",), ("render",), ("io", "scratch")]
    assert [(a, b) for a, b in OWN if a[0] == "render" and not any(b[: len(each)] == each for each in allowed)] == []
    assert {a for a, b in OWN if b[0] == "checks" != a[0]} == {("commands", "diff")}


def test_no_check_imports_another_and_only_the_demo_runs_another_command():
    across = {(a[:2], b[:2]) for a, b in OWN if a[0] == b[0] in ("checks", "commands") and a[1] != b[1]}
    assert across == {(("commands", "demo"), ("commands", "build"))}


def test_each_command_is_under_its_name():
    commands = {module[1] for module in TREES if module[0] == "commands"} - {"__init__"}
    assert commands == {command.callback.__name__ for command in app.registered_commands}


def test_every_check_has_the_same_shape():
    files = {name: {module[2] for module in TREES if module[:2] == ("checks", name)} for name in NAMES}
    assert [name for name in NAMES if not files[name] >= {"__init__", "compute", "report"}] == []
    assert {module[1] for module in TREES if module[0] == "checks"} == {"__init__", *NAMES}


def prose(node):
    """Sentences and long phrases, apart from docstrings, errors in the input, and why an estimate has no value."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    last = node.body[-1] if isinstance(node, ast.If | ast.For) else node
    if is_docstring or (isinstance(last, ast.Raise) and re.match(r"raise (InputError|_refuse)", ast.unparse(last))):
        return
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("undefined"):
        return
    if isinstance(node, ast.Constant) and re.search(r"(\w+,? ){6}\w| \w+\.$", str(node.value)):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from prose(child)


@pytest.mark.parametrize("name", NAMES)
def test_a_checks_sentences_are_in_its_report(name):
    computing = (m for m in TREES if m[:2] == ("checks", name) and not m[2].endswith(("__init__", "report")))
    assert [(module[2], text) for module in computing for text in prose(TREES[module])] == []


def test_only_the_public_interface_of_the_pdf_engine_is_used():
    assert {name for _, name in imports() if name[0] in ("weasyprint", "pydyf")} == {("weasyprint",)}
    source = ast.unparse(TREES["render", "pdf"])
    documented = {"HTML", "CSS", "Attachment", "urls.URLFetcher", "text.fonts.FontConfiguration"}
    assert set(re.findall(r"\b(?:engine|weasyprint)\.([\w.]+)", source)) == documented
    assert not re.findall(r"\._[a-z]\w*", source)


def test_a_class_name_means_one_thing():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_help_and_spec_mistakes_wait_for_no_heavy_library():
    script = """
import sys
import reportgen.cli
assert not {"numpy", "pydantic"} & set(sys.modules)
import reportgen.commands.build, reportgen.commands.check
from reportgen.core.registry import Registry
assert all(check.metrics for check in Registry().values())
print(*{"numpy", "pandas", "sklearn", "matplotlib", "weasyprint", "narwhals", "duckdb", "scipy"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
