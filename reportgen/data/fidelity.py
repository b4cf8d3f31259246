"""Whether the model, as we call it, gives the scores that the real system gives."""

import hashlib
import math
import re
from collections.abc import Collection, Iterator, Sequence

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import BLANK, encode
from reportgen.data.dataset import DECISION, GLIMPSE, SCORE, Dataset, N, check_numbers
from reportgen.data.predictor import Predictor
from reportgen.errors import InputError
from reportgen.io.engines import OWN
from reportgen.io.models.boosters import Booster, booster_of, tells_zero_from_absent
from reportgen.io.models.quiet import quiet
from reportgen.spec import ModelOptions, Spec
from reportgen.stats.weights import Floats
from reportgen.text.words import quoted

_FIT_ROWS = 20_000
_BLANK_MARKERS = (0, -1, -99, -999, -9999)  # XGBoost's files do not keep its `missing` setting.
_CLEAR = 4  # Standard errors. Asking stops a build, so chance must all but never do it.
_NAMED_LIKE_AN_OFFSET = re.compile(r"offset|margin|logit|log.?odds|exposure|init.?score|baseline", re.IGNORECASE)


def outputs_hash(test: Dataset) -> str:
    """Of the outputs for a fixed sample, in single precision so that another processor's last digits do not count."""
    names = [name for name in test.schema if name.startswith(SCORE)] or [DECISION]
    rows = test.glimpse()
    return hashlib.sha256(np.ascontiguousarray(rows[names].to_numpy(float), "<f4").tobytes()).hexdigest()


def reproduce(column: str, datasets: Sequence[Dataset], predictor: Predictor) -> str:
    """The evidence that the model gives what `column` records. A mismatch stops the build."""
    matched, tables = 0, [each for each in datasets if each.has(column, *predictor.features)]
    for dataset in tables:
        compared, wrong = (
            _compare_scores(dataset, column) if dataset.has(SCORE) else _compare_labels(dataset, column, predictor)
        )
        if wrong:
            message = (
                f"The model does not reproduce {column!r} in {wrong:,} of the {dataset.name} table's {compared:,} rows "
                "that have it, so the pack would not be about the real system. Check that this is the same model and "
                "the score of the same class, and see `features`, `reading`, `offset` and `sparse` under `model`."
            )
            raise InputError(message, key=("model", "recorded"))
        matched += compared
    if not matched:
        raise InputError(
            f"{column!r} is blank in every row. Fill it in, or remove this key.", key=("model", "recorded")
        )
    what = "scores" if tables[0].has(SCORE) else "classes"
    return f"The model reproduces the {what} recorded in {quoted(column)}, in every row that has one ({matched:,})."


def _compare_scores(dataset: Dataset, column: str) -> tuple[int, int]:
    check_numbers(dataset, column, ("model", "recorded"), blanks=True)
    sample = dataset.sample(GLIMPSE, 0)
    given, scores = sample[column].dropna().to_numpy(float), sample[SCORE].to_numpy()
    places = next((p for p in range(7) if np.allclose(given, given.round(p), rtol=2e-7, atol=1e-12)), 7)
    digits = next((d for d in range(1, 7) if all(float(f"{x:.{d}g}") == x for x in given[:1000])), 7)
    rounding = 0.5 * 10.0**-places if len(given) else 0.0
    if rounding > 0.1 * np.ptp(scores) and not np.allclose(scores, scores.round(places)):
        message = f"{column!r} is rounded too far to show that the scores are the same. Give them with more digits."
        raise InputError(message, key=("model", "recorded"))
    recorded = nw.col(column).cast(nw.Float64)
    # It was rounded to significant digits if its small values have more places than its large ones could.
    is_by_digits = len(given) and digits < places + math.floor(math.log10(abs(given).max() or 1)) + 1
    allowed = recorded.abs() * (5 * 10.0**-digits) if is_by_digits else rounding
    is_wrong = ((nw.col(SCORE) - recorded).abs() > allowed + 1e-5 * float(abs(scores).max())).fill_null(False)
    found = dataset.totals(compared=recorded.count(), wrong=is_wrong.cast(nw.Int64).sum())
    return int(found["compared"]), int(found["wrong"])


