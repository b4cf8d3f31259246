"""Could someone pick a person out of the data?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from reportgen.checks.base import Check, NotAssessed, Screen, Sheet
from reportgen.checks.deciding import input_name
from reportgen.checks.reidentification.audit import Audit
from reportgen.checks.reidentification.ladder import ladder
from reportgen.checks.reidentification.metrics import METRICS
from reportgen.checks.reidentification.options import ReidentificationOptions
from reportgen.checks.reidentification.section import section
from reportgen.wording import quoted, series

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_TABLES = ("shared", "train", "test")
_VARIETY = {"l", "t", "disclosed_count", "top_share"}
_WHAT_TO_ADD = (
    "Add `checks.reidentification.quasi_identifiers`: the columns that an outsider could know about a person, such "
    "as postcode, age and sex."
)


def _limits_shared_uniqueness(options: ReidentificationOptions) -> bool:
    limits = [limit for metric in ("k", "unique_share") for limit in options.limits.get(metric, ())]
    return any(limit.selectors in ({}, {"dataset": "shared"}) for limit in limits)


def run(inputs: Inputs, options: ReidentificationOptions) -> Sheet:
    from reportgen.inputs.lookalikes import MOST_CELLS, repeating

    if not options.quasi_identifiers:
        raise NotAssessed(_WHAT_TO_ADD)
    sheet, audits, notes = Sheet("reidentification", METRICS), [], []
    for dataset in (inputs.datasets[name] for name in _TABLES if name in inputs.datasets):
        quasi, sensitive = ([*filter(dataset.has, names)] for names in (options.quasi_identifiers, options.sensitive))
        if not quasi:
            message = f"The {dataset.name} table has none of the quasi-identifiers. List them under its own names."
            sheet.cannot_assess("k", message, dataset=dataset.name, holds_release=dataset.name == "shared")
            continue
        if lacking := [quoted(name) for name in options.quasi_identifiers if name not in quasi]:
            notes.append(f"The {dataset.name} table has no {series(lacking, 'or')}, so it is judged on the rest.")
        known, secret = ({name: input_name(inputs, name)[1:-1] for name in names} for names in (quasi, sensitive))
        person = repeating(dataset, inputs.spec.data.id)
        audits.append(Audit(sheet, dataset, person, known, secret, options.target_k, inputs.min_people))
        if audits[-1].cells is None:
            message = (
                f"The {dataset.name} table has over {MOST_CELLS:,} different records in the listed columns, so only "
                "its sets of look-alikes were counted: not what they give away, nor what a coarser table would buy."
            )
            notes.append(message)
            # Other tables may meet the limit, and this one must not pass by being left out.
            for metric in sorted(options.limits.keys() & _VARIETY) if sensitive else ():
                if any(limit.dataset in (None, dataset.name) for limit in options.limits[metric]):
                    sheet.cannot_assess(metric, message, dataset=dataset.name)
    if not audits:
        raise NotAssessed("The quasi-identifiers are in none of the train, test and shared tables. List their columns.")
    if audits[0].table == "shared" and not _limits_shared_uniqueness(options):
        advice = "Make the table coarser before it is released."
        sheet.screens.append(Screen(audits[0].found["unique_count", None], max=0, advice=advice))
    sheet.sections.append(section(audits, ladder(audits[0], options.ladder) if audits[0].cells else [], notes))
    sheet.method = (
        "Every row is counted, without weights, so the figures are exact. A blank is a value, and rows with one id "
        "are one person. l counts distinct values. t is the earth mover’s distance, by rank for numbers and with equal "
        "distances otherwise."
    )
    return sheet


CHECK = Check("reidentification", "Re-identification", ReidentificationOptions, METRICS, run)
