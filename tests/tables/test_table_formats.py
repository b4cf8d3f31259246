"""Parquet, Excel, JSON Lines, archives, downloads and frames in memory."""

import bz2
import gzip
import hashlib
import io
import lzma
import threading
import time
import zipfile
from datetime import date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from reportgen.errors import InputError
from reportgen.io.tables import read_table
from reportgen.io.tables.base import Step
from reportgen.spec.tables import TableOptions

FRAME = pd.DataFrame({"id": ["007", "010"], "region": ["NA", "EU"], "age": [31, 45], "score": [1.234, 0.1]})
CSV = FRAME.to_csv(index=False).encode()


@pytest.fixture
def read(tmp_path):
    def read(path=None, content=None, expected=(), dates=(), **options):
        if content is not None:
            (tmp_path / path).write_bytes(content)
        return read_table(TableOptions(path=path, **options), tmp_path, ("test",), expected=expected, dates=dates)

    return read


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


FILES = {
    "t.csv.gz": gzip.compress(CSV),
    "t.CSV.BZ2": bz2.compress(CSV),
    "t.csv.xz": lzma.compress(CSV),
    "t.csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "t.zip": zipped({"t.csv": CSV}),
    "t.parquet": FRAME.set_axis([5, 3]).to_parquet(),
    "parquet.zip": zipped({"t.parquet": FRAME.to_parquet()}),
    "t.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "t.json": FRAME.to_json(orient="records").encode(),
    "t.xlsx": workbook(data=[list(FRAME), *FRAME.to_numpy().tolist()]),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_frame(read, name):
    table = read(name, FILES[name])
    assert_frame_equal(table.frame, FRAME, check_exact=True, check_index_type=True)
    assert (table.name, table.sha256) == (name, hashlib.sha256(FILES[name]).hexdigest())


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_is_refused(read, name):
    with pytest.raises(InputError, match=name):
        read(name, FILES[name][:-12])


def test_mistakes_about_the_file(read):
    with pytest.raises(InputError, match="`sheet` does not apply"):
        read("loans.csv", CSV, sheet="one")
    with pytest.raises(InputError, match=r"Did you mean 'loans\.csv'"):
        read("loan.csv")
    with pytest.raises(InputError, match=hashlib.sha256(CSV).hexdigest()):
        read("loans.csv", sha256="0" * 64)


def test_zip_members(read):
    archive = zipped({"notes.txt": "x", "inner.zip": zipped({"d/t.csv": CSV})})
    with pytest.raises(InputError, match=r"'notes\.txt', 'inner\.zip'.*`member`"):
        read("all.zip", archive)
    table = read("all.zip", member="inner.zip/d/t.csv")
    assert (table.name, table.frame["age"].tolist()) == ("t.csv in all.zip", [31, 45])


def test_a_runaway_archive_is_refused_quickly(read):
    content, started = gzip.compress(b"0" * 10**7) * 500, time.process_time()
    with pytest.raises(InputError, match="200 times its size"):
        read("t.csv.gz", content)
    assert time.process_time() - started < 2


def test_parquet_types_become_ordinary_ones(read, tmp_path):
    columns = {"cost": [Decimal("0.3"), None], "on": [date(2024, 1, 2), None], "n": [1, None], "id": [2**60 + 1, None]}
    pq.write_table(pa.table({**columns, "tags": [["a"], []]}), tmp_path / "t.parquet")
    frame = read("t.parquet").frame
    assert frame.iloc[0].tolist() == [0.3, pd.Timestamp(2024, 1, 2), 1, str(2**60 + 1), '["a"]']
    assert [dtype.kind for dtype in frame.dtypes] == list("fMfOO")


def test_hive_partitions(read, tmp_path):
    FRAME.to_parquet(tmp_path / "parts", partition_cols=["id", "age"])
    (tmp_path / "parts/_SUCCESS").touch()
    table = read("parts")
    assert_frame_equal(table.frame[list(FRAME)], FRAME)
    (tmp_path / "parts/id=010").rename(tmp_path / "parts/id=011")
    assert read("parts").sha256 != table.sha256
    FRAME[["age"]].to_parquet(tmp_path / "parts/other.parquet")
    with pytest.raises(InputError, match="differs from the first file"):
        read("parts")


def test_a_workbook_as_people_lay_it_out(read):
    rows = [["Loans"], [], [None, "Who", "Stored", "Typed", "On"], [None, "a", 1.234, "2,5", datetime(2024, 2, 1)]]
    rows += [[], [None, "b", 2, 1.125, "03/02/2024"], [None, "Total", 3.234, 3.625]]
    content = workbook(notes=[["Read me"]], loans=rows)
    with pytest.raises(InputError, match=r"'notes', 'loans'.*`sheet`"):
        read("t.xlsx", content)
    for choice in ({"sheet": "Loans"}, {"expected": ["Who"]}):
        table = read("t.xlsx", decimal=",", types={"on": "date"}, date_format="%d/%m/%Y", **choice)
        days = [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 2, 3)]
        assert table.frame.to_dict("list") == {
            "Who": ["a", "b"],
            "Stored": [1.234, 2],
            "Typed": [2.5, 1.125],
            "On": days,
        }
        assert [step.rows_removed for step in table.steps if step.rows_removed] == [2, 1, 1]


