"""What a build produces: frozen data that holds everything the documents show."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

FORMAT = 1

Verdict = Literal["pass", "pass_with_exceptions", "review", "fail"]
Status = Literal["pass", "fail", "inconclusive", "concern", "not_assessed"]
Basis = Literal["measured", "declared", "derived", "missing"]
InputsBasis = Literal["measured", "declared", "assumed"]
Unit = Literal["share", "points", "ratio", "number", "amount", "count", "p"]
Style = Literal["dots", "bars", "stacked", "lines", "heatmap"]
Worse = Literal["higher", "lower", "size"]
Chapter = Literal[
    "changes",
    "card",
    "data",
    "performance",
    "fairness",
    "dependence",
    "privacy",
    "monitoring",
    "legal",
    "checklist",
    "annex",
]

CHAPTERS: dict[Chapter, str] = {
    "changes": "What changed",
    "card": "Model card",
    "data": "Data record",
    "performance": "Performance",
    "fairness": "Fairness",
    "dependence": "Dependence and explanations",
    "privacy": "Privacy",
    "monitoring": "Safety and monitoring",
    "legal": "Legal evidence",
    "checklist": "Checklist and sign-off",
    "annex": "Annex",
}
_ID_ESCAPES = str.maketrans({"%": "%25", "/": "%2F"})


def joined(parts: Iterable[str]) -> str:
    """How a key spells an intersection's attributes, or its groups. A column's own name may look the same."""
    return " & ".join(parts)


def intersections(attributes: Collection[str]) -> dict[str, tuple[str, str]]:
    """Each pair of attributes, by its name. A protected column that has a pair's name stands for that pair."""
    return {name: pair for pair in combinations(attributes, 2) if (name := joined(pair)) not in attributes}


@dataclass(frozen=True, kw_only=True)
class Key:
    """The one handle on a figure, which limits, accepted risks and comparisons all use."""

    check: str
    metric: str
    dataset: str | None = None
    period: str | None = None
    attribute: str | None = None
    group: str | None = None
    feature: str | None = None
    label: str | None = None
    variant: str | None = None
    segment: str | None = None
    """The part of the table that the figure is about, such as `product=mortgage`. None for a pooled figure."""

    def key_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in KEY_FIELDS}

    def spelling(self) -> str:
        """Such as `fairness/impact_ratio/test/sex=Female`."""
        parts = [self.check, self.metric, self.dataset]
        if self.attribute is not None:
            parts.append(f"by:{self.attribute}" if self.group is None else f"{self.attribute}={self.group}")
        for name in ("segment", "period", "feature", "label", "variant"):
            if (value := getattr(self, name)) is not None:
                parts.append(f"{name}:{value}")
        return "/".join(part.translate(_ID_ESCAPES) for part in parts if part is not None)


KEY_FIELDS = tuple(key_field.name for key_field in fields(Key))


@dataclass(frozen=True)
class Metric:
    title: str
    unit: Unit
    meaning: str
    """The glossary entry, for a reader with no statistics."""
    worse: Worse = "higher"
    """`size` marks a signed figure that is worse the further it is from zero. A lone `max` then limits both sides."""
    reveals: tuple[str, ...] = ()
    """Figures that give each other back share a name here and are withheld together. The first is its own kind."""
    additive: bool = True
    """Whether a group's figure follows from the whole and the other groups. A rate's does; an AUC's does not."""
    headcount: bool = False
    """A count of people or rows, such as k. It says nothing about them, so it is never withheld."""
    at_most: float | None = None
    """The largest value possible, where the unit does not say."""


@dataclass(frozen=True, kw_only=True)
class Measure(Key):
    id: str
    value: float | None
    low: float | None
    high: float | None
    """Null beside a `low` means that the interval has no upper end."""
    n: int | None
    confidence: float | None = None
    """Above 0.95 where the interval was widened for the number of groups compared."""
    withheld: bool = False
    note: str | None = None
    """Why there is no value."""


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    worst: float | None
    by: str
    why: str
    until: str
    lapsed: str | None = None
    """Why the acceptance no longer applies."""
    ceiling: str = ""
    """`worst`, as a reader sees it."""


