import numpy as np
import pandas as pd
import pytest
from support import finding, measure, run, value

from reportgen import InputError


def records(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    return table.assign(
        a=table["a"].mask(rng.random(rows) < 0.1),
        town=rng.choice(["Ash", "Elm", None], rows),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, rows), unit="D"),
    )


def notes(rows, seed, letters="abcdefghij"):
    words = np.random.default_rng(seed).choice(list(letters), (rows, 30, 3))
    return pd.DataFrame({"note": [" ".join(map("".join, text)) for text in words]})


def check(make, outputs, **options):
    options = {"memorisation": {"outputs": outputs, **options}}
    return run(options, make(500, 1), train=make(1500, 0), spec={"stage": "design"})


def shares(pack):
    return value(pack, "exact_share"), value(pack, "near_share")


def concerns(pack):
    return {each.metric for each in pack.findings if each.check == "memorisation" and each.status == "concern"}


def test_planted_rows_are_counted_through_a_file(tmp_path):
    train = records(1500, 0)
    blurred = train[100:150].assign(b=lambda t: t["b"] + 0.02, c=lambda t: t["c"] - 0.02, town="Oak")
    pd.concat([train[:100], blurred, records(850, 2)]).to_csv(tmp_path / "made.csv", index=False)
    pack = check(records, tmp_path / "made.csv")
    assert shares(pack) == (0.1, 0.15) and value(pack, "near_share", variant="held out") == 0
    assert concerns(pack) == {"exact_excess"} and str(tmp_path) not in repr(pack.results)


def test_planted_texts_are_counted():
    train = notes(1500, 0)["note"].str.split()
    whole = train[:40].str.join(",  ").str.upper()
    quoted = notes(30, 3)["note"].to_numpy() + " " + train[40:70].str[5:17].str.join(" ")
    edited = train[70:120].map(lambda words: " ".join("xx" if n % 10 == 9 else w for n, w in enumerate(words)))
    outputs = pd.concat([whole, quoted, edited, notes(880, 2)["note"]]).to_frame("completion")
    pack = check(notes, outputs, text="note")
    assert shares(pack) == (0.07, 0.12) and concerns(pack) == {"exact_excess"}
    assert notes(1, 0)["note"][0] not in repr(pack.results)


def test_blurred_copies_alone_are_a_concern():
    assert concerns(check(records, records(1500, 0)[:200].assign(b=lambda t: t["b"] + 0.01))) == {"near_excess"}


@pytest.mark.parametrize("make", [records, notes])
def test_fresh_outputs_raise_nothing(make):
    pack = check(make, make(1000, 2))
    assert shares(pack) == (0, 0) and not concerns(pack)


def test_boilerplate_is_not_a_repeat():
    def letters(rows, seed):
        return notes(rows, seed).radd("we write to you today about the account that you hold with us and ")

    assert shares(check(letters, letters(300, 2))) == (0, 0)


def test_text_without_spaces():
    def chinese(rows, seed):
        return notes(rows, seed, "的一是不了人我在有他这中大来上国个到说们")["note"].str.replace(" ", "").to_frame()

    assert (
        value(
            check(chinese, pd.concat([chinese(50, 0)["note"].str[20:40].to_frame(), chinese(50, 2)]), text="note"),
            "exact_share",
        )
        == 0.5
    )


def test_commonplace_outputs_are_not_called_memorised():
    def coarse(rows, seed, spread=1.0):
        return pd.DataFrame(np.random.default_rng(seed).normal(0, spread, (rows, 4)).round(), columns=list("abcd"))

    pack = check(coarse, coarse(1000, 2, spread=0.3))
    assert measure(pack, "exact_excess").low > 0.02 and not concerns(pack)


def test_a_partial_search_is_declared_and_mistakes_are_named():
    assert "100 of the 1,500" in finding(check(records, records(50, 2), train_rows=100), "exact_share").message
    assert not finding(check(records, None), "run", check="memorisation").holds_release
    with pytest.raises(InputError, match="`rename` them"):
        check(records, notes(5, 0))
    with pytest.raises(InputError, match="outputs table has no 'b'"):
        check(records, records(5, 2)[["a"]], columns=["a", "b"])
