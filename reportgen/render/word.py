"""A document as a Word file, for those who edit and comment there."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt, RGBColor

from reportgen.render import cells, front
from reportgen.render.html import Pages
from reportgen.render.outline import CAVEAT, LEGEND, masthead
from reportgen.render.png import png
from reportgen.render.text import Paragraph, paragraphs, printable, shortened, with_keys
from reportgen.render.theme import BOTTOM, INK, MARKS, MUTED, PAPERS, RULE, SIDE, TOP, Look
from reportgen.results import Block, Chart, Heading, Section, Sentence, Statements, Table

_LOGO_HEIGHT, _STATUS_WIDTH, _TEXT_SIZE = 32.0, 76.0, 9.0
# Word lets a row break only if told, and one that is longer than this may not fit on a page.
_LONG_ROW = 700

# A typeface that Word has everywhere, since an edited file cannot rely on an embedded one.
_FONT = "Calibri"
TABLE_STYLE = "Pack Table"


def word_file(pages: Pages, name: str) -> bytes:
    writer = _WordWriter(pages, name)
    writer.masthead()
    if name in ("pack", "summary"):
        writer.first_page()
    else:
        writer.verdict(" is the full pack’s verdict. ")
        writer.paragraph(f"{LEGEND} {CAVEAT}", "Note")
    if name == "summary":
        writer.second_page()
    writer.body()
    return saved(writer.document)


class _WordWriter:
    def __init__(self, pages: Pages, name: str) -> None:
        self.pages, self.results, self.look, self.outline = pages, pages.results, pages.look, pages.outline(name)
        title = printable(f"{self.results.title} {self.results.release}: {self.outline.title}")
        self.document = blank_document(self.look, title, datetime.fromisoformat(self.results.created))
        self.width = self.look.text_area[0]
        # The library searches every style each time that one is set by name.
        self.style_ids = {style.name: style.style_id for style in self.document.styles}

    def styled(self, paragraph: Any, style: str) -> Any:
        paragraph._p.style = self.style_ids[style]
        return paragraph

    def paragraph(self, text: str = "", style: str = "Normal") -> Any:
        paragraph = self.styled(self.document.add_paragraph(), style)
        _write(paragraph, text)
        return paragraph

    def heading(self, text: str, level: int) -> Any:
        return self.styled(self.document.add_paragraph(printable(text)), f"Heading {level}")

    def picture(self, png: bytes, alt: str, title: str = "", **size: Any) -> Any:
        """Its title is in the same paragraph, or LibreOffice may leave the title behind at the foot of a page."""
        paragraph = self.paragraph(title, "Caption" if title else "Normal")
        paragraph.paragraph_format.keep_together, paragraph.paragraph_format.keep_with_next = True, False
        if title:
            paragraph.add_run().add_break()
        inline = paragraph.add_run().add_picture(io.BytesIO(png), **size)._inline
        inline.docPr.set("descr", printable(alt))
        # LibreOffice indents a picture that states no margins.
        inline.attrib.update(dict.fromkeys(("distL", "distR", "distT", "distB"), "0"))
        return paragraph

    def grid(self, shares: Sequence[float], head: Sequence[str], is_long: Sequence[bool]) -> Iterator[Sequence[Any]]:
        """A table's rows of cells, the head first if it has one. `is_long` has an item for each other row."""
        table = self.document.add_table(0, len(shares), TABLE_STYLE)
        table.autofit = False
        for column, share in zip(table.columns, shares, strict=True):
            column.width = Pt(self.width * share / sum(shares))
        for index, may_break in enumerate([False] * bool(head) + list(is_long)):
            row, is_head = table.add_row(), bool(head) and index == 0
            flags = ["cantSplit"] * (not may_break) + ["tblHeader"] * is_head
            row._tr.get_or_add_trPr().extend(map(element, flags))
            own = row.cells
            for number, cell in enumerate(own):
                paragraph = self.styled(cell.paragraphs[0], "Cell Heading" if is_head else "Cell")
                _write(paragraph, head[number] if is_head else "")
            yield own

    def masthead(self) -> None:
        if self.look.logo:
            paragraph = self.picture(self.look.logo, "Logo", height=Pt(_LOGO_HEIGHT))
            logo = self.document.inline_shapes[0]
            shrink = min(1.0, 0.6 * Pt(self.width) / logo.width)
            logo.width, logo.height = int(logo.width * shrink), int(logo.height * shrink)
            paragraph.paragraph_format.space_after = Pt(10)
        self.paragraph(self.outline.title, "Subtitle")
        self.paragraph(shortened(self.results.title, front.MOST_TITLE), "Title")
        facts = masthead(self.results)
        _, row = self.grid((20, 14, 44, 22), list(facts), [False])
        for cell, text in zip(row, facts.values(), strict=True):
            _write(cell.paragraphs[0], text) if text else _mark(cell.paragraphs[0], "missing")

    def verdict(self, joint: str, size: float = 10) -> None:
        paragraph = self.paragraph()
        paragraph.paragraph_format.space_before = Pt(12)
        _mark(paragraph, self.results.verdict).font.size = Pt(size)
        _write(paragraph, joint + self.results.summary.sentence)

    def first_page(self) -> None:
        page = front.first_page(self.results, self.look)
        self.verdict(": ", 16)
        if page.lines or page.note:
            self.heading("What matters most", 1)
            self.lines(page.lines, page.note, page.scale)
        if page.gaps:
            self.heading("Not assessed", 1)
        for gap in page.gaps:
            _resize(self.paragraph(gap, "List Bullet"), page.scale)
        self.paragraph(CAVEAT, "Note")

    def second_page(self) -> None:
        self.heading("The model, as declared", 1).paragraph_format.page_break_before = True
        for name, text in front.about(self.results).items():
            self.labelled(f"{name}.", text)
        page = front.second_page(self.results, self.look)
        if page.lines:
            self.heading("Check by check", 1)
            self.lines(page.lines, page.note, page.scale)

    def body(self) -> None:
        for chapter in self.outline.chapters:
            heading = self.heading(f"{chapter.number} {chapter.title}", 1)
            heading.paragraph_format.page_break_before = chapter.number in ("1", "A")
            for section in chapter.sections:
                if is_headed := chapter.has_headings:
                    self.heading(f"{self.outline.numbers[section.id]} {section.title}", 2)
                self.section(section, 2 + is_headed)
        for section in self.outline.sections:
            if is_headed := section.title != self.outline.title:
                self.heading(section.title, 1)
            self.section(section, 1 + is_headed)

    def labelled(self, label: str, text: str) -> None:
        paragraph = self.paragraph()
        paragraph.add_run(f"{label} ").bold = True
        _write(paragraph, text)

    def section(self, section: Section, level: int) -> None:
        if section.question:
            self.paragraph(section.question, "Question")
        if section.answer:
            self.paragraph(" ".join(sentence.text for sentence in section.answer))
        if section.findings:
            self.lines([front.line_of(headline) for headline in section.findings], is_linked=False)
        for block in section.blocks:
            self.block(block, level)
        if detail := self.outline.further_detail(section):
            self.paragraph(f"Further detail: {detail.text}, in the annex.", "Note")
        for label, text in (("What this cannot show.", section.cannot_show), ("What to do next.", section.next_step)):
            if text:
                self.labelled(label, text)

    def block(self, block: Block, level: int) -> None:
        match block:
            case Sentence():
                self.paragraph(block.text)
            case Heading():
                self.heading(block.text, level)
            case Statements():
                self.statements(block, level)
            case Table():
                self.table(block)
            case Chart():
                for index, canvas in enumerate(self.pages.canvases(block)):
                    title = block.title + " (continued)" * (index > 0)
                    self.picture(png(canvas), cells.alt_text(block), title, width=Pt(self.width))
                self.note(block.caption)

    def note(self, text: str) -> None:
        """Even an empty one is needed, since Word joins two tables that touch."""
        self.paragraph(text, "Note" if text else "Table Gap")

    def see(self, paragraph: Any, target: str | None) -> None:
        if pointer := self.outline.pointer(target):
            paragraph.add_run(f" {printable(pointer.text)}").font.color.rgb = rgb(MUTED)

    def lines(self, lines: Sequence[front.Line], note: str = "", scale: float = 1, *, is_linked: bool = True) -> None:
        rows = self.grid((_STATUS_WIDTH, self.width - _STATUS_WIDTH), (), [len(x.aside) > _LONG_ROW for x in lines])
        for line, (status, words) in zip(lines, rows, strict=False):
            _mark(status.paragraphs[0], line.status)
            paragraph = words.paragraphs[0]
            if line.title:
                paragraph.add_run(f"{line.title} ").bold = True
            _write(paragraph, line.text)
            self.see(paragraph, line.section if is_linked else None)
            if line.aside:
                _write(self.styled(words.add_paragraph(), "Cell"), line.aside)
            for each in (*status.paragraphs, *words.paragraphs):
                _resize(each, scale)
        self.note(note)

    def statements(self, block: Statements, level: int) -> None:
        if block.title:
            self.heading(block.title, level)
        head = ("Item", "Basis", "Statement") if len(block.items) > 4 else ()
        rows = list(self.grid((24, 15, 61), head, [len(item.text) > _LONG_ROW for item in block.items]))
        for item, (label, basis, words) in zip(block.items, rows[bool(head) :], strict=True):
            label.paragraphs[0].add_run(printable(item.label)).bold = True
            _mark(basis.paragraphs[0], item.basis)
            for index, part in enumerate(paragraphs(cells.statement_markup(item))):
                _write_runs(self.styled(words.add_paragraph(), "Cell") if index else words.paragraphs[0], part)
            _write(words.paragraphs[-1], f" Add `{item.spec_key}`." if item.spec_key else "")
            self.see(words.paragraphs[-1], item.evidence)
        for before, item in zip(rows[bool(head) :], block.items[1:], strict=False):
            if not item.label or cells.is_short(block):
                before[0].paragraphs[0].paragraph_format.keep_with_next = True
        self.note("")

    def table(self, table: Table) -> None:
        if table.title:
            self.paragraph(table.title, "Caption")
        columns = cells.columns(table)
        is_long = [any(isinstance(c, str) and len(c) > _LONG_ROW / 2 for c in row) for row in table.rows]
        grid = list(self.grid([column.share for column in columns], table.columns, is_long))
        for row, places in zip(table.rows, grid[1:], strict=True):
            for content, place in zip(row, places, strict=True):
                cell, paragraph = cells.cell(content, self.results), place.paragraphs[0]
                _mark(paragraph, cell.status, cell.shown) if cell.status else _write(paragraph, cell.text)
                if cell.interval:
                    font = paragraph.add_run(f"\n{cell.interval}").font
                    font.size, font.color.rgb = Pt(7.5), rgb(MUTED)
                if table.is_form:
                    paragraph.paragraph_format.space_before = Pt(16)
        for places in grid:
            for column, place in zip(columns, places, strict=True):
                if column.is_numeric:
                    place.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
                elif column.follows_numbers:
                    place.paragraphs[0].paragraph_format.left_indent = Pt(8)
                if places is not grid[-1] and cells.is_short(table):
                    place.paragraphs[0].paragraph_format.keep_with_next = True
        self.note(cells.table_note(table, self.results))


