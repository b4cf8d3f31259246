"""How much accuracy is lost when one input is shuffled among people."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportgen.inputs.predictor import Prediction, batch_rows
from reportgen.inputs.study import Study
from reportgen.stats import influence
from reportgen.stats.estimates import Estimate, normal
from reportgen.stats.mass import Bools, Floats, Ints


@dataclass(frozen=True)
class Yardstick:
    name: str
    read: Callable[[Prediction], Floats]
    """The part of a prediction that is judged."""
    judge: Callable[[Floats], influence.Influence]
    fewest: int | None = None


def yardstick(study: Study, rows: Ints) -> Yardstick | None:
    """None where the outcomes of these people cannot tell a good model from a bad one."""
    task, people = study.predictor.task, study.people[rows]
    actual, weights = people.label, people.mass.w
    if actual is None or len(np.unique(actual)) < 2:
        return None
    if task.kind == "regression":
        variation = (actual - np.average(actual, weights=weights)) ** 2
        return Yardstick("R²", _scores, lambda s: influence.of_ratio(-((actual - s) ** 2), variation, weights))
    classes, sizes = np.unique(actual.astype(np.int64), return_counts=True)
    if study.prediction.score is None:
        return Yardstick("accuracy", _classes, lambda given: influence.of_mean(1.0 * (given == actual), weights))
    if task.kind == "binary":
        return Yardstick("ROC AUC", _scores, lambda s: influence.of_auc(s, actual == 1, weights), int(sizes.min()))
    # A class of a handful of people would swamp the average with noise.
    classes = classes[sizes >= min(study.least, sizes.max())]

    def mean_auc(scores: Floats) -> influence.Influence:
        values, terms = zip(*(influence.of_auc(scores[:, c], actual == c, weights) for c in classes), strict=True)
        return float(np.mean(values)), np.mean(terms, axis=0)

    return Yardstick("mean ROC AUC", _scores, mean_auc, int(sizes.sum() - sizes.max()))


def _scores(prediction: Prediction) -> Floats:
    return np.asarray(prediction.score)


def _classes(prediction: Prediction) -> Floats:
    return np.asarray(prediction.decision, float)


def losses(study: Study, rows: Ints, measure: Yardstick, repeats: int, random: np.random.Generator) -> list[Estimate]:
    """An estimate for each feature. Its interval allows for the choice of people as well as for the shuffling."""
    people = len(rows)
    evenly = study.at_shares((np.arange(people) + 0.5) / people, rows)
    donors = np.stack([random.permutation(evenly) for _ in range(repeats)])
    donor_places = np.searchsorted(rows, donors)
    own = measure.read(study.prediction)[rows]
    before, terms_before = measure.judge(own)
    estimates = []
    for shuffles in _shuffled(study, rows, donors, own, measure):
        loss, terms = 0.0, np.zeros(people)
        for places, shuffled in zip(donor_places, shuffles, strict=True):
            after, terms_after = measure.judge(shuffled)
            change = terms_before - terms_after
            loss += before - after
            # Each person counts twice in the error: for the value that they get, and for the one that they give.
            terms += change + np.bincount(places, change, people)
        estimate = normal(loss / repeats, influence.standard_error(terms / repeats), people, people - 1)
        estimates.append(replace(estimate, fewest=measure.fewest))
    return estimates


def _shuffled(study: Study, rows: Ints, donors: Ints, own: Floats, measure: Yardstick) -> Iterator[Floats]:
    """For each feature, the outputs under each shuffle. A wide model has few rows each, so features share a call."""
    width = len(study.features)
    step = max(batch_rows(width) // donors.size, 1)
    for start in range(0, width, step):
        questions = [_questions(study, rows, donors, column) for column in range(width)[start : start + step]]
        picks = np.concatenate([each for each, _, _ in questions])
        answers = measure.read(study.probe.predict(picks, decide=False)) if len(picks) else own[:0]
        for asked, is_new, places in questions:
            result = np.repeat(own[None], len(donors), axis=0)
            result[is_new], answers = answers[places], answers[len(asked) :]
            yield result


def _questions(study: Study, rows: Ints, donors: Ints, column: int) -> tuple[Ints, Bools, Ints]:
    """Picks for each person with each value that is new to them, where a value is new, and which pick answers it."""
    codes = study.features[column].codes
    given = codes[donors]
    is_new = given != codes[rows]
    repeat, person = np.nonzero(is_new)
    _, firsts, places = np.unique(person * len(codes) + given[is_new], return_index=True, return_inverse=True)
    picks = study.probe.unchanged(rows[person[firsts]])
    picks[:, column] = donors[repeat[firsts], person[firsts]]
    return picks, is_new, places
