"""Map a panel's values onto the page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from matplotlib.ticker import MaxNLocator

from reportgen.render.measuring import text_width
from reportgen.results import Unit

_OVERHANG = 10.0


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float
    ticks: tuple[float, ...]
    unit: Unit

    @classmethod
    def covering(cls, values: Iterable[float], start: float, end: float, unit: Unit, ticks: int = 4) -> "Scale":
        known = list(values) or [0.0]
        low, high = min(known), max(known)
        if high - low < 1e-9 * max(abs(high), 1e-3):
            low, high = low - (abs(low) or 0.1) / 10 * (low != 0), high + (abs(high) or 1) / 10
        marks = [
            float(t)
            for t in MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=unit == "count").tick_values(low, high)
        ]
        margin = (high - low) * 0.04
        low, high = max(low - margin, min(marks[0], low)), min(high + margin, max(marks[-1], high))
        slack = (high - low) * 1e-9
        return cls(low, high, start, end, tuple(t for t in marks if low - slack <= t <= high + slack) or (low,), unit)

    @classmethod
    def labelled(cls, values: Sequence[float], start: float, end: float, unit: Unit) -> "Scale":
        """A scale across the page, with as many ticks as leave room between their labels."""
        for ticks in (7, 4, 3, 2) if end - start >= 200 else (4, 3, 2):
            scale = cls.covering(values, start, end, unit, ticks)
            widest = max(text_width(scale.label(tick)) for tick in scale.ticks)
            # A long label at either end would reach the next panel.
            inset = max(0.0, widest / 2 - _OVERHANG)
            scale = replace(scale, start=start + inset, end=end - inset)
            if len(scale.ticks) == 1 or widest + 5 <= scale(scale.ticks[1]) - scale(scale.ticks[0]):
                return scale
        return replace(scale, ticks=scale.ticks[::2])

    def __call__(self, value: float) -> float:
        """Values beyond the scale are drawn at its edge."""
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def label(self, tick: float) -> str:
        value = (
            tick * (100 if self.unit in ("share", "points") else 1)
            if abs(tick) > (self.high - self.low) * 1e-9
            else 0.0
        )
        size, suffix = next(
            ((s, name) for s, name in ((1e9, "bn"), (1e6, "m"), (1e3, "k")) if abs(self.high - self.low) >= 5 * s),
            (1, ""),
        )
        text = f"{value / size:{'+' if self.unit == 'points' and value else ''}.10g}{suffix if value else ''}"
        return text.replace("-", "−") + ("%" if self.unit == "share" else "")
