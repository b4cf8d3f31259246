"""Hold the results to a policy: what can only be known once the checks have run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from reportgen.checks.base import Screen
from reportgen.checks.running import Run
from reportgen.errors import InputError, Problem
from reportgen.governance.findings import not_assessed
from reportgen.governance.judging import Judgement, judge
from reportgen.governance.policy.reading import Rules, Terms
from reportgen.governance.withholding import withhold
from reportgen.results import Finding, Key, Results, Section, Sentence, Statement, Statements
from reportgen.spec.governance import Governance
from reportgen.wording import capital, count, in_sentence, limit_text, quoted, series


def check_own_limits(runs: Sequence[Run], rules: Rules, least: int) -> None:
    """Judge as the policy alone would, and refuse a spec whose own limits come out any milder.

    A spec's limit replaces a default one, silences a concern, and widens its neighbours' intervals by joining them.
    """
    withheld = withhold([run.sheet for run in runs], least)
    problems = []
    for run in runs:
        required = rules.checks.get(run.check.name)
        if required is None or run.options is None or run.options.limits == required.limits:
            continue
        judged = {each.reading.id: each for each in judge(run, withheld)}
        for before in judge(replace(run, options=required), withheld):
            if (after := judged.get(before.reading.id)) and (how := _loosening(before, after)):
                message = f"Under the policy {quoted(rules.terms.name)} a spec can only tighten, but this {how}."
                problems.append(Problem(message, ("checks", run.check.name, "limits", before.reading.key.metric)))
    if problems:
        raise InputError(*problems)


def _loosening(before: Judgement, after: Judgement) -> str | None:
    was, now = before.bound, after.bound
    if isinstance(was, Screen):
        is_silenced = not after.holds_release
        return "silences a concern. Remove it, or ask the policy's owner to set the limit" if is_silenced else None
    is_lower = was.min is not None and (now.min is None or now.min < was.min)
    is_higher = was.max is not None and (now.max is None or now.max > was.max)
    if is_lower or is_higher:
        default = limit_text(was.min, was.max, before.reading.metric.unit)
        return f"replaces the default limit ({default}) with a looser one. Remove or tighten it"
    if before.status == "fail" and after.status != "fail":
        return "judges more figures together, which widens the interval of one that fails. Remove it"
    return None


def unmet(evidence: Results, terms: Terms, governance: Governance) -> Iterator[Finding]:
    """These are findings about the pack, so nobody can accept them as risks."""
    requires = f"The policy {quoted(terms.name)} requires"
    for check in evidence.checks:
        if check.name in terms.checks and check.state != "ran":
            message = f"{requires} the check of {in_sentence(check.title)}, which did not run. {check.reason}"
            yield not_assessed(Key(check="pack", metric="policy", variant=check.name), message)
    for name in terms.frameworks:
        if name not in governance.frameworks or name in governance.own_frameworks:
            message = f"{requires} the built-in `{name}` in `governance.frameworks`."
            yield not_assessed(Key(check="pack", metric="policy", variant=name), message)
    for key in terms.declarations:
        if attrgetter(key)(governance) in (None, []):
            message = f"{requires} an answer in `governance.{key}`."
            yield not_assessed(Key(check="pack", metric="policy", variant=f"governance.{key}"), message)


def policy_section(results: Results, terms: Terms) -> Section:
    gaps = [finding for finding in results.findings if (finding.check, finding.metric) == ("pack", "policy")]
    titles = [in_sentence(check.title) for check in results.checks if check.name in terms.checks]
    allowed, accepting = terms.accepted, "Nobody, for the required checks and the checklist."
    if allowed:
        accepting = series(allowed.by, "or")
        accepting += f", for at most {count(allowed.most_days, 'day')}" if allowed.most_days is not None else ""
        accepting += f"; never for {series(allowed.never, 'or')}." if allowed.never else "."
    facts = {
        "Required checks": f"{capital('; '.join(titles))}." if titles else "None.",
        "Who may accept a risk": accepting,
        "Left to the spec": ", ".join(terms.spec_may_set),
    }
    statements = [Statement(label, "declared", text, is_plain=True) for label, text in facts.items() if text]
    statements += [Statement("Not supplied", "missing", finding.message) for finding in gaps]
    return Section(
        id="policy",
        chapter="checklist",
        title="Policy",
        question="Whose rules was this release judged by?",
        answer=(Sentence(f"It was judged under the policy {quoted(terms.name)}, which the spec could only tighten."),),
        blocks=(Statements(tuple(statements)),),
        cannot_show="That the tables are the right ones, or that this is the policy in force. The annex has its hash.",
    )
