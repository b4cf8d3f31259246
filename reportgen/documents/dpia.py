"""What the DPIA derives from several answers, or from answers and measurements together."""

import re
from collections.abc import Iterator
from datetime import date

from reportgen.documents.evidence import Case, declaration, is_open, says_no_dpia_is_needed, screen, screening_table
from reportgen.documents.register import entries, numbers, register_summary
from reportgen.results import Block, Sentence, Statement
from reportgen.spec.answers import NONE
from reportgen.text.deferrals import denies, puts_off, still_open
from reportgen.text.words import count, in_sentence, last_day, long_date, quoted, series

DPIA = "dpia"
_KEY = "governance.dpia"
_SOUNDS_SPECIAL = re.compile(
    r"(?<![a-z])(race|racial|ethnic|religio|belief|politic|union|genetic|biometric|health|disab|pregnan|sexual)", re.I
)
_ALLOW_AUTOMATION = {"explicit_consent", "public_interest"}


def is_signed(case: Case) -> bool:
    given = case.governance.dpia.sign_off
    has_signer = given.by and not (puts_off(given.by) or denies(given.by))
    return given.decision not in (None, "rejected") and bool(has_signer and given.date and given.date <= case.today)


def _decided(case: Case) -> str:
    given = case.governance.dpia.sign_off
    who = f" by {given.by.strip().rstrip('.')}" if given.by else ""
    return f"{str(given.decision).replace('_', ' ')}{who}{f' on {long_date(given.date)}' if given.date else ''}"


def opening(case: Case) -> tuple[list[Sentence], list[Block]]:
    dpia = case.governance.dpia
    texts = [screen(dpia).text]
    if is_signed(case) or dpia.sign_off.decision == "rejected":
        texts.append(f"This one was {_decided(case)}.")
    elif "no_dpia_needed" not in case.facts:
        texts.append("No sign-off is recorded here.")
    if "no_dpia_needed" not in case.facts and (found := entries(case)):
        texts.append(register_summary(found))
    table = screening_table(dpia)
    return [Sentence(text) for text in texts], [table] if table else []


def _overdue(case: Case) -> str | None:
    day = case.governance.dpia.review_by
    return f"The DPIA’s review was due by {long_date(day)}." if day and day < case.today else None


def dpia_status(case: Case, label: str) -> Iterator[Statement]:
    """The checklist's item."""
    dpia = case.governance.dpia
    screening, where = screen(dpia), "Where is the DPIA, or why is none needed?"
    # Saying that none is needed does not outweigh the screening.
    is_denied = screening.outcome in ("required", "expected") and says_no_dpia_is_needed(dpia.elsewhere or "")
    if dpia.sign_off.decision == "rejected":
        yield Statement(label, "missing", f"The DPIA was {_decided(case)}.", f"{_KEY}.sign_off", DPIA)
    elif overdue := _overdue(case):
        yield Statement(label, "missing", overdue, f"{_KEY}.review_by", DPIA)
    elif is_signed(case):
        yield Statement(label, "declared", f"The DPIA was {_decided(case)}.", evidence=DPIA, is_plain=True)
    elif dpia.elsewhere and is_open("dpia.elsewhere", dpia.elsewhere):
        yield Statement(label, "missing", still_open(where, dpia.elsewhere), _KEY, DPIA)
    elif dpia.elsewhere and not is_denied:
        yield Statement(label, "declared", dpia.elsewhere)
    elif screening.outcome == "not_needed":
        yield Statement(label, "derived", screening.text, evidence=DPIA)
    elif screening.outcome == "open":
        yield Statement(label, "missing", where, _KEY, DPIA)
    else:
        yield Statement(label, "missing", f"{screening.text} None is signed off.", f"{_KEY}.sign_off", DPIA)


def screening(case: Case, label: str) -> Iterator[Statement]:
    dpia = case.governance.dpia
    for name, block, words in (
        ("triggers", dpia.triggers, "Which of the triggers in Article 35(3) and (4) apply?"),
        ("criteria", dpia.criteria, "Which of the nine criteria of WP248 are met?"),
    ):
        if any(answer is None for _, answer in block):
            yield Statement(label, "missing", words, f"{_KEY}.{name}")
    if dpia.elsewhere:
        yield declaration(case.results, "Recorded elsewhere", "dpia.elsewhere")


