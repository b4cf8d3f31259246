"""The same records give the same table at any size, in any format and on any engine."""

import io
import signal
import subprocess
import sys
import zipfile
from decimal import Decimal

import narwhals as nw
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support import make_every_table_large, run, scored, value

from reportgen import InputError
from reportgen.io.engines import ROW
from reportgen.io.tables import Uses, open_table
from reportgen.spec.tables import TableOptions

LONG = 123456789012345001
# What decides each column's type comes last, where a reader that looks at the start would miss it.
TEXT = {
    "id": ["1", "2.0", "130 692 544", str(LONG)],
    "region": ["1", "2", "1", "01"],
    "band": ["NA", "NA", "1", "2"],
    "count": ["1", "2", "3", "4"],
    "amount": ["1", "2", "3", "1,234.5"],
    "rate": ["10%", "", "20%", "?"],
    "vip": ["True", "", "false", "TRUE"],
    "note": [" a", "None", "two\nlines", 'a, "b"'],
    "when": ["2026-01-31T23:30:00-05:00", "2026-04-01T00:30:00+11:00", "", "2026-02-01"],
}
READ = {
    "id": ["1", "2", "130 692 544", str(LONG)],
    "region": ["1", "2", "1", "01"],
    "band": [None, None, 1.0, 2.0],
    "count": [1, 2, 3, 4],
    "amount": [1.0, 2.0, 3.0, 1234.5],
    "rate": [0.1, None, 0.2, None],
    "vip": [True, None, False, True],
    "note": ["a", "None", "two\nlines", 'a, "b"'],
    "when": [pd.Timestamp("2026-01-31 23:30"), pd.Timestamp("2026-04-01 00:30"), None, pd.Timestamp("2026-02-01")],
}
STORED = pa.table(
    {
        "id": pa.array([Decimal(LONG + at) for at in range(3)], pa.decimal128(38, 0)),
        "account": [LONG, None, LONG + 1],
        "children": [1, None, 2],
        "score": pa.array([Decimal("0.1234"), Decimal("0.7"), None], pa.decimal128(9, 4)),
        "race": [["A"], ["A", "B"], None],
        "income": ["1,200.50", "n/a", " 7"],
        "when": ["15/01/2026", "01/02/2026", None],
    }
)
PLAIN = {
    "id": [LONG, LONG + 1, LONG + 2],
    "account": [str(LONG), None, str(LONG + 1)],
    "children": [1.0, None, 2.0],
    "score": [0.1234, 0.7, None],
    "race": ['["A"]', '["A", "B"]', None],
    "income": [1200.5, None, 7.0],
    "when": [pd.Timestamp("2026-01-15"), pd.Timestamp("2026-02-01"), None],
}


def opened(folder, **options):
    """Each column's values with their types, in the order of the rows, and the steps taken."""
    table = open_table(TableOptions(**options), folder, ("test",), Uses(["when"], ["when"], ["id"]))
    frame = nw.from_native(table.frame)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.sort(ROW).drop(ROW).collect()
    return typed(frame.to_pandas().to_dict("list")), table.steps


def typed(columns):
    return {name: [None if pd.isna(v) else (type(v), v) for v in values] for name, values in columns.items()}


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        make_every_table_large(monkeypatch)
        monkeypatch.setattr("reportgen.io.tables.sources.BLOCK_SIZE", 20)
        monkeypatch.setattr("reportgen.io.tables.delimited._START_SIZE", 150)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_awkward_text(size, tmp_path, encoding):
    header, *lines = pd.DataFrame(TEXT).to_csv(index=False, lineterminator="\r\n").split("\r\n")
    text = "\r\n".join(["Loans", header, *lines[:2], "", header, *lines[2:], "Total,,3,10"])
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    columns, steps = opened(tmp_path, path="t.csv")
    assert columns == typed(READ)
    assert [step.rows_removed for step in steps if step.rows_removed] == [1, 2, 1, 1]
    assert opened(tmp_path, path="t.csv", skip_footer=2)[0]["count"] == typed(READ)["count"][:3]


@pytest.mark.parametrize(
    ("last", "says"),
    [
        ("x,15/01/2026", "'x', first in record 61"),
        ("1,01/15/2026", "do not read as dates"),
        ("1,2,3", "line 62 has 3 fields"),
        ('1,"2\n1,15/01/2026', "Is a quote left open"),
    ],
)
def test_the_same_refusals(size, tmp_path, last, says):
    (tmp_path / "t.csv").write_text("n,when\n" + "1,15/01/2026\n" * 60 + last)
    with pytest.raises(InputError, match=says):
        opened(tmp_path, path="t.csv")


@pytest.mark.parametrize(
    "engine", ["parquet", "duckdb", "arrow", "polars", "pandas", pytest.param("spark", marks=pytest.mark.spark)]
)
def test_awkward_stored_types(engine, tmp_path, monkeypatch, request):
    pq.write_table(STORED, tmp_path / "t.parquet")
    if engine == "duckdb":
        make_every_table_large(monkeypatch)
    frames = {
        "arrow": lambda: STORED,
        "polars": lambda: pl.from_arrow(STORED),
        "pandas": lambda: STORED.to_pandas().assign(account=PLAIN["account"]),
        "spark": lambda: request.getfixturevalue("spark").createDataFrame(STORED),
    }
    source = {"frame": frames[engine]()} if engine in frames else {"path": "t.parquet"}
    assert opened(tmp_path, **source, types={"income": "number"})[0] == typed(PLAIN)


