"""Run each trial, and record whose decisions it changed."""

from dataclasses import replace
from functools import partial

from reportgen.checks.robustness import report
from reportgen.checks.robustness.faults import Faults, try_gaming
from reportgen.checks.robustness.options import USUAL_NOISE, RobustnessOptions
from reportgen.checks.robustness.report import Trial, Tried
from reportgen.core.limits import clear
from reportgen.core.result import CheckResult
from reportgen.data.groups import Cells
from reportgen.data.inputs import Inputs
from reportgen.stats.estimates import exact, gap, rate

UNSTABLE = 0.2


def run(result: CheckResult, inputs: Inputs, options: RobustnessOptions) -> None:
    if found := inputs.audited and inputs.audited.unsteadiness:
        # In the trials, the model's own noise would be taken for the effect of a change.
        share = exact(found.changed / found.tried, found.tried)
        unsteady = result.add("unsteady_rate", share, says=report.UNSTEADY.format(found.says))
        result.alert(unsteady, report.ONE_RUN, max=0)
        report.write_unsteady(result, unsteady, found.says)
        return
    predictor, people = inputs.need_predictor(report.NO_MODEL), inputs.sample(inputs.test, options.sample)
    frame = people.frame[list(predictor.features)]
    faults = Faults(predictor, frame, *predictor.decided(frame), inputs.random("robustness"))
    noise = faults.noise(options.noise, {*options.exact, *predictor.model.categorical})
    trials = [noise, faults.blanks(), faults.unseen(), try_gaming(faults, inputs)]
    tried = [_record(result, inputs, people[each.rows], each) if len(each.rows) else Tried(each) for each in trials]
    if tried[0].overall and options.noise <= USUAL_NOISE:
        result.alert(tried[0].overall, report.ARBITRARY, max=UNSTABLE)
    report.write(result, inputs, tried, len(people), options.noise)


def _record(result: CheckResult, inputs: Inputs, people: Cells, trial: Trial) -> Tried:
    add, weights, groups, leads = partial(result.add, trial.metric), people.weights, [], []
    overall = add(rate(trial.changed, weights), says=report.says(trial.metric))
    for group, inside in inputs.groups_in(people):
        own, others = (rate(trial.changed[side], weights[side]) for side in (inside, ~inside))
        groups.append(add(own, group=group, says=report.says(trial.metric, group)))
        leads.append(replace(groups[-1], estimate=gap(own, others)))
    by_input = [add(rate(changed, weights[: len(changed)]), feature=name) for name, changed in trial.by_input.items()]
    return Tried(
        trial, overall, groups, by_input, next((groups[leads.index(each)] for each in clear(leads, max=0)), None)
    )