def _compare_labels(dataset: Dataset, column: str, predictor: Predictor) -> tuple[int, int]:
    pairs = dataset.sums([column, DECISION]).dropna(subset=column)
    return int(pairs[N].sum()), int(
        pairs[N][encode(pairs[column], predictor.task.class_codes) != pairs[DECISION]].sum()
    )


def ask_about_booster(spec: Spec, datasets: Sequence[Dataset], predictor: Predictor) -> None:
    """Stop where the outcomes show that a booster was trained with something that its file does not record."""
    options, model = spec.model, predictor.model
    assert options is not None
    with quiet:
        booster = booster_of(model.estimator) if options.offset is None else None
    may_be_sparse = options.sparse is None and tells_zero_from_absent(model.estimator)
    if not (booster or may_be_sparse or options.offset) or not model.score:
        return
    rows = datasets[0].sample(_FIT_ROWS, 0)
    outcomes = _outcomes(rows, spec, predictor)
    for marker in _BLANK_MARKERS if may_be_sparse else ():
        if _stood_for_blank(marker, rows, outcomes, predictor):
            how = f"with {marker} for a blank. If so, list it under the table's `missing`"
            how = how if marker else "on a sparse matrix, in which a zero is a blank. If so, set `model.sparse: true`"
            message = f"This XGBoost model behaves as if it was trained {how}. If not, set `model.sparse: false`."
            raise InputError(message, key=("model", "sparse"))
    # Scores that fit the rows which the model learnt from lack nothing, however those rows were sampled.
    for train in (each.sample(_FIT_ROWS, 0) for each in datasets if each.name == "train" and each.has(SCORE)):
        if (learnt := _outcomes(train, spec, predictor)) is not None:
            rows, outcomes = train, learnt
    if outcomes is not None and outcomes.ndim == 1:
        known = ~np.isnan(outcomes)
        for message in _offset_doubts(
            options, booster, rows[known].drop(columns=spec.data.target), outcomes[known], predictor
        ):
            raise InputError(message, key=("model", "offset"))


def _outcomes(rows: pd.DataFrame, spec: Spec, predictor: Predictor) -> Floats | None:
    """On the scale of the model's own scores, and NaN where not known."""
    task, target = predictor.task, spec.data.target
    if target not in rows or rows[target].count() < 100 or not (task.is_probability or task.kind == "regression"):
        return None
    if task.kind == "regression":
        return np.asarray(rows[target].to_numpy(float, na_value=np.nan))
    codes = encode(rows[target], task.class_codes)
    shares = np.where(codes[:, None] == BLANK, np.nan, np.eye(len(task.classes))[codes])
    return np.asarray(shares[:, 1] if task.kind == "binary" else shares)


def _scores(predictor: Predictor, rows: pd.DataFrame) -> Floats:
    return np.asarray(predictor.predict(rows, decide=False).score)


def _is_clearly_positive(values: Floats) -> bool:
    return bool(values.mean() > _CLEAR * values.std() / np.sqrt(len(values)))


def _fits_better(new: Floats, old: Floats, outcomes: Floats) -> bool:
    """By the errors of a straight line through each, so that scores which are merely too high or low do not count."""
    known = ~np.isnan(outcomes.reshape(len(old), -1)).any(axis=1)

    def errors(scores: Floats) -> Floats:
        x, y = (each[known] - each[known].mean(axis=0) for each in (scores, outcomes))
        slope = max((x * y).sum() / ((x * x).sum() or 1), 0)
        return np.asarray(((y - slope * x) ** 2).reshape(len(x), -1).sum(axis=1))

    return _is_clearly_positive(errors(old) - errors(new))


def _is_off(scores: Floats, outcomes: Floats, is_chance: bool) -> bool:
    """Whether the mean score is clearly and far from the mean outcome."""
    mean, errors = outcomes.mean(), scores - outcomes
    scale = (
        min(mean, 1 - mean) if is_chance else min(abs(mean), outcomes.std()) if outcomes.min() >= 0 else outcomes.std()
    )
    return abs(errors.mean()) > 0.15 * scale and _is_clearly_positive(errors * np.sign(errors.mean()))


