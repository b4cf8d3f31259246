import csv
import html
import io
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import docx
import openpyxl
import pypdf
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from reportgen.render.charts import draw
from reportgen.render.html import Pages
from reportgen.render.png import png
from reportgen.results import Section, Statement, Statements

AWKWARD = ("<b>x</b>", "=1+1", "{{ 7*7 }}", "$5-$10", "*a* | [b](c)", "</style>")
LONG = tuple(f"Applicants from the district of Upper and Lower Long Name, ward {number}" for number in range(60))


@pytest.fixture(scope="module")
def files(make_results, render):
    name = '</style>"; } <b>x</b> \\'
    results = make_results(AWKWARD, "Bell\x07 <b>x</b>", title=name, report={"reference": name})
    return render(results, "html", "pdf", "docx", "card-md", "ci-md", "xlsx", "junit")


@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_is_shown_as_typed_everywhere(files, page_texts, name):
    page = files["pack.html"].decode()
    assert f'<th scope="row">{html.escape(name)}</th>' in page
    assert name in [text.text for text in ElementTree.fromstring(re.search("<svg.*?</svg>", page, re.S)[0]).iter()]
    # Once in the card, once in the chart and once in each of two tables.
    assert " ".join(page_texts(files["pack.pdf"])[1:]).count(name) >= 4
    assert name in [row.cells[0].text for row in docx.Document(io.BytesIO(files["pack.docx"])).tables[-1].rows]
    markdown = MarkdownIt("commonmark").enable("table").render(files["model-card.md"].decode())
    assert re.search(f"<td>[^<]*{re.escape(html.escape(name))}[^<]*</td>", markdown)
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(files["tables.xlsx"]))["1 Rates"] for cell in row]
    assert [cell.data_type for cell in cells if cell.value == name] == ["s"]
    names = [case.get("name") for case in ElementTree.fromstring(files["junit.xml"]).iter("testcase")]
    assert f"fairness/rate/test/by={name.replace('/', '%2F')}" in names


def test_typed_text_is_never_markup(files, page_texts):
    page = files["pack.html"].decode()
    assert "<b>x" not in page and "\x07" not in page and page.count("</style>") == 2
    assert all('</style>"; } <b>x</b> \\' in text for text in page_texts(files["pack.pdf"]))
    assert "'=1+1" in [row["group"] for row in csv.DictReader(io.StringIO(files["measures.csv"].decode()))]
    assert "<b>" not in MarkdownIt("commonmark").enable("table").render(files["ci-summary.md"].decode())


def test_sixty_long_names_are_all_shown_under_repeated_heads(make_results, press, page_texts, caplog):
    pages = Pages(make_results(LONG))
    pdf = pages.pdf(press, "pack", b"{}")
    with_rows = [text for text in page_texts(pdf) if "1,200" in text]
    assert len(with_rows) > 2 and all("Group People Rate" in text for text in with_rows)
    labels = " ".join(label.text for c in pages.canvases(pages.results.sections[1].blocks[0]) for label in c.labels)
    assert all(name in labels for name in LONG)
    assert not caplog.records


def letters(pdf):
    """Each letter that is drawn, with its place, as a reader sees them from left to right."""
    for page in pypdf.PdfReader(io.BytesIO(pdf)).pages:
        found = []
        page.extract_text(
            visitor_text=lambda text, cm, tm, *font, found=found: found.append((text.strip(), cm[0] * tm[4] + cm[4]))
        )
        yield from found


def test_a_name_written_from_right_to_left_is_set_whole_in_a_chart(make_results, press):
    pieces = [text for text, _ in letters(Pages(make_results(("נשים", "Men"))).pdf(press, "pack", b"{}"))]
    assert not [text for text in pieces if text in set("נשים")]
    # The finding, the card, the chart and two tables.
    assert sum("נשים" in text for text in pieces) >= 5


def test_a_paragraph_marked_right_to_left_starts_at_the_right(press):
    pdf = press.pdf('<html lang="en"><title>a</title><p dir="rtl">start</p>')
    assert [x > 450 for text, x in letters(pdf) if text] == [True]


def has_chinese_font():
    return shutil.which("fc-list") and subprocess.run(["fc-list", ":lang=zh"], capture_output=True).stdout


@pytest.mark.skipif(not has_chinese_font(), reason="needs a Chinese font")
def test_chinese_names_are_legible(make_results, press, page_texts, caplog):
    results = make_results(("性别", "年龄"))
    text = " ".join(page_texts(Pages(results).pdf(press, "card", b"")))
    assert text.count("性别") == text.count("年龄") == 2 and not caplog.records
    # Boxes for missing glyphs would look the same whichever way round the names were.
    first, second = (
        png(next(draw(each.sections[1].blocks[0], each))) for each in (results, make_results(("年龄", "性别")))
    )
    assert first != second


def test_a_character_that_no_font_has_is_reported(make_results, press, caplog):
    Pages(make_results(("\U0010fff0", "b"))).pdf(press, "card", b"")
    assert "No installed font" in caplog.text


def test_nothing_that_text_or_a_template_names_is_fetched(make_results, render, page_texts, tmp_path):
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    Image.new("RGB", (9, 9)).save(picture := tmp_path / "private.png")
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = (picture.as_uri(), f"http://127.0.0.1:{server.server_port}/a.png")
        tags = "".join(f'<img alt="a" src="{place}"><link rel="attachment" href="{place}">' for place in places)
        declared = " ".join(f"![a]({place}) [b]({place})" for place in places) + tags
        (tmp_path / "masthead.html").write_text(tags)
        typed = render(make_results(declared=declared), "card-html", "card-md", "card-docx")
        pdf = render(make_results(declared=declared), "card-pdf", templates=tmp_path)["model-card.pdf"]
        server.shutdown()
    reader = pypdf.PdfReader(io.BytesIO(pdf))
    assert asked == [] and not reader.attachments and not reader.pages[0].images
    assert "<img" in page_texts(pdf)[0]
    for page in (typed["model-card.html"].decode(), MarkdownIt().render(typed["model-card.md"].decode())):
        assert "<img" not in page and '<a href="file:' not in page


def test_a_line_is_not_broken_after_its_first_word(make_results, press):
    # One of these ends within a space's width of the margin, just before the key.
    endings = ["l" * narrow + "n" * wide for narrow in range(14, 26) for wide in range(6)]
    items = [Statement("Item", "missing", f"Why {'is it so ' * 7}{ending}?", "a.key") for ending in endings]
    section = Section(id="a", chapter="card", title="Model card", blocks=(Statements(tuple(items)),))
    pdf = pypdf.PdfReader(io.BytesIO(Pages(make_results(sections=(section,))).pdf(press, "card", b"")))
    assert sum(page.extract_text().count("Why is it so") for page in pdf.pages) == len(items)
