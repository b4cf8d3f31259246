import shutil
import sys

import pytest
import support
from ruamel.yaml import YAML

import reportgen
from reportgen import cli
from reportgen.core.check import NAMES


class Job:
    """A folder with tables and a spec, whose only checks are performance and fairness."""

    def __init__(self, folder):
        self.folder, self.spec = folder, folder / "spec.yaml"
        folder.mkdir(parents=True)
        self.table = support.scored(1500).assign(id=range(1500))
        self.table.to_csv(folder / "test.csv", index=False)
        self.write()

    def write(self, *, checks=(), data=(), **keys):
        own = {"performance": {}, "fairness": {"definition": "demographic_parity"}}
        spec = {
            "title": "Loans",
            "release": "1.0",
            "data": {"test": "test.csv", "target": "y", "favourable": 0, **dict(data)},
            "model": {"score": "score", "threshold": 0.5},
            "protected": ["sex"],
            "checks": {**dict.fromkeys(NAMES, False), **own, **dict(checks)},
            **keys,
        }
        return self.yaml("spec.yaml", spec)

    def yaml(self, name, data):
        YAML().dump(data, self.folder / name)
        return self.folder / name

    def bias(self):
        """Women's scores go up, so that far fewer of them get the favourable decision."""
        self.table.loc[self.table.sex == "F", "score"] = self.table.score**0.5
        self.table.to_csv(self.folder / "test.csv", index=False)

    def build(self, out=None, **options):
        return reportgen.build(self.spec, out=bool(out) and self.folder / out, **{"formats": (), **options})


@pytest.fixture
def new_job(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")  # 2027-01-15
    return Job


@pytest.fixture
def job(new_job, tmp_path):
    return new_job(tmp_path / "job")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return Job(tmp_path_factory.mktemp("built") / "job").build("pack", formats="html").folder


@pytest.fixture
def pack(built, tmp_path):
    return shutil.copytree(built, tmp_path / "pack")


@pytest.fixture
def contents():
    return lambda folder: {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process, for its exit code and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reportgen", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