def _write(paragraph: Any, text: str) -> None:
    for part in paragraphs(with_keys(text)) if text else ():
        _write_runs(paragraph, part)


def _write_runs(paragraph: Any, part: Paragraph) -> None:
    if part.depth:
        paragraph.paragraph_format.left_indent = Pt(14 * part.depth)
    if part.marker:
        paragraph.paragraph_format.first_line_indent = Pt(-14)
        paragraph.add_run(f"{part.marker}\t")
    for each in part.runs:
        run = paragraph.add_run(each.text + (f" ({each.link})" if each.link not in (None, each.text) else ""))
        if each.tags & {"strong", "em", "code"}:
            run.bold, run.italic = "strong" in each.tags or None, bool(each.tags & {"em", "code"}) or None


def _mark(paragraph: Any, status: str, text: str = "") -> Any:
    run = paragraph.add_run(text or str(MARKS[status]))
    run.bold, run.font.color.rgb = True, rgb(MARKS[status].colour)
    return run


def _resize(paragraph: Any, scale: float) -> None:
    for run in paragraph.runs if scale < 1 else ():
        run.font.size = Pt(int(2 * _TEXT_SIZE * scale) / 2)


def element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def rgb(colour: str) -> RGBColor:
    return RGBColor.from_string(colour.removeprefix("#").upper())


