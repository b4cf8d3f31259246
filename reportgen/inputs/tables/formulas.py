"""Formulas that a script wrote and no spreadsheet program has yet worked out. A reader sees them as blank or 0."""

import html
import io
import posixpath
import re
import zipfile

_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f[ />](.*?)</(?:\w+:)?c>", re.DOTALL)
_RESULT = re.compile(rb"<(?:\w+:)?v(?: [^>]*)?>([^<]+)<")


def uncalculated(content: bytes, sheet: str) -> list[int]:
    """The numbers of the rows that have one."""
    if not content.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _in_excel(archive, sheet)
        return (
            _in_open_document(archive.read("content.xml").decode(errors="replace"), sheet)
            if "content.xml" in archive.namelist()
            else []
        )


def _tags(xml: str, name: str) -> list[dict[str, str]]:
    """The attributes of each such tag, without their namespaces."""
    return [
        {key: html.unescape(value) for key, _, value in re.findall(r"""([\w-]+)=(["'])(.*?)\2""", tag)}
        for tag in re.findall(rf"<(?:\w+:)?{name}\b(?!-)([^>]*)>", xml)
    ]


def _in_excel(archive: zipfile.ZipFile, sheet: str) -> list[int]:
    book, links = (
        archive.read(f"xl/{name}").decode(errors="replace") for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    ids = [tag.get("id") for tag in _tags(book, "sheet") if tag.get("name") == sheet]
    files = [posixpath.join("/xl", tag["Target"])[1:] for tag in _tags(links, "Relationship") if tag.get("Id") in ids]
    cells = [cell for file in files if file in archive.namelist() for cell in _FORMULA_CELL.findall(archive.read(file))]
    results = [found[1] if (found := _RESULT.search(body)) else None for _, body in cells]
    # XlsxWriter stores 0 for every formula, and asks for all to be worked out when the file is opened.
    is_stand_in = set(results) == {b"0"} and any(
        tag.get("fullCalcOnLoad") in ("1", "true") for tag in _tags(book, "calcPr")
    )
    lacking = (
        attributes
        for (attributes, _), result in zip(cells, results, strict=True)
        if is_stand_in or (result is None and b't="str"' not in attributes)  # A result may be empty text.
    )
    return sorted({int(found[1]) if (found := re.search(rb'\br="[A-Z]+(\d+)"', each)) else 1 for each in lacking})


def _in_open_document(xml: str, sheet: str) -> list[int]:
    if "formula=" not in xml:
        return []
    tables = [
        table for table in re.split(r"(?=<table:table )", xml)[1:] if _tags(table, "table")[0].get("name") == sheet
    ]
    number, found = 1, []
    for row in re.split(r"(?=<table:table-row[ >])", "".join(tables))[1:]:
        # An empty result has no type, but does have its paragraph.
        if any(
            "formula" in cell and "value-type" not in cell
            for cell in _tags("".join(re.findall(r"<[^>]*/>|<[^>]*></table:table-cell>", row)), "table-cell")
        ):
            found.append(number)
        number += int(_tags(row, "table-row")[0].get("number-rows-repeated", 1))
    return found
