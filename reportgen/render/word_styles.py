"""An empty Word document in the pack's style, and the bytes of a finished one."""

import io
import zipfile
from datetime import datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt, RGBColor

from reportgen.render.look import BOTTOM, PAPERS, SIDE, TOP, Look
from reportgen.render.theme import INK, MUTED, RULE

# A typeface that Word has everywhere, since an edited file cannot rely on an embedded one.
_FONT = "Calibri"
TABLE_STYLE = "Pack Table"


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
