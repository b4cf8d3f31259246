"""Audit each table that has the quasi-identifiers."""

from functools import partial

from reportgen.analysis.equivalence import MOST_COMBINATIONS, repeating
from reportgen.checks.reidentification import ReidentificationOptions, report
from reportgen.checks.reidentification.audit import TableAudit, ladder
from reportgen.core.result import CheckResult
from reportgen.data import Inputs
from reportgen.data.dataset import COUNT
from reportgen.errors import NotAssessed
from reportgen.text.words import quoted, series

_TABLES = ("shared", "train", "test")
_VARIETY = {"l", "t", "disclosed_count", "top_share"}


def run(result: CheckResult, inputs: Inputs, options: ReidentificationOptions) -> None:
    if not options.quasi_identifiers:
        raise NotAssessed(report.NOT_LISTED)
    audits, notes = [], []
    for dataset in (inputs.datasets[name] for name in _TABLES if name in inputs.datasets):
        quasi, sensitive = ([*filter(dataset.has, names)] for names in (options.quasi_identifiers, options.sensitive))
        omit = partial(result.cannot_assess, dataset=dataset.name)
        if not quasi:
            omit("k", report.NOT_IN_TABLE.format(dataset.name), holds_release=dataset.name == "shared")
            continue
        if lacking := [quoted(name) for name in options.quasi_identifiers if name not in quasi]:
            notes.append(report.JUDGED_ON_THE_REST.format(dataset.name, series(lacking, "or")))
        known, secret = ({name: inputs.spec.called(name) for name in names} for names in (quasi, sensitive))
        person = repeating(dataset, None if dataset.has(COUNT) else inputs.spec.data.who)
        audits.append(
            TableAudit(result, dataset, person, known, secret, options.target_k, inputs.min_people, report.says)
        )
        if audits[-1].cells is None:
            notes.append(report.TOO_LARGE.format(dataset.name, MOST_COMBINATIONS))
            # Other tables may meet the limit, and this one must not pass by being left out.
            for metric in sorted(options.limits.keys() & _VARIETY) if sensitive else ():
                if any(limit.dataset in (None, dataset.name) for limit in options.limits[metric]):
                    omit(metric, notes[-1])
    if not audits:
        raise NotAssessed(report.IN_NO_TABLE)
    if audits[0].table == "shared" and not _limits_shared_uniqueness(options):
        result.alert(audits[0].found["unique_count", None], report.ADVICE, max=0)
    report.write(result, audits, ladder(audits[0], options.ladder) if audits[0].cells else [], notes)


def _limits_shared_uniqueness(options: ReidentificationOptions) -> bool:
    limits = [limit for metric in ("k", "unique_share") for limit in options.limits.get(metric, ())]
    return any(limit.selectors in ({}, {"dataset": "shared"}) for limit in limits)