def test_a_merged_cell_counts_for_each_of_its_rows(read, tmp_path):
    frame = pd.DataFrame({"sex": ["F", "F", "M"], "n": [1, 2, 3], "x": [4, 5, 6]})
    frame.set_index(["sex", "n"]).to_excel(tmp_path / "t.xlsx", merge_cells=True, engine="openpyxl")
    assert_frame_equal(read("t.xlsx").frame, frame)


def test_json_lines(read):
    table = read("t.jsonl", b'{"p": 0.30000000000000004, "who": {"age": 3}}\r\n\r\n{"p": 1e-7}\r\n')
    assert table.frame.fillna(-1).to_dict("list") == {"p": [0.1 + 0.2, 1e-7], "who.age": [3, -1]}
    assert table.steps == (Step("Removed blank rows", 1),)
    for content, says in [
        (b'{"a": 1}\n{"a": \n', "line 2"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b"1", "not a JSON obj"),
        (rb'{"a": "\ud800"}', "half of"),
    ]:
        with pytest.raises(InputError, match=says):
            read("t.jsonl", content)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of a loopback server, and the logins of the requests that it gets."""
    logins = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", 10**10 if "huge" in self.path else len(FILES["t.zip"]))
            self.end_headers()
            self.wfile.write(FILES["t.zip"])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("REPORTGEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{httpd.server_port}", logins
        httpd.shutdown()


def test_a_download_is_cached_and_keeps_its_secrets(read, server, tmp_path):
    address, logins = server
    sha256 = hashlib.sha256(FILES["t.zip"]).hexdigest()
    options = {"url": f"http://ann:secret@{address}/d/t.zip?token=secret", "sha256": sha256, "member": "t.csv"}
    for _ in range(2):
        table = read(**options)
        assert_frame_equal(table.frame, FRAME)
    assert (table.name, logins) == ("t.csv in t.zip", ["Basic YW5uOnNlY3JldA=="])
    assert "secret" not in repr(table) + repr(TableOptions(**options)) + TableOptions(**options).model_dump_json()
    (tmp_path / "cache/tables" / sha256).write_text("spoilt")
    assert_frame_equal(read(**options).frame, FRAME)
    assert len(logins) == 2


@pytest.mark.parametrize(("name", "says"), [("t.zip", "has SHA-256"), ("absent", "404"), ("huge", "1,000 MB")])
def test_a_bad_download_is_not_kept(read, server, tmp_path, name, says):
    with pytest.raises(InputError, match=says) as caught:
        read(url=f"http://{server[0]}/{name}?token=secret", sha256="0" * 64)
    assert "secret" not in str(caught.value)
    assert not (tmp_path / "cache").exists()


def test_a_frame_keeps_its_dtypes_and_is_not_changed(read):
    columns = {"a": pd.Categorical([" x", "NA"]), "b": pd.array([1, None], "Int8"), "c": ["1", "2"], 0: [0.5, 1.5]}
    frame = pd.DataFrame(columns, index=pd.Index([7, 7], name="Who"))
    before = frame.copy()
    table = read(frame=frame)
    assert_frame_equal(table.frame, before.reset_index(drop=True).rename(columns=str), check_column_type=False)
    table.frame.loc[0, "c"] = "changed"
    changed = read(frame=frame, types={"c": "number"}, recode={"a": {"x": "y"}}, keep={"b": 1}, expected=["who"])
    assert changed.frame[["a", "c", "who"]].to_dict("list") == {"a": ["y"], "c": [1], "who": [7]}
    assert_frame_equal(frame, before)


def test_a_frames_hash_follows_its_content(read):
    others = [FRAME, FRAME[::-1], FRAME.assign(age=[31, 46]), FRAME.rename(columns={"age": "years"})]
    assert len({read(frame=frame).sha256 for frame in others}) == 4
    assert read(frame=FRAME.copy()).sha256 == read(frame=FRAME).sha256


def test_what_is_not_a_frame(read):
    assert read(frame=pa.table({"a": [1]})).frame["a"].tolist() == [1]
    with pytest.raises(InputError, match=r"test: expected .* but got ndarray"):
        read(frame=FRAME.to_numpy())
