"""Excel workbooks. Cells become the text that a CSV file would hold."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, time
from functools import partial
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from prefloop.formats.containers.grid import (
    HEADER_WITHIN,
    Cells,
    Header,
    likely_header,
    recognised_header,
    rows_below,
)
from prefloop.formats.containers.source import Row, Source
from prefloop.formats.errors import damaged
from prefloop.formats.limits import LARGEST_WORKBOOK, check_unpacked
from prefloop.formats.notes import Notes

_EXCELS_LAST_ROW = 1_048_576
_KIND = "Excel workbook"
# What XML cannot hold. openpyxl has half undone the escapes of any text that only looks like one.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)

Formulas = Callable[[str], Iterator[tuple[int, Any]]]
"""From a sheet's title to its numbered rows, with formulas in place of their results."""

# It warns of styles and validation rules that it drops, which say nothing about the cells.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def excel_rows(source: Source) -> Iterator[Row]:
    with source.random_access() as file:
        with damaged("zip archive"), zipfile.ZipFile(file) as archive:
            members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise ValueError("this zip archive is not an Excel workbook; unpack it first")
        # zipfile stops at a member's stated size, so these sizes can be trusted.
        check_unpacked(sum(m.file_size for m in members), source.size, LARGEST_WORKBOOK)
        with damaged(_KIND):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(workbook):
            yield from _best_sheet(source, workbook.worksheets, partial(_formulas, file))


def _best_sheet(source: Source, sheets: list[Any], formulas: Formulas) -> Iterator[Row]:
    lengths = {sheet: sheet.max_row or _EXCELS_LAST_ROW for sheet in sheets}
    tops = {s: list(islice(_grid(s, formulas, Notes()), HEADER_WITHIN)) for s in sheets}
    tables = {s: h for s, top in tops.items() if (h := recognised_header(top, source.is_header))}
    tables = tables or {s: likely_header(t) or Header(*t[0]) for s, t in tops.items() if t}
    if not tables:
        return
    sheet = max(tables, key=lambda sheet: tables[sheet].width)
    for other in tables:
        if other is not sheet:
            source.notes.add(f"sheet {other.title!r} is left out: only {sheet.title!r} is read")
    source.share_read = lambda: (source.line or 0) / lengths[sheet]
    for row in rows_below(source, tables[sheet], _grid(sheet, formulas, source.notes)):
        yield {name: cell or "" for name, cell in row.items()}


def _grid(sheet: Any, formulas: Formulas, notes: Notes) -> Iterator[Cells]:
    """A formula that no program has computed is its own text: pandas saves `=x` as one."""
    sheet.reset_dimensions()  # some programs state them wrongly
    written = formulas(sheet.title)  # read only as far as it is needed
    with damaged(_KIND):
        for line, cells in enumerate(islice(sheet.rows, _EXCELS_LAST_ROW), 1):
            values = [cell.value for cell in cells]
            if gaps := [at for at, cell in enumerate(cells) if _lacks_result(cell)]:
                row = next(row for number, row in written if number == line)
                for at in gaps:
                    if row[at] is not None:
                        values[at] = getattr(row[at], "text", row[at])
                        notes.add("a formula with no saved result is read as its text", line)
            if values.count(None) < len(values):
                yield line, [_text(value) for value in values]


def _lacks_result(cell: Any) -> bool:
    """An empty cell with a style looks the same. An empty result has the type of text."""
    return cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n"


def _formulas(file: IO[bytes], title: str) -> Iterator[tuple[int, Any]]:
    with closing(openpyxl.load_workbook(file, read_only=True)) as workbook:
        sheet: Any = workbook[title]
        sheet.reset_dimensions()
        yield from enumerate(sheet.values, 1)


def _text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
