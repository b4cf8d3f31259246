"""A spec from a stranger takes nothing from this computer, and text in it or in a table stays as it was meant."""

import pandas as pd
import pytest
from PIL import Image
from support import scored

import reportgen
from reportgen import InputError
from reportgen.commands.anonymise import anonymise, counts
from reportgen.spec.document import parse_document

SECRET = "PLANTED"
OUTSIDE = "../staff.csv"


@pytest.mark.parametrize(
    "keys",
    [
        {"data": {"shared": {"path": "../app.env", "columns": ["k", "v"], "delimiter": "="}}},
        {"data": {"shared": {"path": "ledger.key", "header": True}}},
        {"data": {"shared": {"path": "link.csv", "header": True}}},
        {"data": {"shared": {"path": OUTSIDE, "header": True, "skip_rows": 1}}},
        {"data": {"train": OUTSIDE}, "min_people": 1},
        {"data": {"join": [{"path": OUTSIDE, "on": "sex"}]}},
        {"report": {"logo": "../photo.png"}},
    ],
)
def test_taking_another_file_needs_trust(job, keys):
    home = job.folder.parent
    (home / "app.env").write_text(f"USER={SECRET}\nPASSWORD={SECRET}\n")
    (home / "staff.csv").write_text(f"sex,password\nF,{SECRET}\nM,{SECRET}\n")
    (job.folder / "ledger.key").write_text(f"{SECRET}\nmore\n")
    (job.folder / "link.csv").symlink_to(home / "app.env")
    Image.new("RGB", (4, 4)).save(home / "photo.png")
    job.write(**keys)
    with pytest.raises(InputError, match="--trust"):
        job.build()
    assert job.build(trust=True).verdict


def test_an_ordinary_table_in_another_folder_needs_none(job):
    (job.folder / "test.csv").rename(job.folder.parent / "test.csv")
    job.write(data={"test": "../test.csv"})
    assert job.build().subject.tables[0].rows == 1500
    assert job.build(min_people=1).subject.min_people == 1


@pytest.mark.parametrize(
    ("folder", "name"),
    [(".", "ledger.key"), (".", "explanations/page.html"), ("look", "key.txt"), ("look", ".a/b.html")],
)
def test_a_template_includes_nothing_but_templates(job, command, folder, name):
    (file := job.folder / folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(SECRET)
    (job.folder / folder / "footer.html").write_text(f'{{% include "{name}" %}}')
    job.write(report={"templates": folder})
    with pytest.raises(InputError, match="include"):
        job.build("pack", formats="html")
    assert command("check", job.spec)[0] == 2


@pytest.mark.parametrize(
    "keys",
    [
        {"checks": {"monitoring": {"period": "month"}}, "data": {"production": "test.csv"}},
        {"checks": {"baseline": {"model": {"score": "w", "probability": True}}}},
        {"ledger": {"path": "ledger.db", "key_file": "absent"}},
    ],
)
def test_check_refuses_what_build_would(job, command, keys):
    job.write(**keys)
    (checked, said), (built, again) = command("check", job.spec), command("build", job.spec, "--out", job.folder / "p")
    assert (checked, built) == (2, 2)
    assert said.splitlines()[-1] == again.splitlines()[-1]


@pytest.mark.parametrize(
    "text",
    [
        "governance:\n  lawful_basis: Contract, under clause #4 of the terms",
        "governance:\n  lawful_basis: Contract #4",
        "governance:\n  lawful_basis: Contract, under clause # IV",
        "lawful_basis: Contract, under clause  #4",
        "harm: It is set out in clause\n  #4 of the terms",
        "title: Model #2",
        "purpose: Rank the\n#1 cases first",
        "purpose: #1 priority is speed\nowner: Risk",
        "accepted:\n  - why: As agreed in ticket #RISK-12 by the board",
    ],
)
def test_a_hash_never_cuts_a_statement_short(tmp_path, text):
    with pytest.raises(InputError, match="because # starts a comment"):
        parse_document(text.encode(), tmp_path)


def test_comments_and_quoted_hashes_are_read_as_meant(tmp_path):
    text = 'a: "Clause #4"\nb: Head of risk  # now\nc: high # why\nd: 0.5 #1\ne: |\n  See #4\nf: C# code'
    text += "\ntitle: A b # c"
    expected = {"a": "Clause #4", "b": "Head of risk", "c": "high", "d": "0.5", "e": "See #4\n", "f": "C# code"}
    assert parse_document(text.encode(), tmp_path).data == expected | {"title": "A b"}


def test_direction_marks_reach_no_file(tmp_path):
    table = scored().assign(sex=lambda t: t.sex.replace("F", "\u202eabc")).rename(columns={"race": "\u2067race"})
    table.loc[:30, "sex"] = "abc"
    pack = reportgen.build(
        test=table,
        data={"target": "y", "favourable": 1},
        model={"score": "score", "threshold": 0.5},
        protected=["sex", "\u2067race"],
        governance={"owner": "Head \u202eof risk"},
        only="data,fairness",
        out=tmp_path / "pack",
        formats="html,card-md,ci-md,junit",
    )
    assert {m.group for m in pack.measures if m.attribute == "sex"} == {None, "abc", "M"}
    assert not [path.name for path in pack.folder.iterdir() if {"\u202e", "\u2067"} & set(path.read_text())]


@pytest.mark.parametrize(
    ("cells", "extra", "categories", "options"),
    [
        ("None", "2", ["None", "1", "2"], {}),
        ("10%", "n/k", ["10%", "0.1"], {}),
        ("1e1", "007", ["1e1", "10"], {}),
        ("NA", "3", ["NA"], {"keep": {"x": {"blank": False}}}),
        ("1.234", "0,5", {"bins": [2]}, {"missing": ["0,5"]}),
    ],
)
def test_one_more_person_moves_one_noisy_count_at_most(tmp_path, monkeypatch, cells, extra, categories, options):
    seen, real = [], counts.true_counts
    monkeypatch.setattr(counts, "true_counts", lambda *given: seen.append(real(*given)) or seen[-1])
    for more in ([], [extra]):
        pd.DataFrame({"x": [cells] * 50 + more}).to_csv(tmp_path / "t.csv", index_label="id")
        data = {"test": {"path": str(tmp_path / "t.csv"), **options}, "id": "id"}
        anonymise({"data": data, "anonymise": {"epsilon": 1, "counts": {"x": categories}}})
    assert seen[0][0] == 50
    assert abs(seen[1] - seen[0]).sum() == 1


def test_init_marks_every_guess(tmp_path, command):
    table = scored(300).drop(columns=["y", "w", "sex", "race"])
    table = table.assign(
        RiskPerformance=["Bad", "Good"] * 150, male=[0, 1, 1] * 100, racetxt=[0, 1] * 150, trades=range(300)
    )
    for name, columns in (("named", list(table)), ("nameless", ["score", "male", "trades"])):
        table[columns].assign(id=range(300)).to_csv(tmp_path / f"{name}.csv", index=False)
        assert command("init", tmp_path / f"{name}.csv", "--out", tmp_path / f"{name}.yaml")[0] == 0
        lines = [
            line for line in (tmp_path / f"{name}.yaml").read_text().splitlines() if not line.strip().startswith("#")
        ]
        assert all("GUESS" in line or "STATE THIS" in line for line in lines if any(c in line for c in columns))
    named, nameless = (
        parse_document((tmp_path / f"{n}.yaml").read_bytes(), tmp_path).data for n in ("named", "nameless")
    )
    assert (named["data"]["target"], list(named["protected"])) == ("RiskPerformance", ["male", "racetxt"])
    assert nameless["data"]["target"] is None