def blank_document(look: Look, title: str, created: datetime) -> Any:
    document: Any = docx.Document()
    about = document.core_properties
    about.title, about.author, about.last_modified_by, about.comments = title[:250], "reportgen", "reportgen", ""
    about.created = about.modified = created
    for language in document.styles.element.xpath("//w:lang"):
        language.set(qn("w:val"), "en-GB")
    # The library's template asks for Word 2010, which would open the file in compatibility mode.
    for mode in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")
    for key, relation in list(document.part.package.rels.items()):
        if relation.reltype.endswith("/thumbnail"):
            del document.part.package.rels[key]
    _add_styles(document, look)
    _set_page(document, look)
    return document


def _add_styles(document: Any, look: Look) -> None:
    # Size, colour, bold, space before and after, and whether it stays with what follows.
    styles = {
        "Normal": (10, look.text, False, 0, 6, False),
        "Title": (25, look.heading, True, 0, 10, True),
        "Subtitle": (11, MUTED, True, 0, 2, True),
        "Heading 1": (15, look.heading, True, 18, 5, True),
        "Heading 2": (12, look.heading, True, 13, 4, True),
        "Heading 3": (10.5, look.text, True, 10, 3, True),
        "Caption": (10, look.text, True, 10, 3, True),
        "Question": (10.5, MUTED, False, 0, 3, True),
        "Note": (8.5, MUTED, False, 4, 8, False),
        "Cell": (9, look.text, False, 2, 2, False),
        "Cell Heading": (8.5, MUTED, True, 2, 2, True),
        "Table Gap": (3, look.text, False, 0, 2, False),
        "Header": (8, MUTED, False, 0, 0, False),
        "Footer": (8, MUTED, False, 0, 0, False),
    }
    for name, (size, colour, is_bold, before, after, is_held) in styles.items():
        known = document.styles
        style = known[name] if name in known else known.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        # The template's theme fonts, rules and tabs would win over what is set here.
        for stock in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:tabs | w:pPr/w:contextualSpacing"):
            stock.getparent().remove(stock)
        style.font.name, style.font.size, style.font.bold = _FONT, Pt(size), is_bold
        style.font.color.rgb, style.font.italic = rgb(colour), name == "Question"
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing, spacing.keep_with_next = 1.0, is_held
    line = 'w:val="single" w:space="0"'
    document.styles.element.append(
        parse_xml(
            f'<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="PackTable">'
            f'<w:name w:val="{TABLE_STYLE}"/><w:basedOn w:val="TableNormal"/><w:tblPr><w:tblBorders>'
            f'<w:top {line} w:sz="6" w:color="{rgb(look.accent)}"/><w:bottom {line} w:sz="4" w:color="{rgb(RULE)}"/>'
            f'<w:insideH {line} w:sz="4" w:color="{rgb(RULE)}"/></w:tblBorders>'
            '<w:tblCellMar><w:left w:w="0" w:type="dxa"/><w:right w:w="100" w:type="dxa"/></w:tblCellMar>'
            "</w:tblPr></w:style>"
        )
    )