def _stood_for_blank(marker: int, rows: pd.DataFrame, outcomes: Floats | None, predictor: Predictor) -> bool:
    numbers = rows[list(predictor.features)].select_dtypes(["number", "bool"]).astype(float)
    if not (is_marked := numbers == marker).any(axis=None):
        return False
    dense, blank = (_scores(predictor, rows.assign(**each)) for each in (numbers, numbers.mask(is_marked)))
    # A model that saw no blanks sends them the way of the largest values.
    if np.array_equal(blank, _scores(predictor, rows.assign(**numbers.mask(is_marked, numbers.max(), axis=1)))):
        return False
    if outcomes is not None:
        return _fits_better(blank, dense, outcomes)
    if marker:
        return False
    # A model that never saw a stored zero cannot tell 0 from 1 in a flag, though it can tell a blank from either.
    flags = numbers.loc[:, numbers.isin([0, 1]).all()]
    return np.array_equal(dense, _scores(predictor, rows.assign(**1 - flags))) and not np.array_equal(
        dense, _scores(predictor, rows.assign(**flags * np.nan))
    )


def _offset_doubts(
    options: ModelOptions, booster: Booster | None, rows: pd.DataFrame, outcomes: Floats, predictor: Predictor
) -> Iterator[str]:
    is_chance, scores = predictor.task.kind == "binary", rows[SCORE].to_numpy()
    is_off = _is_off(scores, outcomes, is_chance)
    if options.offset and is_off and (rows[options.offset] > 0).all():
        logged = _scores(predictor, rows.assign(**{options.offset: np.log(rows[options.offset])}))
        if not _is_off(logged, outcomes, is_chance):
            yield "The scores fit the outcomes only with the logarithm of this column. Name it in `model.exposure`."
    if booster is None or not booster.may_have_offset:
        return
    fix = (
        "If it was trained with a base margin, initial score or baseline, name that column in `model.offset`, or in "
        "`model.exposure` if the margin is its logarithm. If it was not, set `model.offset: false`."
    )
    if is_chance and predictor.raw.columns[-1] == 0:  # The margin is about the model's second class.
        scores, outcomes = 1 - scores, 1 - outcomes
    with quiet:
        margins = booster.margin(predictor.model.prepare(rows))
        fitting = (
            name
            for name, offsets in _possible_offsets(rows, predictor.features, booster, any_name=is_off)
            if not _is_off(shifted := booster.scores(margins + offsets), outcomes, is_chance)
            and _fits_better(shifted, scores, outcomes)
        )
        found = next(fitting, None)
    if found:
        yield f"This booster fits the outcomes better with {found!r} added to its margin. {fix}"
    if is_off and not _was_trained_on_another_mix(booster, scores, outcomes):
        yield f"This booster's scores average {scores.mean():.3g}, and the outcomes {outcomes.mean():.3g}. {fix}"


def _possible_offsets(
    rows: pd.DataFrame, features: Collection[str], booster: Booster, *, any_name: bool
) -> Iterator[tuple[str, Floats]]:
    """Any useful input that the model lacks would improve it, so only a name or a poor fit makes one a candidate."""
    for name in (name for name in rows.select_dtypes("number") if name not in features and not name.startswith(OWN)):
        values, is_named = rows[name].to_numpy(float, na_value=np.nan), _NAMED_LIKE_AN_OFFSET.search(name)
        if np.isfinite(values).all() and (is_named or any_name):
            yield name, values
        if (values > 0).all() and (is_named or any_name or booster.link == "log"):
            yield name, np.log(values)


def _was_trained_on_another_mix(booster: Booster, scores: Floats, outcomes: Floats) -> bool:
    """XGBoost records its mean outcome in training. For the others, only a balanced sample can be told."""
    if booster.training_mean is not None:
        return bool(abs(booster.training_mean - outcomes.mean()) > abs(scores.mean() - outcomes.mean()) / 3)
    if booster.link != "logit" or not 0 < outcomes.mean() < 1:
        return False
    return bool(abs(scores[outcomes == 0].mean() + scores[outcomes == 1].mean() - 1) < 0.15)
