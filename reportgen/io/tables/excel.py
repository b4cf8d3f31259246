"""One sheet of an Excel or OpenDocument workbook."""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from reportgen.errors import listing, suggest
from reportgen.io.tables import layout
from reportgen.io.tables.base import RawTable, Step, check_width, name_key, refusal
from reportgen.io.tables.frames import cell_text, text_column
from reportgen.io.tables.sources import check_expansion
from reportgen.spec import TableOptions
from reportgen.text.words import count

_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f[ />](.*?)</(?:\w+:)?c>", re.DOTALL)
_RESULT = re.compile(rb"<(?:\w+:)?v(?: [^>]*)?>([^<]+)<")


def read_excel(content: bytes, options: TableOptions, expected: Collection[str]) -> RawTable:
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_expansion(len(content), sum(entry.file_size for entry in archive.infolist()))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name = _choose_sheet(workbook, options.sheet, expected)
        stored_rows, filled_down = _rows(workbook, name)
        _check_formulas(uncalculated(content, name), stored_rows, options)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise refusal(f"it is not a readable workbook ({error}). If it is text, set `format: csv`.", "format") from None

    steps = [Step(f"Read the sheet {name!r}")] if len(workbook.sheet_names) > 1 else []
    if filled_down:
        steps.append(Step("Gave the value of each merged cell to all the rows that it spans"))
    rows = [[_whole(cell) for cell in row] for row in stored_rows[options.skip_rows :]]
    if options.skip_rows:
        steps.append(Step("Skipped the first rows, as the spec asks", options.skip_rows))
    if options.comment:
        records = [row for row in rows if not cell_text(row[0]).startswith(options.comment)]
        steps.append(Step(f"Skipped rows that start with {options.comment!r}", len(rows) - len(records)))
        rows = records
    heading = layout.find_heading(_sample(rows), options, expected)
    if len(heading.names) > len(rows[0]):
        raise refusal(f"`columns` has {len(heading.names)} names, but the sheet has {len(rows[0])}.", "columns")
    columns = [text_column([row[at] for row in rows[heading.rows :]], options) for at in range(len(rows[0]))]
    cells = pa.table({str(position): column for position, (column, _) in enumerate(columns)})
    frame, kept, removals = layout.tidy([cells], heading.names, options)
    # Tidying may drop empty margins, which moves the columns.
    stored = frozenset(position for position, at in enumerate(kept) if columns[at][1])
    return RawTable(frame, (*steps, *heading.steps, *removals), is_text=True, stored_numbers=stored)


def _check_formulas(numbers: Sequence[int], rows: Sequence[Sequence[object]], options: TableOptions) -> None:
    """`numbers` are of the rows that have a formula with no result. A skipped row or a total may have one."""
    if not numbers:
        return
    used = sorted({*numbers, *(at for at, row in enumerate(rows, 1) if any(cell != "" for cell in row))})
    has_totals = options.skip_footer is None and any(map(layout.is_totals, _sample(rows[used[-1] - 1 : used[-1]])))
    footer = used[len(used) - (options.skip_footer or has_totals) :]
    if records := [number for number in numbers if number > (options.skip_rows or 0) and number not in footer]:
        raise refusal(
            f"it has formulas with no stored result in {count(len(records), 'row')}, from row {records[0]:,}. Open the "
            "workbook in a spreadsheet program and save it again, or write the values themselves."
        )


def _rows(workbook: CalamineWorkbook, name: str) -> tuple[list[list[Any]], bool]:
    """The cells, and whether any spans several rows. Only its top row stores the value; the rest would be blank."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    check_width(sheet.width)
    rows, filled_down = sheet.to_python(skip_empty_area=False), False
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row) and any(cell != "" for cell in row):
                row[left], filled_down = rows[top][left], True
    return rows, filled_down


def _whole(cell: object) -> object:
    """Excel stores every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63 else cell


def _sample(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows[: layout.SAMPLE_ROWS]]


def _choose_sheet(workbook: CalamineWorkbook, named: str | None, expected: Collection[str]) -> str:
    """The sheet named, or else the only one with content, or else the only one with any expected column."""
    if named is not None:
        matches = [name for name in workbook.sheet_names if name.strip().casefold() == named.strip().casefold()]
        if not matches:
            raise refusal(f"it has no sheet {named!r}. {suggest(named, workbook.sheet_names)}", "sheet")
        return named if named in matches else matches[0]
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(visible) == 1:
        return visible[0]
    tops = {
        name: _sample(workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=20)) for name in visible
    }
    used = [name for name in visible if tops[name]]
    wanted = {name_key(name) for name in expected}
    fitting = [name for name in used if any(name_key(cell) in wanted for row in tops[name] for cell in row)]
    if len(fitting or used) != 1:
        raise refusal(f"its sheets with content are {listing(used)}. Name one with `sheet`.", "sheet")
    return (fitting or used)[0]


def uncalculated(content: bytes, sheet: str) -> list[int]:
    """The numbers of the rows that have one."""
    if not content.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _in_excel(archive, sheet)
        if "content.xml" in archive.namelist():
            return _in_open_document(archive.read("content.xml").decode(errors="replace"), sheet)
        return []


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
