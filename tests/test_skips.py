import subprocess
import sys
from pathlib import Path

import pytest

SKIPPED = {
    "a test": "import pytest\ndef test_it():\n    pytest.skip('needs a tool')",
    "a marked test": "import pytest\n@pytest.mark.skipif(True, reason='needs a tool')\ndef test_it(): ...",
    "a module": "import pytest\npytest.importorskip('absent', reason='needs a tool')",
}


@pytest.mark.parametrize(("expected", "failures"), [("", 3), ("another", 3), ("another|a tool", 0)])
def test_an_unexpected_skip_fails(tmp_path, monkeypatch, expected, failures):
    (tmp_path / "conftest.py").write_text(Path(__file__).with_name("conftest.py").read_text())
    for index, source in enumerate(SKIPPED.values()):
        (tmp_path / f"test_{index}.py").write_text(source)
    monkeypatch.setenv("REPORTGEN_EXPECTED_SKIPS", expected)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "-rN"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.count("Unexpected skip"), done.returncode) == (failures, bool(failures))