@pytest.mark.spark
def test_spark_gives_the_same_refusal(spark, tmp_path):
    frame = spark.createDataFrame(pd.DataFrame({"when": ["2026-01-15"] * 300 + ["soon"]}))
    with pytest.raises(InputError, match="do not read as dates: 'soon'"):
        opened(tmp_path, frame=frame, date_format="%Y-%m-%d")


CELLS = ["", "1", "07", "-2", "2.5", "1e3", "NA", "?", " 3", "4%", "true", "a", "1,234", "$5", str(LONG), "(6)"]


@given(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), st.randoms())
def test_any_column_reads_alike_in_parts(tmp_path_factory, spellings, random):
    folder = tmp_path_factory.mktemp("parts")
    pd.DataFrame({"n": range(40), "x": random.choices(spellings, k=40)}).to_csv(folder / "t.csv", index=False)

    def outcome():
        try:
            return opened(folder, path="t.csv")
        except InputError as error:
            return str(error)

    whole = outcome()
    with pytest.MonkeyPatch.context() as monkeypatch:
        make_every_table_large(monkeypatch)
        monkeypatch.setattr("reportgen.io.engines.duck._BATCH_ROWS", 7)
        assert outcome() == whole


def test_many_names_among_numbers_are_counted(size, tmp_path):
    names = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdfg"), (900, 9))]
    pd.DataFrame({"n": range(10_000), "x": [*range(9100), *names]}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"not numbers.*first in record 9,101"):
        opened(tmp_path, path="t.csv")


def test_only_folders_inside_the_table_are_partitions(size, tmp_path):
    for code, year in (("01", "2025"), ("1", "2026")):
        folder = tmp_path / f"region=EU/scored/code={code}/year={year}"
        folder.mkdir(parents=True)
        pd.DataFrame({"region": ["North", "South"]}).to_parquet(folder / "part.parquet")
    expected = {"region": ["North", "South"] * 2, "code": ["01", "01", "1", "1"], "year": [2025, 2025, 2026, 2026]}
    assert opened(tmp_path, path="region=EU/scored")[0] == typed(expected)


@pytest.mark.parametrize("zone", ["Australia/Sydney", "-05:00"])
def test_a_stored_time_stays_in_its_own_zone(size, tmp_path, zone):
    times = pd.to_datetime(["2024-01-01 01:00", "2024-03-31 23:00"])
    pd.DataFrame({"when": times.tz_localize(zone)}).to_parquet(tmp_path / "t.parquet")
    assert opened(tmp_path, path="t.parquet")[0] == typed({"when": list(times)})


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/00001-a.metadata.json"])
@pytest.mark.parametrize("path", ["lake", "lake/table", "lake/table/data/split=test"])
def test_a_table_with_a_log_is_not_read_as_whole(tmp_path, log, path):
    for name in (log, "data/split=test/part.parquet"):
        (file := tmp_path / "lake/table" / name).parent.mkdir(parents=True)
        scored(5).to_parquet(file)
    with pytest.raises(InputError, match="may include deleted rows"):
        opened(tmp_path, path=path)


def test_formulas_need_stored_results(tmp_path):
    rows = [["name", "x"], ["a", 1], ["b", "=B2+1"], ["Total", "=SUM(B2:B3)"]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "blank.xlsx")
    for name, result in (("zero", 0), ("stored", 2)):
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as other:
            sheet = other.add_worksheet("R&D")
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
            sheet.write_formula(2, 1, "=B2+1", None, result)
    for name in ("blank", "zero"):
        with pytest.raises(InputError, match="formulas with no stored result in 1 row, from row 3"):
            opened(tmp_path, path=f"{name}.xlsx")
    assert opened(tmp_path, path="stored.xlsx")[0]["x"] == [(int, 1), (int, 2)]


def test_an_open_document_formula_needs_a_stored_result():
    from reportgen.io.tables.excel import uncalculated

    cells = ['office:value-type="float" office:value="2"/>', "><text:p/></table:table-cell>", "/>"]
    rows = "".join(f'<table:table-row><table:table-cell table:formula="of:=1" {end}</table:table-row>' for end in cells)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert uncalculated(content.getvalue(), "S") == [3]


def test_ids_match_between_text_and_stored_integers(size, tmp_path):
    table = scored(200).assign(id=range(200))
    table.drop(columns="y").to_csv(tmp_path / "t.csv", index=False)
    data = {"id": "id", "target": "y", "join": [{"frame": table[["id", "y"]]}]}
    pack = run("data", str(tmp_path / "t.csv"), data=data, train=table[:50].astype({"id": float}))
    assert value(pack, "overlap_share") == 0.25


def test_periods_of_rows_follow_the_file(size, tmp_path):
    scored(900).assign(score=np.repeat([0.1, 0.9, 0.1], 300)).to_csv(path := tmp_path / "t.csv", index=False)
    model, data = {"score": "score", "threshold": 0.5}, {"favourable": 1}
    pack = run({"monitoring": {"period": 300}}, scored(300), model, data=data, production=str(path))
    assert value(pack, "selection_rate", period="rows 301-600") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")
def test_a_stopped_build_leaves_no_copy_of_the_table(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = (
        "import os, sys, pyarrow as pa; from reportgen.io.engines import duck\n"
        "duck.stored([pa.table({'x': [1]})])\n"
        "print(len(os.listdir(os.environ['TMPDIR'])), flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"1\n"
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
