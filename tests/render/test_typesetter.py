import os
import pickle
import signal
import subprocess
import sys

import pytest

from reportgen.render.files import render_files
from reportgen.render.typesetter import typesetter_for


def test_without_pango_the_html_is_written_instead(make_results, render, tmp_path, monkeypatch, caplog):
    (tmp_path / "weasyprint.py").write_text("print('advice')\nraise OSError('cannot load library')")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(render(make_results(), "pdf", "card-pdf")) == {
        "results.json",
        "measures.csv",
        "pack.html",
        "model-card.html",
    }
    assert "Pango library is missing. To get it:" in caplog.text


def test_weasyprints_complaints_reach_the_log_and_a_sound_pack_has_none(make_results, render, tmp_path, caplog):
    render(make_results(), "pdf", "card-pdf", "dpia-pdf", "summary-pdf")
    assert not caplog.records
    (tmp_path / "custom.css").write_text("p { colour: red }")
    render(make_results(), "summary-pdf", templates=tmp_path)
    assert "colour" in caplog.text


def test_no_process_starts_unless_a_pdf_is_wanted():
    with typesetter_for(["html", "xlsx"]) as typesetter:
        assert typesetter is None


def test_ctrl_c_leaves_no_process_and_no_file():
    with pytest.raises(KeyboardInterrupt), typesetter_for(["pdf"]) as typesetter:
        raise KeyboardInterrupt
    assert typesetter.process.returncode is not None and not typesetter.errors.parent.exists()


def test_it_ends_by_itself_when_its_parent_is_gone():
    with typesetter_for(["pdf"]) as typesetter:
        typesetter.process.stdin.close()
        assert typesetter.process.wait(60) is not None


def test_its_death_is_an_error_and_not_a_wait(make_results):
    with typesetter_for(["pdf"]) as typesetter:
        os.kill(typesetter.process.pid, signal.SIGTERM)
        typesetter.process.wait()
        with pytest.raises(RuntimeError, match="ended with code"):
            render_files(make_results(), ["pdf"], lambda step: None, None, typesetter)


def test_an_unguarded_script_runs_once(make_results, tmp_path):
    (tmp_path / "results.pickle").write_bytes(pickle.dumps(make_results()))
    (tmp_path / "script.py").write_text(
        "import pathlib, pickle\n"
        "from reportgen.render.files import render_files\n"
        "results = pickle.loads(pathlib.Path('results.pickle').read_bytes())\n"
        "print(render_files(results, ['summary-pdf'], len)['summary.pdf'][:4])"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("b'%PDF'\n", "")
