"""Delimited text as people save it."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from reportgen.errors import InputError
from reportgen.io.tables import read_table
from reportgen.io.tables.base import Step
from reportgen.spec.tables import TableOptions

CLEAN = "city,age,score\nSão Paulo,31,0.25\nZürich,45,1234.5\nMálaga,28,-3.75\n"
FRAME = pd.DataFrame({"city": ["São Paulo", "Zürich", "Málaga"], "age": [31, 45, 28], "score": [0.25, 1234.5, -3.75]})
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), dates=(), name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(TableOptions(path=name, **options), tmp_path, ("test",), expected=expected, dates=dates)

    return read


def column(*values, delimiter=","):
    return f"n{delimiter}x\n" + "".join(f'{n}{delimiter}"{value}"\n' for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("content", "removed"),
    [
        *((CLEAN.encode(encoding), 0) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        *((CLEAN.replace("\n", end), 0) for end in ("\r\n", "\r", "\r\r\n", ",\n", "  \n")),
        *((CLEAN.replace(",", delimiter), 0) for delimiter in ("\t", "|", ";", " , ")),
        (EUROPEAN, 0),
        (EUROPEAN.replace("1234", "1.234"), 0),
        (EUROPEAN.replace("1234", "1\u202f234"), 0),
        ("sep=;\n" + EUROPEAN, 1),
        ("Loans\nMade on 3 May, 2024\n\n" + EUROPEAN, 3),
        ("Loans,,\nBy,Ann,\n,,\n" + CLEAN, 3),
        (CLEAN.replace("1234.5", ' "1,234.5"'), 0),
        (CLEAN.replace("-3.75", "(3.75)"), 0),
        (CLEAN.replace("-3.75", "−3.75"), 0),
        (CLEAN.replace("5\n", "5,\n"), 0),
        (CLEAN.replace("\nZ", "\n\n,,\n  \nZ"), 3),
        (CLEAN.replace("\nS", "\n,-,-\nS"), 1),
        (CLEAN.replace("\nZ", "\ncity,age,score\nZ"), 1),
        (CLEAN + "Total,104,1231\n\n", 2),
        (CLEAN + "Total,104\n", 1),
        (CLEAN.replace("city,age", " CITY ,Age"), 0),
        (CLEAN.rstrip(), 0),
    ],
)
def test_every_way_of_saving_gives_the_clean_frame(read, content, removed):
    table = read(content, expected=["city", "age"])
    assert_frame_equal(table.frame, FRAME, check_exact=True, check_index_type=True)
    assert sum(step.rows_removed for step in table.steps) == removed


@pytest.mark.parametrize(
    ("values", "result"),
    [
        (["NA", "None", "EU"], ["NA", "None", "EU"]),
        (["NA", "None"], ["NA", "None"]),
        (["1", "NA", "None", "?", "#DIV/0!", ""], [1.0, None, None, None, None, None]),
        (["007", "12"], ["007", "12"]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["9007199254740993", ""], ["9007199254740993", None]),
        (["123456789012345678901", "1"], ["123456789012345678901", "1"]),
        (["12.3%", "7 %", "0"], [0.123, 0.07, 0.0]),
        (["$1,200.50", "-$3"], [1200.5, -3.0]),
        (["$5", "€5"], ["$5", "€5"]),
        (["$5-$10", "=1+1"], ["$5-$10", "=1+1"]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1e-3", "+2", ".5", "-inf"], [0.001, 2.0, 0.5, -np.inf]),
        (["TRUE", "false"], [True, False]),
        (["Male", "male ", "no"], ["Male", "male", "no"]),
        (["Zo\u00eb", "Zoe\u0308"], ["Zoë", "Zoë"]),
        (["two\nlines", "a,b"], ["two\nlines", "a,b"]),
        (["13", "A", "B", "C", "15"], ["13", "A", "B", "C", "15"]),
    ],
)
def test_values(read, values, result):
    found = [None if pd.isna(value) else value for value in read(column(*values)).frame["x"].tolist()]
    assert [(type(value), value) for value in found] == [(type(value), value) for value in result]


@pytest.mark.parametrize("decimal", ".,")
def test_floats_round_trip_exactly(read, decimal):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"p": random.random(3000), "x": random.normal(size=3000) * 10.0 ** np.arange(-150, 150, 0.1)})
    assert_frame_equal(read(frame.to_csv(index=False, sep=";", decimal=decimal)).frame, frame, check_exact=True)


@pytest.mark.parametrize(
    ("content", "says", "key", "fix", "result"),
    [
        (column("1.234", "5", delimiter=";"), "'1.234' could be", "decimal", {"decimal": ","}, [1234, 5]),
        (column("1,234", "5"), "'1,234' could be", "decimal", {"thousands": ","}, [1234, 5]),
        (column("1,234", "5"), "'1,234' could be", "decimal", {"decimal": "comma"}, [1.234, 5]),
        (column("1.5", "2,5"), "mixes decimal", "types", {"types": {"x": "text"}}, ["1.5", "2,5"]),
        (column("5%", "6"), "percentages", "types", {"types": {"x": "text"}}, ["5%", "6"]),
        (column(1, 2, "refused"), "'refused', first in record 3", "types", {"missing": "Refused"}, [1, 2]),
        ("x,x\n1,2\n", "called 'x'", "number_duplicates", {"number_duplicates": "true"}, [1]),
        ("a,1\nb,2\n", "looks like a record", "columns", {"columns": ["n", "x"]}, [1, 2]),
        ("x,2024\n1,2\n", "looks like a record", "columns", {"header": "true"}, [1]),
        ("x,y,z\na,1,2\nSource: our files,,\n", "a note", "skip_footer", {"skip_footer": "1"}, ["a"]),
    ],
)
def test_an_ambiguous_file_is_refused_until_the_spec_settles_it(read, content, says, key, fix, result):
    with pytest.raises(InputError, match=says) as caught:
        read(content)
    assert caught.value.problems[0].key[:2] == ("test", key)
    assert read(content, **fix).frame["x"].dropna().tolist() == result


def test_other_columns_settle_the_decimal_mark(read):
    assert read("x;y\n1.234;0,5\n2.000;1,5\n").frame["x"].tolist() == [1234, 2000]
    assert read("x;y\n1.234;0.5\n2.000;1.5\n").frame["x"].tolist() == [1.234, 2]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("Title\n\na,b,c\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 5 has 2 fields where 3"),
        ("a,b,c\n1,x,\n2,Smith, J,\n3,y,\n", "line 3 has 4 fields"),
        ("a,b\n" + "1,2\n" * 500 + "3", "line 502 has 1 fields"),
        ("a,b\n" + "1,x\n" * 200 + '2,"y\n3,z\n4,w\n', "line 202 cannot be read"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "line 2 cannot be read"),
        ("a,b\nr,x,p\ns,y,q\n", "line 2 has 3 fields where 2"),
        ("a,b\n", "no records"),
        ("", "no rows"),
        (",".join(f"c{n}" for n in range(5001)) + "\n", "limit is 5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_files(read, content, says):
    with pytest.raises(InputError, match=says):
        read(content)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("utf-8", words) for words in (["é", "e"], ["Ж", "Ю"], ["女", "男"], ["\u202eabc", "M"], ["¬¦", "~^"])),
        *(
            ("cp1252", words)
            for words in (["não", "sim"], ["don’t know", "yes"], ["£5 a day", "free"], ["España", "Perú"])
        ),
        ("cp1251", ["женский", "мужской"]),
        ("cp932", ["女性", "男性"]),
        ("gb18030", ["北京", "上海", "广州"]),
        ("cp949", ["서울", "부산"]),
        ("utf-16-le", ["é", "a"]),
    ],
)
def test_an_encoding_is_detected(read, encoding, words):
    text = "g,score\n" + "".join(f"{word},0.{at}5\n" for at, word in enumerate(words * 100))
    assert read(text.encode(encoding)).frame["g"].tolist() == words * 100


@pytest.mark.parametrize(
    "first", ["Anna Berg,anna@example.org,F,HIV", "Anna Berg,anna@example.org,X,HIV", "Anna Berg,,F,NA"]
)
def test_a_first_record_is_not_taken_for_a_header(read, first):
    rest = "".join(f"P{at} Q,p{at}@example.org,{'FM'[at % 2]},flu\n" for at in range(50))
    with pytest.raises(InputError, match="looks like a record"):
        read(f"{first}\n{rest}", expected=["sex", "f"])
    assert list(read(f"name,email,sex,illness\n{rest}", expected=["sex"]).frame) == ["name", "email", "sex", "illness"]


def test_total_as_an_ordinary_value_is_kept(read):
    assert len(read("loss,paid\nTotal,9\nPartial,2\nTotal,8\n").frame) == 3
    assert len(read("loss,paid\nPartial,2\nTotal,8\n", skip_footer=0).frame) == 2


def test_layout_options(read):
    text = "Title\n# one\nдля  1\n# two\n щи 2 \nend\n".encode("cp1251")
    table = read(text, name="t.data", encoding="cp1251", skip_rows=1, comment="#", skip_footer=1, columns=["a", "b"])
    assert table.frame.to_dict("list") == {"a": ["для", "щи"], "b": [1, 2]}
    assert [step.rows_removed for step in table.steps if step.rows_removed] == [1, 2, 1]
    assert Step("Skipped lines that start with '#'", 2) in table.steps


def test_columns_replace_a_header_or_must_fit(read):
    assert read(CLEAN, columns=["a", "b", "c"], header=True).frame["b"].tolist() == [31, 45, 28]
    assert read(CLEAN, columns=["City", "Age", "Score"]).frame["Age"].tolist() == [31, 45, 28]
    assert read("5,,\n6,7,8\n", columns=["a", "b", "c"]).frame["a"].tolist() == [5, 6]
    with pytest.raises(InputError, match="2 names, but its rows have 3"):
        read("1,2,3\n", columns=["a", "b"])


@pytest.mark.parametrize(
    ("values", "date_format"),
    [
        (["2024-02-01", "2024-05-13"], None),
        (["01/02/2024", "13/05/2024"], None),
        (["2/1/2024", "5/13/2024"], None),
        (["01.02.2024", "13.05.2024"], None),
        (["2024/02/01", "2024/05/13"], None),
        (["20240201", "20240513"], None),
        (["1 Feb 2024", "13 May 2024"], None),
        (["February 1, 2024", "May 13, 2024"], None),
        (["01-Feb-24", "13-May-24"], None),
        (["2024-02-01T00:00:00+11:00", "2024-05-13T00:00:00-05:00"], None),
        (["2024-02-01T00:00Z", "2024-05-13T00:00"], None),
        (["01/02/2024 00:00 +1100", "13/05/2024 00:00 -0500"], "%d/%m/%Y %H:%M %z"),
        (["01/02/24", "13/05/24"], "%d/%m/%y"),
        (["45323", "45425"], "excel"),
        (["1706745600", "1715558400"], "epoch_seconds"),
    ],
)
def test_dates(read, values, date_format):
    found = read(column(*values, "", "NA"), dates=["x"], date_format=date_format).frame["x"]
    assert found.tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 5, 13), pd.NaT, pd.NaT]


@pytest.mark.parametrize(
    ("values", "says"),
    [
        (["01/02/2024", "03/04/2024"], "day or the month first"),
        (["13/02/2024", "02/13/2024"], "do not read as dates"),
        (["2024-02-30", "2024-01-01"], "'2024-02-30'"),
        (["2024-02-01", "today"], "'today'"),
        (["45323"], "excel"),
    ],
)
def test_doubtful_dates(read, values, says):
    with pytest.raises(InputError, match=says):
        read(column(*values), dates=["x"])


def test_adult(public_data):
    options = {"columns": [f"c{n}" for n in range(14)] + ["income"], "missing": "?"}
    options["recode"] = {"income": {">50K": 1, ">50K.": 1, "<=50K": 0, "<=50K.": 0}}
    for name, rows, complete, rich in [("adult.data", 32561, 30162, 7841), ("adult.test", 16281, 15060, 3846)]:
        frame = read_table(TableOptions(path=name, **options), public_data, ()).frame
        assert (len(frame), len(frame.dropna()), frame["income"].sum()) == (rows, complete, rich)


def test_compas_filter(public_data):
    options = TableOptions(
        path="compas-two-years-deidentified.csv",
        keep={"days_b_screening_arrest": {"min": "-30", "max": "30"}},
        drop={"is_recid": "-1", "c_charge_degree": "O", "score_text": "N/A"},
    )
    table = read_table(options, public_data, ())
    assert (len(table.frame), table.frame["two_year_recid"].sum()) == (6172, 2809)
    assert [step.rows_removed for step in table.steps] == [1042, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "delimiter", "width"),
    [
        ("german.data", " ", 21),
        ("cmc.data", ",", 10),
        ("student-por.csv", ";", 0),
        ("student-mat.csv", ";", 0),
        ("titanic3-deidentified.csv", ",", 0),
    ],
)
def test_public_files_read_as_pandas_reads_them(public_data, name, delimiter, width):
    columns = [f"c{n}" for n in range(width)] or None
    frame = read_table(TableOptions(path=name, columns=columns), public_data, ()).frame
    assert_frame_equal(frame, pd.read_csv(public_data / name, sep=delimiter, names=columns))
