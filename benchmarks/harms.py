"""Plant harms in sound models and see whether whole default packs hold them, and whether sound ones pass.

    python benchmarks/harms.py harms --runs 30
    python benchmarks/harms.py sound --runs 100
    python benchmarks/harms.py people --runs 400

Each run draws its size, base rate, model, task, favourable label and definition of fairness afresh.
"""

import argparse
import re
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from lenders import Lender
from planted import AT_RELEASE, BINARY, HARMS, RECORDED, setting, together

import reportgen

SOUND_SIZES = (300, 1_500, 5_000, 14_000, 50_000)
"""From 14,000 people, every group has over 2,000."""
HELD, UNTRUE, PASSED, COVERED = 0.9, 0.05, 0.9, (0.93, 0.98)


FIGURES = {
    "fairness/selection_rate/test/sex=F": "Selection rate",
    "fairness/selection_rate_ratio/test/sex=F": "Its ratio",
    "fairness/tpr_gap/test/sex=F": "Gap in recall",
    "performance/accuracy/test": "Accuracy",
    "performance/roc_auc/test": "ROC AUC",
    "performance/observed_ratio/test": "Observed over expected",
}


def page_one(pack: reportgen.Pack) -> list[str]:
    return [*(line.text for line in pack.summary.headlines), *pack.summary.not_assessed]


def try_harm(name: str, seed: int, *, is_quick: bool = False) -> tuple[bool, bool, str]:
    """Whether the release is held, whether page 1 says why, and what it does say."""
    harm = HARMS[name]
    only = RECORDED | AT_RELEASE | harm.only if is_quick else harm.only
    lender = Lender.draw(seed, harm.sizes[0 if is_quick else seed % len(harm.sizes)], **only)
    lender.changes, lender.inputs = harm.changes, [*lender.inputs, *harm.inputs]
    pack = lender.build(harm.edit)
    is_held, lines = pack.verdict in ("fail", "review"), page_one(pack)
    is_named = is_held and any(re.search(harm.says, line, re.IGNORECASE) for line in lines)
    return is_held, is_named, "\n  ".join([f"{seed}: {lender}", *lines])


def try_sound(seed: int, people: int) -> tuple[bool, list[str], str]:
    """Whether it passes, and every fail or concern. Groups are alike and nothing changes, so all count as untrue."""
    lender = Lender.draw(seed, people, most_rows=(1, 1, 5, 25 if people < 10_000 else 3))
    pack = lender.build()
    untrue = [
        f.id
        for f in pack.findings
        if f.status in ("fail", "concern") or f.is_clear or (f.metric == "run" and f.holds_release)
    ]
    return pack.verdict == "pass", untrue, "\n  ".join([f"{seed}: {lender}", *page_one(pack)[:-1]])


def intervals(seed: int, people: int, most_rows: int, is_alike: bool) -> dict[str, tuple[float, float, float]]:
    """Some figures with their intervals. Unless a person's rows are alike, only their arrears stay the same."""
    lender = Lender.draw(seed, people, **BINARY, **RECORDED, rate=(0.3,), label=("bad",), most_rows=(most_rows,))
    if not is_alike:
        anew = (
            setting("debt", lambda _, t: lender.rng.normal(size=len(t))),
            setting("luck", lambda _, t: lender.rng.random(len(t))),
        )
        lender.changes = {"test": together(*anew)}
    table = lender.table("test", people, 2025)[["customer", "sex", "outcome", "debt", "arrears"]]
    spec = {
        "data": {
            "test": table.assign(score=lender.scores(table, None).round(3)),
            "target": "outcome",
            "person": "customer",
            **lender.meaning(),
        },
        "model": {"score": "score", "threshold": 0.35},
        "protected": {"sex": {"reference": "M"}},
    }
    found = reportgen.build(spec, out=False, only=["performance", "fairness"]).measure_by_id
    return {name: (m.value, m.low, m.high) for name in FIGURES if (m := found[name]).confidence == 0.95}


def repeated_people(options: argparse.Namespace, run: Parallel) -> bool:
    print("| People | Rows each | " + " | ".join(FIGURES.values()) + " |\n" + "|---" * (len(FIGURES) + 2) + "|")
    truth, shares = intervals(0, 3_000_000, 1, True), []
    for people, most_rows, is_alike in (
        (300, 1, True),
        (300, 5, True),
        (300, 25, True),
        (300, 25, False),
        (2_000, 25, True),
    ):
        seeds = range(options.first_seed + 1, options.first_seed + 1 + options.runs)
        found = run(delayed(intervals)(seed, people, most_rows, is_alike) for seed in seeds)
        own = [
            np.mean([each[name][1] <= truth[name][0] <= each[name][2] for each in found if name in each])
            for name in FIGURES
        ]
        rows = "1" if most_rows == 1 else f"1 to {most_rows}, {'nearly the same' if is_alike else 'partly alike'}"
        print(f"| {people:,} | {rows} | " + " | ".join(f"{share:.1%}" for share in own) + " |", flush=True)
        shares += own
    return COVERED[0] <= min(shares) and max(shares) <= COVERED[1]


def harms(options: argparse.Namespace, run: Parallel) -> bool:
    print("| Planted harm | Held | Named on page 1 |\n|---|---|---|")
    lowest = 1.0
    for number, name in enumerate(HARMS):
        if re.search(options.only, name):
            first = options.first_seed + 1_000 * number
            found = run(delayed(try_harm)(name, seed) for seed in range(first, first + options.runs))
            held, named = (sum(each[index] for each in found) for index in (0, 1))
            print(f"| {name} | {held} of {options.runs} | {named} |", flush=True)
            for text in (text for _, is_named, text in found if options.verbose and not is_named):
                print(text)
            lowest = min(lowest, named / options.runs)
    return lowest >= HELD


def sound(options: argparse.Namespace, run: Parallel) -> bool:
    print("| People tested | Packs with a fail or concern | Passed |\n|---|---|---|")
    is_met = True
    for people in options.people:
        first = options.first_seed + people
        found = run(delayed(try_sound)(seed, people) for seed in range(first, first + options.runs))
        passed, alarmed = sum(each[0] for each in found), sum(bool(each[1]) for each in found)
        print(f"| {people:,} | {alarmed} of {options.runs} | {passed} |", flush=True)
        if options.verbose:
            print(Counter("/".join(name.split("/")[:2]) for each in found for name in each[1]))
            print(*(text for passes, untrue, text in found if untrue or (people >= 14_000 and not passes)), sep="\n")
        is_met &= alarmed <= UNTRUE * options.runs and (people < 14_000 or passed >= PASSED * options.runs)
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["harms", "sound", "people"])
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern for the names of the harms")
    parser.add_argument("--people", type=int, nargs="+", default=SOUND_SIZES)
    parser.add_argument("--verbose", action="store_true", help="print page 1 of each run that went wrong")
    options = parser.parse_args()
    raise SystemExit(
        not {"harms": harms, "sound": sound, "people": repeated_people}[options.part](options, Parallel(n_jobs=-1))
    )


if __name__ == "__main__":
    main()