def data_held(case: Case, label: str) -> Iterator[Statement]:
    subject = case.results.subject
    text = f"Rows examined: {series(f'{table.rows:,} {table.role}' for table in subject.tables)}."
    if subject.model and subject.model.known_features:
        text += f" The model receives {series(subject.model.known_features, most=20)}."
    if subject.protected:
        text += f" People are compared by {series(subject.protected, most=12)}."
    yield Statement(label, "measured", text, evidence="sources")


def decision_rule(case: Case, label: str) -> Iterator[Statement]:
    subject = case.results.subject
    if subject.model:
        text = f"It predicts {in_sentence(subject.predicts)}. Decision rule: {in_sentence(subject.rule)}."
        text += f" The favourable decision is {in_sentence(subject.favourable)}." if subject.favourable else ""
        yield Statement(label, "derived", text, is_plain=True)
    else:
        yield Statement(label, "missing", "No model was given.", "model")


def _special_inputs(case: Case) -> list[str]:
    return list(filter(case.results.subject.receives, case.governance.dpia.special_category_columns))


def special_categories(case: Case, label: str) -> Iterator[Statement]:
    dpia, subject = case.governance.dpia, case.results.subject
    columns, features = dpia.special_category_columns, subject.model.known_features if subject.model else None
    if columns:
        received = _special_inputs(case)
        use = f"The model receives {series(received)}." if received else "The model receives none."
        text = (
            f"Columns that hold them: {series(map(quoted, columns), most=12)}. "
            f"{use if features else 'The model’s inputs are not known.'}"
        )
        yield Statement(label, "derived", text, is_plain=True)
    elif "special_data" in case.facts:
        yield Statement(label, "declared", "Special-category data are processed.")
    elif "no_special_data" in case.facts:
        yield Statement(label, "declared", "None is processed.")
    else:
        text = "Are any processed, even if only to test for bias? Sex and age are not special categories."
        yield Statement(label, "missing", text, f"{_KEY}.special_category_data")
    names = dict.fromkeys((*subject.protected, *(features or ())))
    if doubtful := [name for name in names if _SOUNDS_SPECIAL.search(name) and name not in columns]:
        text = f"By name, {series(doubtful)} may be such data. If so, an Article 9 condition is needed."
        yield Statement("", "missing", text, f"columns.{doubtful[0]}.special_category")


def special_inputs(case: Case, label: str) -> Iterator[Statement]:
    """Article 22(4), and UK Article 22B, narrow the conditions where a machine decides on special-category data."""
    if not (received := _special_inputs(case)):
        return
    rule = (
        f"The model receives {series(received)}. A solely automated decision on such data needs explicit consent or a "
        "substantial public interest (EU Article 22(4); UK Article 22B, which adds conditions)."
    )
    if _ALLOW_AUTOMATION.intersection(case.governance.dpia.article_9 or ()):
        yield Statement(label, "derived", f"{rule} One of these is declared.", is_plain=True)
    else:
        yield Statement(label, "missing", f"{rule} Neither is declared.", f"{_KEY}.article_9")


def _consulted(case: Case) -> date | None:
    day = case.governance.dpia.authority_consulted
    return day if day and day <= case.today else None


def authority_consulted(case: Case, label: str) -> Iterator[Statement]:
    """Where a residual risk is high."""
    high = f"Needed: residual risk is high for {numbers([e for e in entries(case) if e.risk.residual == 'high'])}."
    if day := _consulted(case):
        yield Statement(label, "derived", f"{high} The consultation ended on {long_date(day)}.")
    else:
        text = f"{high} The authority must be consulted first. It has eight weeks to reply, and may take six more."
        yield Statement(label, "missing", text, f"{_KEY}.authority_consulted")


def prior_consultation(case: Case, label: str) -> Iterator[Statement]:
    """Where no residual risk is rated high."""
    found = entries(case)
    if not found or any(entry.lacks for entry in found):
        text = "It is needed if a high risk remains. That cannot be said until every risk is rated."
        yield Statement(label, "missing", text, f"{_KEY}.risks")
    else:
        text = "Not indicated: no residual risk is rated high."
        if hoped := [entry for entry in found if entry.risk.overall == "high" and entry.counts_on_plans]:
            text += f" For {numbers(hoped)}, that rests on measures that are not yet fully in place."
        yield Statement(label, "derived", text)


