import base64
import io
import json
import random
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace

import docx
import pypdf
import pytest
from PIL import Image, PngImagePlugin
from support import run, selections

from reportgen.errors import InputError
from reportgen.record.manifest import read_results
from reportgen.render import front
from reportgen.render.formats import FILE_NAMES
from reportgen.render.html import Pages
from reportgen.render.pdf import to_pdf
from reportgen.render.theme import legible
from reportgen.results import Acceptance, CheckRecord, Headline, Section, Sentence, Summary
from reportgen.spec.report import ReportOptions


@pytest.fixture(scope="module")
def house_style(tmp_path_factory):
    folder, about = tmp_path_factory.mktemp("style"), PngImagePlugin.PngInfo()
    about.add_text("Source", "/home/designer/logo.psd")
    Image.new("RGB", (3000, 500), "orange").save(folder / "logo.png", pnginfo=about)
    settings = {"paper": "Letter", "confidentiality": "Confidential", "reference": "MRM-2041"}
    return ReportOptions(logo="logo.png", colours={"accent": "FFD400"}, **settings).stored(folder)


@pytest.fixture(scope="module")
def results(make_results, house_style):
    return make_results(report=house_style)


@pytest.fixture(scope="module")
def files(results, render):
    return render(results, "all")


def test_every_format_is_written_and_repeats_byte_for_byte(files, results, render, tmp_path, monkeypatch):
    assert set(files) == {*FILE_NAMES.values(), "results.json", "measures.csv"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    again = render(results, "all")
    assert [name for name in files if files[name] != again[name]] == []
    for name in ("dpia.docx", "tables.xlsx"):
        assert {entry.date_time[0] for entry in zipfile.ZipFile(io.BytesIO(files[name])).infolist()} == {1980}


def test_each_document_holds_only_its_own_sections(files, page_texts):
    card, dpia = (" ".join(page_texts(files[name])) for name in ("model-card.pdf", "dpia.pdf"))
    assert "To decide loans" in card and "Rates by group" in card and "Risk register" not in card
    assert "Risk register" in dpia and "The tier is high" not in dpia and "Pack section" in dpia
    for name in ("pack.html", "model-card.html", "dpia.html", "summary.html"):
        html = files[name].decode()
        assert set(re.findall(r'<a [^>]*href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))


def test_a_pack_without_a_dpia_says_so(results, render, caplog):
    assert "dpia.html" not in render(replace(results, sections=results.sections[:2]), "dpia-html")
    assert "no DPIA sections" in caplog.text


@pytest.mark.parametrize("name", ["pack", "model-card", "dpia", "summary"])
def test_the_house_style_is_on_every_page(files, page_texts, name):
    for text in page_texts(files[f"{name}.pdf"]):
        assert "Pack ab12-cd34-ef56 · MRM-2041" in text and "Confidential" in text
    first = pypdf.PdfReader(io.BytesIO(files[f"{name}.pdf"])).pages[0]
    assert (first.mediabox.width, first.mediabox.height, len(first.images)) == (612, 792, 1)
    (section,) = docx.Document(io.BytesIO(files[f"{name}.docx"])).sections
    assert section.page_height.pt == 792 and "Confidential" in section.header.paragraphs[0].text
    assert "Pack ab12-cd34-ef56 · MRM-2041" in section.footer.paragraphs[0].text
    assert b"#ffd400" in files[f"{name}.html"] and b"MRM-2041" in files[f"{name}.html"]


def test_the_logo_is_stored_small_and_without_its_metadata(house_style):
    png = base64.b64decode(house_style["logo"])
    assert Image.open(io.BytesIO(png)).size == (900, 150) and b"designer" not in png


def test_pale_colours_are_darkened_to_the_contrast_that_wcag_asks():
    # The palest grey that reaches 4.5 against white is #767676.
    assert legible("#767676") == "#767676" and legible("#777777") < "#777777"


def test_the_pdf_is_tagged_pdf_a_and_carries_its_evidence(files, results):
    pdf = pypdf.PdfReader(io.BytesIO(files["pack.pdf"]))
    assert pdf.attachments["results.json"] == [files["results.json"]]
    assert json.loads(pdf.attachments["inputs.json"][0]) == results.provenance
    assert len(pdf.root_object["/AF"]) == 2 and pdf.root_object["/MarkInfo"]["/Marked"]
    assert re.search(rb'part="3".*conformance="A"', pdf.root_object["/Metadata"].get_data())
    assert b"/Subtype /Image" in files["pack.pdf"] and b"/Interpolate" not in files["pack.pdf"]
    assert pdf.metadata.creation_date.isoformat() == results.created
    assert not pypdf.PdfReader(io.BytesIO(files["summary.pdf"])).attachments


def test_the_contents_give_the_pages_that_their_links_go_to(files, page_texts):
    pdf, texts = pypdf.PdfReader(io.BytesIO(files["pack.pdf"])), page_texts(files["pack.pdf"])
    for anchor, title in (("chapter-card", "Model card"), ("dpia-risks", "Risk register"), ("ai-act", "AI Act")):
        page = pdf.get_destination_page_number(pdf.named_destinations[anchor])
        assert title in texts[page] and re.search(rf"{title}[ .]+{page + 1}\b", texts[1])


@pytest.mark.skipif(not shutil.which("verapdf"), reason="needs veraPDF")
def test_verapdf_accepts_every_pdf(files, tmp_path):
    for name in (name for name in files if name.endswith(".pdf")):
        (tmp_path / name).write_bytes(files[name])
    command = ["verapdf", "--flavour", "3a", "--format", "text", *map(str, tmp_path.iterdir())]
    assert subprocess.run(command, capture_output=True, text=True).stdout.count("PASS") == 4


def test_print_html_stands_alone(results, page_texts, caplog):
    assert "Rates by group" in " ".join(page_texts(to_pdf(Pages(results).html("print"))))
    assert not caplog.records


def test_word_has_real_headings_repeating_heads_and_described_pictures(files):
    card, dpia = (docx.Document(io.BytesIO(files[name])) for name in ("model-card.docx", "dpia.docx"))
    assert [p.text for p in card.paragraphs if p.style.name == "Heading 1"] == ["Use", "Main figures"]
    logo, chart = (shape._inline.docPr.get("descr") for shape in card.inline_shapes)
    assert logo == "Logo" and "25.0% (Women) to 75.1% (Men)" in chart
    assert [run.text for run in card.tables[1].cell(0, 2).paragraphs[0].runs if run.bold] == ["loans"]
    rates = dpia.tables[-1]
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in rates.rows] == [True, False, False]
    assert rates.cell(1, 2).text.split() == ["■", "Fail:", "25.0%", "20.0%", "to", "30.0%"]


def test_word_keeps_the_lists_and_links_of_a_declaration(make_results, render):
    declared = "Steps:\n\n1. Read *it*\n2. See [the policy](https://example.com/p)\n    - twice\n\nDone."
    card = docx.Document(io.BytesIO(render(make_results(declared=declared), "card-docx")["model-card.docx"]))
    assert [paragraph.text.strip() for paragraph in card.tables[1].cell(0, 2).paragraphs] == [
        "Steps:",
        "1.\tRead it",
        "2.\tSee the policy (https://example.com/p)",
        "•\ttwice",
        "Done. Pack section\xa02",
    ]


@pytest.mark.parametrize("seed", range(8))
def test_the_summary_is_two_pages_however_much_there_is_to_say(make_results, house_style, press, page_texts, seed):
    rng = random.Random(seed)
    vocabulary = ["were", "approved", "WOMEN", "0.71", "a", "Asian-Pacific-Islander", "性别"]

    def words(most):
        return " ".join(rng.choices(vocabulary, k=rng.randint(most // 3, most)))

    accepted = Acceptance(worst=0.5, by="Head of risk", why=words(150), until="2030-01-01")
    headlines = [Headline("inconclusive", words(60), "fairness") for _ in range(6)]
    headlines += [Headline("fail", words(40), "fairness", accepted) for _ in range(seed * 3)]
    names = [f"check{number}" for number in range(20)]
    results = make_results(
        title=words(4 + 4 * seed),
        declarations={"owner": words(30)},
        report=house_style if seed % 2 else {},
        summary=Summary(
            sentence=words(40), headlines=tuple(headlines), not_assessed=tuple(words(45) for _ in range(seed))
        ),
        checks=tuple(CheckRecord(name=name, title=words(4), state="ran") for name in names),
        sections=tuple(Section(id=n, check=n, chapter="data", title=n, answer=(Sentence(words(70)),)) for n in names),
    )
    first, second = page_texts(Pages(results).pdf(press, "summary", b""))
    assert "does not approve the model" in first and "Check by check" in second
    left_out = re.search(r"annex lists (\d+) more accepted", first)
    assert first.count("Accepted by") + int(left_out[1] if left_out else 0) == seed * 3


def test_a_check_passes_in_the_overview_only_if_it_was_judged(make_results):
    results = make_results()
    failed, passed = results.findings
    excused = replace(failed, accepted=Acceptance(worst=0.2, by="Risk", why="Known.", until="2030-01-01"))
    cases = {
        "fail": {},
        "pass": {"findings": (passed,)},
        "pass_with_exceptions": {"findings": (excused, passed)},
        "measured": {"findings": ()},
        "not_assessed": {"findings": (), "measures": ()},
    }
    assert [next(front.overview(replace(results, **case))).status for case in cases.values()] == list(cases)


def test_the_overview_says_what_passed_and_gives_no_bare_yes(make_results):
    results = make_results()
    passed, answer = results.findings[1], (Sentence("Yes."), Sentence("Rates differ."), Sentence("More."))
    results = replace(results, sections=(replace(results.sections[1], answer=answer),))
    assert next(front.overview(replace(results, findings=(passed,)))).text == passed.message
    assert next(front.overview(replace(results, findings=()))).text == "Yes. Rates differ."


def build(folder, report):
    model, data = {"decision": "selected"}, {"favourable": 1}
    settings = {"protected": ["group"], "data": data, "out": folder / "pack", "spec": {"report": report}}
    return run("fairness", selections(a=(30, 100), b=(60, 100)), model, **settings)


def test_a_pack_is_redrawn_from_its_results_once_the_logo_is_gone(tmp_path, render):
    Image.new("RGB", (40, 20), "red").save(logo := tmp_path / "logo.jpg")
    folder = build(tmp_path, {"logo": str(logo)}).folder
    logo.unlink()
    html = render(read_results(folder), "html")["pack.html"]
    assert html == (folder / "pack.html").read_bytes() and b'class="logo"' in html
    assert str(tmp_path).encode() not in (folder / "results.json").read_bytes()


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"logo": "absent.png"}, "no file 'absent.png'"),
        ({"logo": __file__}, "Export the logo as a PNG"),
        ({"colours": {"accent": None}}, "# starts a comment"),
        ({"colours": {"accent": "red; }"}}, "six hex digits"),
        ({"paper": "a7"}, "'a4', 'letter' or 'legal'"),
        ({"reference": "x" * 61}, "at most 60"),
        ({"templates": "absent"}, "no folder 'absent'"),
    ],
)
def test_a_bad_setting_names_its_fix_and_writes_nothing(tmp_path, report, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, report)
    assert not list(tmp_path.iterdir())