def _set_page(document: Any, look: Look) -> None:
    (section,) = document.sections
    section.page_width, section.page_height = map(Pt, PAPERS[look.paper])
    section.left_margin = section.right_margin = Pt(SIDE)
    section.top_margin, section.bottom_margin = Pt(TOP), Pt(BOTTOM)
    section.header_distance = section.footer_distance = Pt(30)
    header, footer = section.header.paragraphs[0], section.footer.paragraphs[0]
    for paragraph, text in ((header, look.running_head), (footer, look.footer)):
        paragraph.paragraph_format.tab_stops.add_tab_stop(Pt(look.text_area[0]), WD_TAB_ALIGNMENT.RIGHT)
        paragraph.add_run(f"{text}\t")
    mark = header.add_run(look.confidentiality)
    mark.bold, mark.font.color.rgb = True, rgb(INK)
    for words, field in (("Page ", "PAGE"), (" of ", "NUMPAGES")):
        footer.add_run(words)
        number = footer.add_run("1")._r
        number.addprevious(holder := element("fldSimple", instr=field))
        holder.append(number)


def saved(document: Any) -> bytes:
    """Zipped again without the time of day, so that the same pack gives the same bytes."""
    document.save(first := io.BytesIO())
    with zipfile.ZipFile(first) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()
