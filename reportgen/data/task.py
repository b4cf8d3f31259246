"""What is predicted, which decisions there are, and which of them are good for the person."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.spec.root import TaskKind
from reportgen.stats.weights import Bools, Floats, Ints


@dataclass(frozen=True)
class Cut:
    """One way to divide the decisions in two. Only decision bands have more than one."""

    positive: tuple[int, ...]
    """The decisions that predict the positive label."""
    favourable: tuple[int, ...] | None
    """The decisions that are good for the person, where the spec says."""
    selected: str
    """Completes "people were ..."."""
    variant: str | None = None
    refused: str = "given an unfavourable decision"
    """The same, for the others."""

    def is_positive(self, decisions: Ints) -> Bools:
        return np.isin(decisions, self.positive)

    def is_favourable(self, decisions: Ints) -> Bools:
        return np.isin(decisions, self.favourable or ())

    @property
    def favours_positive(self) -> bool | None:
        return set(self.favourable) <= set(self.positive) if self.favourable else None


@dataclass(frozen=True)
class Rule:
    """Cuts a score, as the model gives it, into decisions."""

    edges: tuple[float, ...]
    decisions: tuple[int, ...]
    """From the lowest scores to the highest."""
    ties: Literal["up", "down"] = "up"

    def apply(self, scores: Floats) -> Ints:
        bands = np.searchsorted(self.edges, scores, side="right" if self.ties == "up" else "left")
        return np.array(self.decisions, np.int64)[bands]

    @property
    def starts(self) -> list[float]:
        """The lowest score of each band after the first."""
        return list(self.edges if self.ties == "up" else np.nextafter(self.edges, np.inf))


@dataclass(frozen=True, kw_only=True)
class Task:
    kind: TaskKind
    classes: tuple[str, ...]
    """Binary: the negative label, then the positive. Regression: none."""
    class_codes: Mapping[str, int]
    decisions: tuple[str, ...]
    """The classes, the bands or a decision column's own values. Regression: the two sides of a threshold or median."""
    decision_codes: Mapping[str, int]
    cuts: tuple[Cut, ...]
    """The headline cut first."""
    rule: Rule | None
    rule_text: str
    is_probability: bool
    is_reversed: bool = False
    """Whether the score, as given, is higher for the negative class."""
    median: float | None = None
    """Regression: the test table's median prediction."""
    outcome_words: tuple[str, str] = ("", "")
    """Binary: completes "people ..." for the negative label and for the positive."""
    outcome_names: tuple[str, str] = ("", "")
    """Binary: completes "the chance of ..." for each."""
    class_words: tuple[str, str] = ("", "")
    """Binary: the user's own word for each label, or else the label."""

    @property
    def cut(self) -> Cut:
        return self.cuts[0]

    def orient(self, scores: Floats) -> Floats:
        """Turn a score so that higher means more likely positive. Doing it again turns it back."""
        return (1 - scores if self.is_probability else -scores) if self.is_reversed else scores

    def benefit(self, scores: Floats) -> Floats:
        """One number per person from oriented scores: higher is better for them, where the spec says what is better.

        Without `favourable` it is the score itself, or for multiclass the first class's.
        """
        if scores.ndim == 2:
            return np.asarray(scores[:, list(self.cut.favourable or (0,))].sum(axis=1))
        if self.cut.favours_positive is False:
            return 1 - scores if self.is_probability else -scores
        return scores

    @property
    def each_class(self) -> list[tuple[str | None, int]]:
        """The classes that figures are about, as a key's `label` and as a code. For a binary task, the positive one."""
        return [(name, code) for code, name in enumerate(self.classes)] if self.kind == "multiclass" else [(None, 1)]

    def predicted(self, decisions: Ints, cut: Cut | None = None) -> Ints:
        """The class that each decision predicts. For regression, it stays a side of the cut-off."""
        return (cut or self.cut).is_positive(decisions).astype(np.int64) if self.kind == "binary" else decisions

    def actual(self, labels: Floats) -> Floats:
        """Outcomes in the terms of `predicted`."""
        return self.rule.apply(labels).astype(float) if self.kind == "regression" and self.rule else labels