@dataclass(frozen=True, kw_only=True)
class Finding(Key):
    id: str
    status: Status
    message: str
    brief: str = ""
    """The message without its statistics, for page 1."""
    min: float | None = None
    max: float | None = None
    holds_release: bool = True
    """False for a pass, and for the unsettled findings that are only listed."""
    severity: float = 0.0
    """Orders findings of one status, worst first."""
    is_clear: bool = False
    """Inconclusive as to the limit, but the gap between the groups is beyond chance."""
    side: Literal["above", "below"] | None = None
    """For a concern, the side on which the figure is out."""
    accepted: Acceptance | None = None

    @property
    def is_excused(self) -> bool:
        return self.accepted is not None and self.accepted.lapsed is None

    @property
    def has_limit(self) -> bool:
        return self.min is not None or self.max is not None


@dataclass(frozen=True)
class Sentence:
    """Prose that quotes figures. If a measure that it cites is withheld, `otherwise` takes its place."""

    text: str
    cites: tuple[str, ...] = ()
    otherwise: str = ""
    kind: Literal["sentence"] = "sentence"


@dataclass(frozen=True)
class Heading:
    text: str
    kind: Literal["heading"] = "heading"


@dataclass(frozen=True)
class Figure:
    """A table cell that shows a measure, with its status where it was judged."""

    measure: str
    interval: bool = True


Row = tuple[str | Figure, ...]


def row(*cells: str | Figure) -> Row:
    return cells


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    note: str = ""
    widths: tuple[float, ...] = ()
    """Relative column widths, where the default does not suit."""
    in_annex: bool = False
    is_form: bool = False
    """Its empty cells are to be filled in by hand."""
    kind: Literal["table"] = "table"


@dataclass(frozen=True)
class Point:
    """`x` is a position on a line, or else a row's name. A point that names a measure takes its values from it."""

    x: float | str
    y: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    """The people behind a point that is no measure. It is dropped if they are too few."""
    measure: str | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Guide:
    """A reference line at a value. Limit lines need none: they come from the findings."""

    value: float
    label: str = ""


@dataclass(frozen=True)
class Panel:
    """`dots` and `bars` have a row per `x`; `stacked` bars add their series; a `heatmap` has a row per series."""

    style: Style
    series: tuple[Series, ...]
    title: str = ""
    unit: Unit = "number"
    value_label: str = ""
    x_label: str = ""
    x_unit: Unit = "amount"
    guides: tuple[Guide, ...] = ()
    diagonal: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    panels: tuple[Panel, ...]
    in_annex: bool = False
    kind: Literal["chart"] = "chart"


@dataclass(frozen=True)
class Statement:
    """One fact. Declared text is Markdown; for a missing one, `text` says what is wanted."""

    label: str
    basis: Basis
    text: str
    spec_key: str | None = None
    evidence: str | None = None
    """The id of the section that shows it."""
    is_plain: bool = False
    """Marks declared text that is not Markdown, because it quotes names from the data."""


@dataclass(frozen=True)
class Statements:
    items: tuple[Statement, ...]
    title: str = ""
    kind: Literal["statements"] = "statements"


Block = Sentence | Heading | Table | Chart | Statements


@dataclass(frozen=True)
class Headline:
    """Related findings folded into one line."""

    status: Status
    text: str
    section: str | None = None
    accepted: Acceptance | None = None


@dataclass(frozen=True, kw_only=True)
class Section:
    id: str
    chapter: Chapter
    title: str
    question: str = ""
    answer: tuple[Sentence, ...] = ()
    blocks: tuple[Block, ...] = ()
    cannot_show: str = ""
    next_step: str = ""
    check: str | None = None
    findings: tuple[Headline, ...] = ()
    """Filled in once the check's figures have been judged."""