def _lateness(case: Case) -> str | None:
    """A DPIA must come before the processing (Article 35(1)). Production data show use even if no date is declared."""
    dpia, deployed = case.governance.dpia, case.governance.deployed
    done = dpia.completed or dpia.sign_off.date
    if done is None or screen(dpia).outcome == "not_needed":
        return None
    opening = f"The DPIA is dated {long_date(done)}"
    if deployed and done > deployed:
        return f"{opening}, {count((done - deployed).days, 'day')} after the model was first used."
    periods = {each.period for each in case.results.measures if each.dataset == "production" and each.period}
    earlier = sorted(period for period in periods if (end := last_day(period)) and end < done)
    return f"{opening}, but the production data have decisions from {earlier[0]}." if earlier else None


def timing(case: Case, label: str) -> Iterator[Statement]:
    dpia, deployed = case.governance.dpia, case.governance.deployed
    done = dpia.completed or dpia.sign_off.date
    if late := _lateness(case):
        yield Statement(label, "derived", f"Late. {late}")
    elif not done:
        yield Statement(
            label, "missing", "When was the DPIA first completed? It must precede use.", f"{_KEY}.completed"
        )
    elif not deployed:
        text = f"The DPIA is dated {long_date(done)}. When was the model first used on people?"
        yield Statement(label, "missing", text, "governance.deployed")
    else:
        yield Statement(label, "declared", f"DPIA completed: {long_date(done)}. First use: {long_date(deployed)}.")


def sign_off(case: Case, label: str) -> Iterator[Statement]:
    given = case.governance.dpia.sign_off
    if not is_signed(case) and given.decision != "rejected":
        is_ahead = given.date is not None and given.date > case.today
        text = "The sign-off is dated after this pack." if is_ahead else "What was decided, by whom and on what date?"
        yield Statement(label, "missing", text, f"{_KEY}.sign_off")
        return
    text = f"The DPIA was {_decided(case)}."
    if given.date and given.date < case.today and any(entry.findings for entry in entries(case)):
        text += f" The measurements in its register were made later, on {long_date(case.today)}."
    yield Statement(label, "declared", text, is_plain=True)
    if given.conditions:
        yield Statement("Conditions", "declared", given.conditions)
    elif given.decision == "approved_with_conditions":
        yield Statement("Conditions", "missing", "What are the conditions?", f"{_KEY}.sign_off.conditions")
    if unrated := [entry for entry in entries(case) if entry.lacks]:
        text = f"The sign-off cannot cover what is not rated: {numbers(unrated)}."
        yield Statement("Not covered", "missing", text, f"{_KEY}.risks")


def review(case: Case, label: str) -> Iterator[Statement]:
    day = case.governance.dpia.review_by
    if day and day >= case.today:
        yield Statement(label, "declared", f"Due by {long_date(day)}.")
    else:
        text = f"The review was due by {long_date(day)}. When is the next?" if day else "By when is it reviewed?"
        yield Statement(label, "missing", text, f"{_KEY}.review_by")


def concerns(case: Case) -> Iterator[tuple[str, str]]:
    """Each rests on an answer that was given, never on one that is missing."""
    dpia = case.governance.dpia
    if late := _lateness(case):
        hint = "" if dpia.completed else f" If this is a review, give the first date as `{_KEY}.completed`."
        yield "late", f"{late} It should have come before the processing (GDPR Article 35(1)).{hint}"
    if overdue := _overdue(case):
        yield "overdue", f"{overdue} Review it, and set the next date in `{_KEY}.review_by`."
    high = [entry for entry in entries(case) if entry.risk.residual == "high"]
    if high and not _consulted(case):
        yield (
            "prior_consultation",
            f"The DPIA leaves a high risk to people ({series((entry.title for entry in high), most=3)}), so the "
            "supervisory authority must be consulted first (GDPR Article 36).",
        )
    if dpia.sign_off.decision == "rejected":
        yield "rejected", f"The DPIA was {_decided(case)}."
    if "eu" in case.facts and dpia.solely_automated and dpia.article_22 == NONE:
        yield "article_22", "Decisions are solely automated, and no exception in GDPR Article 22(2) is said to apply."
    received = _special_inputs(case)
    if dpia.solely_automated and received and dpia.article_9 and _ALLOW_AUTOMATION.isdisjoint(dpia.article_9):
        yield (
            "special_inputs",
            f"Solely automated decisions use special-category data ({series(received)}) on neither explicit consent "
            "nor a substantial public interest (EU Article 22(4); UK Article 22B).",
        )
    if dpia.solely_automated and dpia.article_6 == ["recognised_legitimate_interest"]:
        text = "Solely automated decisions rest on UK Article 6(1)(ea) alone, which Article 22B rules out."
        yield "article_22b", text
