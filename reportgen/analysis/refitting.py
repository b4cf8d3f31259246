"""Fit a copy of the audited model on other rows. The model itself is never touched."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.data import Cells, Inputs, Predictor
from reportgen.errors import NotAssessed
from reportgen.io.models.base import library_of
from reportgen.io.models.objects import adapt
from reportgen.io.models.outputs import as_labels, as_scores
from reportgen.io.models.pipelines import is_a
from reportgen.io.models.quiet import quiet
from reportgen.stats.weights import Floats
from reportgen.text.values import as_text


class CannotRefit(NotAssessed):
    """Its text is a whole sentence that says why, and is safe to print in the pack."""


@contextmanager
def _guarded(failure: str) -> Iterator[None]:
    try:
        with quiet:
            yield
    except CannotRefit:
        raise
    except Exception as error:
        # A library's message may quote a row or a path, so only the kind of error goes further.
        raise CannotRefit(f"{failure} ({type(error).__name__}).") from error


@dataclass(frozen=True)
class Refitter:
    """`Refitter.of(inputs).fit(rows.frame, rows.label)`. Each step, and each use of the copy, may raise CannotRefit."""

    audited: Predictor
    recipe: Any
    """An unfitted, seeded estimator with the audited model's settings."""

    @classmethod
    def of(cls, inputs: Inputs) -> "Refitter":
        if inputs.predictor is None:
            lack = "Only the model's outputs were given, so it cannot be refitted. Add `model.path`."
            raise CannotRefit(inputs.why_no_predictor(lack))
        estimator = inputs.predictor.model.estimator
        if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise CannotRefit(
                "This kind of model does not record how it was trained, so it cannot be refitted. "
                "Give it as a scikit-learn estimator or pipeline, such as XGBClassifier."
            )
        with _guarded("The model cannot be copied"):
            return cls(inputs.predictor, _recipe(estimator, inputs.spec.seed))

    @property
    def settings(self) -> dict[str, Any]:
        """The final estimator's parameters, under the names that `fit` takes."""
        return dict(_final(self.recipe)[1].get_params())

    @property
    def takes_weights(self) -> bool:
        from sklearn.utils.validation import has_fit_parameter

        resamples = any(hasattr(part, "fit_resample") for part in _parts(self.recipe))
        return bool(has_fit_parameter(_final(self.recipe)[1], "sample_weight")) and not resamples

    def fit(
        self,
        frame: pd.DataFrame,
        labels: Floats,
        *,
        weights: Floats | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> Predictor:
        """`labels` are as in `Cells.label`, with none blank. The copy decides by the audited model's rule."""
        if weights is not None and not self.takes_weights:
            raise CannotRefit("This kind of model cannot be fitted with weights.")
        with _guarded("A copy of the model could not be fitted"):
            copy = deepcopy(self.recipe)
            prefix, final = _final(copy)
            final.set_params(**(parameters or {}))
            # A mean of 1 keeps the strength of any penalty as it was.
            extra = {} if weights is None else {f"{prefix}sample_weight": weights / weights.mean()}
            copy.fit(self.audited.model.prepare(frame), self._own_labels(labels), **extra)
            return self._predictor(copy)

    def _own_labels(self, labels: Floats) -> NDArray[Any]:
        if self.audited.task.kind == "regression":
            return labels
        codes = self.audited.raw.columns
        if set(np.unique(labels)) != set(codes):
            raise CannotRefit("The rows to refit on do not hold exactly the outcomes that the model knows.")
        return np.asarray(self.audited.model.estimator.classes_)[
            np.argsort(codes)[np.searchsorted(sorted(codes), labels)]
        ]

    def _predictor(self, copy: Any) -> Predictor:
        model, adapter = self.audited.model, adapt(copy)
        names = dict(zip(map(as_text, adapter.classes or ()), model.classes or (), strict=False))

        def calling(call: Any, shape: Callable[[Any, int], NDArray[Any]]) -> Callable[[pd.DataFrame], Any]:
            def run(frame: pd.DataFrame) -> NDArray[Any]:
                with _guarded("A refitted copy of the model failed on other rows"):
                    return shape(call(model.prepare(frame)), len(frame))

            return run

        scorer = (
            copy.decision_function if (model.output, adapter.output) == ("margin", "probability") else adapter.score
        )
        score = calling(scorer, lambda result, rows: as_scores(result, rows, model.output, model.classes))
        decide = calling(copy.predict, lambda result, rows: as_labels(result, rows, names))
        refitted = replace(model, estimator=copy, score=model.score and score, decide=model.decide and decide)
        return replace(self.audited, raw=replace(self.audited.raw, model=refitted))

    def weights_for(self, inputs: Inputs, people: Cells) -> Floats | None:
        """The sample weights, where there are any and the model takes them."""
        return people.weights.w if inputs.spec.data.weight and self.takes_weights else None


def blinded(frame: pd.DataFrame, names: Iterable[str], source: pd.DataFrame) -> pd.DataFrame:
    """A pipeline names its columns, so an input is dropped by giving everyone the same value, one from `source`."""
    rows = {name: np.full(len(frame), source[name].notna().to_numpy().argmax()) for name in names}
    return frame.assign(**{name: source[name].take(same).array for name, same in rows.items()})


def _parts(estimator: Any) -> list[Any]:
    inner = estimator.get_params(deep=True).values()
    return [estimator, *(part for part in inner if hasattr(part, "get_params") and not isinstance(part, type))]


def _final(estimator: Any) -> tuple[str, Any]:
    """The last step of nested pipelines, and the prefix that routes an argument to it."""
    if not is_a(estimator, "Pipeline"):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, final = _final(step)
    return f"{name}__{prefix}", final


def _unfitted(fitted: Any) -> Any:
    from sklearn.base import clone

    if is_a(fitted, "Pipeline"):
        steps = [(name, _unfitted(step) if hasattr(step, "fit") else step) for name, step in fitted.steps]
        return type(fitted)(steps)  # Without its cache, which would put rows on disk.
    if library_of(fitted) == "catboost":  # It copies list parameters, which `clone` takes for a fault.
        return type(fitted)(**fitted.get_params())
    return clone(fitted)


def _recipe(fitted: Any, seed: int) -> Any:
    while is_a(fitted, "BaseSearchCV"):  # The search is over: its winner is the model.
        fitted = fitted.best_estimator_
    recipe = _unfitted(fitted)
    originals = {id(part) for part in _parts(fitted)}
    for part in _parts(recipe):
        own = part.get_params(deep=False)
        if id(part) in originals or own.get("prefit") is True or str(own.get("cv")) == "prefit":
            raise CannotRefit("A part of the model is frozen as it was fitted, so a copy cannot be trained afresh.")
        changes: dict[str, Any] = {}
        if own.get("random_state", seed) is None:
            changes["random_state"] = seed
        if own.get("memory") is not None:
            changes["memory"] = None
        if is_a(part, "OneHotEncoder") and own["handle_unknown"] == "error":  # Fewer rows hold fewer categories.
            changes["handle_unknown"] = "ignore"
        part.set_params(**changes)
    _final(recipe)[1].set_params(**_learnt_settings(_final(fitted)[1]))
    return recipe


def _learnt_settings(final: Any) -> dict[str, Any]:
    """What a booster took from `fit`'s own arguments, such as the round at which it stopped early."""
    match library_of(final):
        case "xgboost":
            booster = final.get_booster()
            rounds = int(booster.attr("best_iteration") or booster.num_boosted_rounds() - 1) + 1
            is_forest = type(final).__name__.startswith("XGBRF")
            return {} if is_forest else {"n_estimators": rounds, "early_stopping_rounds": None, "callbacks": None}
        case "lightgbm":
            stops = [name for name in final.get_params() if name.startswith("early_stopping")]
            return {"n_estimators": final.best_iteration_ or final.n_estimators, **dict.fromkeys(stops, 0)}
        case "catboost":
            return {"cat_features": final.get_cat_feature_indices(), "allow_writing_files": False}
    return {}