@dataclass(frozen=True, kw_only=True)
class CheckRecord:
    name: str
    title: str
    state: Literal["ran", "no_inputs", "switched_off", "left_out", "crashed"]
    reason: str = ""
    method: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    """Only the settings that decide what is judged, such as `definition` and `limits`."""


@dataclass(frozen=True, kw_only=True)
class TableRecord:
    role: str
    name: str
    sha256: str
    rows: int
    columns: int
    source: str | None = None
    steps: tuple[tuple[str, int], ...] = ()
    """Each thing done to the table, with the rows that it removed."""


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    kind: str
    library: str | None = None
    file: str | None = None
    sha256: str | None = None
    features: tuple[str, ...] | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inputs_basis: InputsBasis | None = None
    """How `features` is known. The first release did not record it."""
    outputs_sha256: str | None = None
    """Of what it gave for the test table. A random model has none."""
    runs_own_code: bool = False
    """Whether it runs code, or may load files, that `sha256` does not cover."""
    reproduces: str | None = None
    """The evidence that it gives the scores that the real system recorded."""

    @property
    def known_features(self) -> tuple[str, ...] | None:
        return None if self.inputs_basis == "assumed" else self.features

    @property
    def is_covered_by_hash(self) -> bool:
        """The first release did not record `runs_own_code`, but gave a function's module as its file."""
        return not (self.runs_own_code or (self.file or "").endswith(".py"))


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What was audited."""

    task: str
    predicts: str
    rule: str
    favourable: str | None
    protected: tuple[str, ...]
    model: ModelRecord | None
    tables: tuple[TableRecord, ...]
    seed: int
    min_people: int
    scope: str = ""
    """Whom the test rows are about."""
    weight: str | None = None
    recoded: tuple[str, ...] = ()
    """The protected attributes whose values the spec changes."""
    permitted: dict[str, str] = field(default_factory=dict)
    """The attributes that are shown and not judged, each with the reason declared."""
    received: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The inputs that are a protected attribute in another form."""

    @cached_property
    def intersections(self) -> dict[str, tuple[str, str]]:
        return intersections(self.protected)

    def receives(self, column: str) -> bool:
        """Whether the model is known to, in any form."""
        return column in self.received or column in ((self.model.known_features if self.model else None) or ())


@dataclass(frozen=True, kw_only=True)
class Summary:
    sentence: str = ""
    headlines: tuple[Headline, ...] = ()
    more: int = 0
    """Findings that hold the release and did not fit on page 1."""
    not_assessed: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Results:
    format: int = FORMAT
    verdict: Verdict = "review"
    title: str
    release: str
    stage: str
    created: str
    summary: Summary = field(default_factory=Summary)
    subject: Subject
    declarations: dict[str, Any] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)
    """How the documents look."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """What the pack is tied to, such as its spec and the previous pack, by digest."""
    checks: tuple[CheckRecord, ...] = ()
    findings: tuple[Finding, ...] = ()
    measures: tuple[Measure, ...] = ()
    metrics: dict[str, Metric] = field(default_factory=dict)
    """By `check/metric`."""
    sections: tuple[Section, ...] = ()

    @cached_property
    def measure_by_id(self) -> dict[str, Measure]:
        return {measure.id: measure for measure in self.measures}

    @cached_property
    def finding_by_id(self) -> dict[str, Finding]:
        return {finding.id: finding for finding in self.findings}

    def metric_of(self, key: Key) -> Metric | None:
        return self.metrics.get(f"{key.check}/{key.metric}")

    @property
    def plugins(self) -> dict[str, dict[str, str]]:
        """The source and hash of each check that is not built in."""
        return dict(self.provenance.get("plugins", {}))

    def is_intersection(self, key: Key) -> bool:
        return key.attribute in self.subject.intersections

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The groups that have figures, by attribute."""
        found: dict[str, list[str]] = {}
        for attribute, group in dict.fromkeys((m.attribute, m.group) for m in self.measures):
            if attribute and group:
                found.setdefault(attribute, []).append(group)
        return found
