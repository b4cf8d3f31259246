import io
import itertools
import random
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pytest
from PIL import Image

from reportgen.render.canvas import Box, Markers, Strokes, svg
from reportgen.render.cells import alt_text
from reportgen.render.charts import draw
from reportgen.render.html import Pages
from reportgen.render.png import png
from reportgen.render.theme import RED, text_width
from reportgen.results import Chart, Guide, Panel, Point, Section, Series

STYLES = ("dots", "bars", "stacked", "lines", "heatmap")
LONG = "A very long name that goes on and on, as names in real tables do, number"


def panel(style, values, names=None, series=1, spread=0.1, **settings):
    def points(shift):
        for name, value in zip(names or (f"g{n}" for n in itertools.count()), values, strict=False):
            y = None if value is None else value * (1 + shift / 20)
            yield Point(name, y, *(() if y is None else (y - abs(y) * spread, y + abs(y) * spread)))

    label = LONG if series > 2 else "Series"
    return Panel(style, tuple(Series(f"{label} {n}", tuple(points(n))) for n in range(series)), **settings)


def edges(style):
    long = {"title": LONG, "value_label": LONG, "x_label": LONG, "guides": (Guide(0, LONG),)}
    return {
        "one point": [panel(style, [0.5], unit="share")],
        "zeros": [panel(style, [0, 0, 0])],
        "a tie": [panel(style, [1, 1], spread=0, unit="ratio")],
        "both signs": [panel(style, [-0.2, 0.1, 0.3], series=2, unit="points")],
        "huge": [panel(style, [1e12, 3e12], unit="amount")],
        "tiny": [panel(style, [1e-9, 3e-9])],
        "close together": [panel(style, [1e6 + 0.1, 1e6 + 0.2], spread=0, unit="amount")] * 3,
        "gaps": [panel(style, [1, None, 2, None, None])],
        "nothing known": [panel(style, [None, None])],
        "many rows": [panel(style, range(60), [f"{LONG} {n}" for n in range(60)], unit="count")],
        "many series": [panel(style, [1, 2, 3], series=12)],
        "many panels": [panel(style, [1, 2, 3], [LONG, "b", "c"], **long)] * 7,
        "numbers across": [panel(style, [0.1, 0.5, 0.7], [0.0, 0.5, 1.0], diagonal=True)],
        "mixed": [panel(style, [1, 2]), panel("lines", [1, 2], [1.0, 2.0]), Panel("bars", ())],
    }


def extent(label):
    # Without the margin that `text_width` leaves for bold.
    width = text_width(label.text) / 1.04
    left = label.x - width * {"left": 0, "center": 0.5, "right": 1}[label.align]
    return left, label.baseline - 6, left + width, label.baseline + 1.5


def spots(mark):
    if isinstance(mark, Box):
        return [(mark.x, mark.y), (mark.x + mark.width, mark.y + mark.height)]
    return mark.spots if isinstance(mark, Markers) else [spot for line in mark.lines for spot in line]


def assert_readable(chart, results):
    canvases = list(draw(chart, results))
    assert canvases and alt_text(chart).startswith(chart.title)
    for canvas in canvases:
        assert canvas.height < 600
        boxes = {extent(label): label.text for label in canvas.labels}
        corners = [corner for box in boxes for corner in (box[:2], box[2:])]
        for x, y in (*corners, *(spot for mark in canvas.marks for spot in spots(mark))):
            assert -1.5 <= x <= canvas.width + 1.5 and -1.5 <= y <= canvas.height + 1.5
        for a, b in itertools.combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (boxes[a], boxes[b])


@pytest.mark.parametrize("case", edges("dots"))
@pytest.mark.parametrize("style", STYLES)
def test_nothing_is_clipped_or_overlaps_at_the_edges(make_results, style, case):
    assert_readable(Chart("Edge", "", tuple(edges(style)[case])), make_results())


@pytest.mark.parametrize("seed", range(60))
def test_nor_in_random_charts(make_results, seed):
    rng = random.Random(seed)
    size, style, rows = 10 ** rng.uniform(-4, 7), rng.choice(STYLES), rng.randint(1, 25)
    names = [f"{LONG[: rng.randint(0, 40)]}{number}" for number in range(rows)]
    panels = [
        panel(style, [rng.gauss(rng.choice((0, 3)), 1) * size for _ in names], names, rng.randint(1, 4), unit="amount")
        for _ in range(rng.randint(1, 5))
    ]
    assert_readable(Chart("Random", "", tuple(panels)), make_results())


def test_every_style_reaches_svg_png_and_pdf(make_results, press, page_texts, caplog):
    charts = tuple(Chart(style, "", tuple(edges(style)["both signs"])) for style in STYLES)
    pages = Pages(make_results(sections=(Section(id="a", chapter="card", title="All", blocks=charts),)))
    assert " ".join(page_texts(pages.pdf(press, "card", b""))).count("Series 1") == len(STYLES)
    for (canvas,) in map(pages.canvases, charts):
        assert "Series 1" in "".join(ElementTree.fromstring(svg(canvas, canvas.labels)).itertext())
        assert Image.open(io.BytesIO(png(canvas))).convert("L").getextrema()[0] < 100
    assert not caplog.records


def test_marks_stand_where_the_axis_says(make_results):
    results = make_results()
    (canvas,) = draw(results.sections[1].blocks[0], results)
    ticks = {float(label.text[:-1]) / 100: label.x for label in canvas.labels if label.text.endswith("%")}
    (low, start), *_, (high, end) = sorted(ticks.items())

    def value_at(x):
        return low + (x - start) / (end - start) * (high - low)

    limit = next(mark for mark in canvas.marks[3:] if isinstance(mark, Strokes) and mark.colour == RED)
    row = next(label.baseline for label in canvas.labels if label.text == "Women")
    (woman,) = [
        x for m in canvas.marks if isinstance(m, Markers) and m.colour == RED for x, y in m.spots if abs(y - row) < 4
    ]
    assert value_at(woman) == pytest.approx(0.25) and value_at(limit.lines[0][0][0]) == pytest.approx(0.5)


def test_an_interval_that_runs_off_the_scale_ends_in_an_arrow(make_results):
    points = (Point("a", 1, 0.9, 1.1), Point("b", 1.2, 1.1, 1.3), Point("c", 1.1, 1, None))
    (canvas,) = draw(Chart("Open", "", (Panel("dots", (Series("", points),)),)), make_results())
    assert sum(len(line) == 3 for mark in canvas.marks if isinstance(mark, Strokes) for line in mark.lines) == 1


def test_a_withheld_row_says_so(make_results):
    results = make_results()
    hidden = replace(results.measures[0], value=None, withheld=True)
    points = (Point("Women", measure=hidden.id), Point("Men", 0.5))
    (canvas,) = draw(Chart("Rates", "", (Panel("dots", (Series("", points),)),)), replace(results, measures=(hidden,)))
    assert "withheld" in [label.text for label in canvas.labels]


def test_a_notebooks_matplotlib_settings_change_nothing(make_results):
    (canvas,) = draw(Chart("Lines", "", tuple(edges("lines")["both signs"])), make_results())
    plain = svg(canvas, canvas.labels), png(canvas)
    with matplotlib.rc_context(
        {"text.usetex": True, "savefig.bbox": "tight", "lines.marker": "x", "font.style": "italic"}
    ):
        assert (svg(canvas, canvas.labels), png(canvas)) == plain
