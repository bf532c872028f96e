"""CSV that a spreadsheet opens without running or garbling any of it."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from prefloop.formats.saving import CHUNK

# Text that already has quote marks before a formula gets one more, so that reading can undo it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """UTF-8 with the byte-order mark that Excel needs. None is an empty cell."""
    yield codecs.BOM_UTF8
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in chain([header], rows):
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])
        if buffer.tell() >= CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def original_text(cell: str) -> str:
    """A cell of `csv_lines` without the quote mark that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
