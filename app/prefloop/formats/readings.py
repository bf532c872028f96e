"""Timed readings of a face or of gestures, such as OpenFace writes: a row for each instant."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from prefloop.formats.containers.recognising import open_rows
from prefloop.formats.containers.source import Row, open_source
from prefloop.formats.errors import FileError, explain
from prefloop.formats.spelling import as_number, find_truth, is_blank, is_missing, squash

MOST_CHANNELS = 64
_TIME = ("timestamp", "time", "seconds")
_NO_CHANNEL = (*_TIME, "clip", "frame", "faceid", "confidence", "success", "")
_OPENFACE = re.compile(r"au\d+r|poser[xyz]")
"""Of its hundreds of columns: each action unit's intensity, and the turn of the head."""


@dataclass(frozen=True)
class Instant:
    line: int | None
    seconds: float
    clip: str | None
    channels: dict[str, float]


def read_instants(file: Path, encoding: str = "utf-8") -> Iterator[Instant]:
    """Rows in which no face was found are left out."""
    source = None
    try:
        with open_source(file, encoding, _is_header) as source:
            for row in open_rows(source, as_text=False)[1]:
                if instant := _instant(row, source.line):
                    yield instant
    except ValueError as error:
        raise FileError(str(file), source.line if source else None, explain(error)) from None


def _is_header(names: Sequence[str]) -> bool:
    return len(names) > 1 and any(squash(name) in _TIME for name in names)


def _instant(row: Row, line: int | None) -> Instant | None:
    cells = {squash(name): value for name, value in row.items()}
    time = next((name for name in _TIME if name in cells), None)
    if time is None:
        raise ValueError("there is no column of seconds, named timestamp, time or seconds")
    if "success" in cells and find_truth(cells["success"]) is False:
        return None
    names = [name for name in cells if _OPENFACE.fullmatch(name)]
    names = names or [name for name in cells if name not in _NO_CHANNEL]
    if not 0 < len(names) <= MOST_CHANNELS:
        raise ValueError(f"it has {len(names)} columns of readings, and needs 1 to {MOST_CHANNELS}")

    def number(name: str) -> float:
        try:
            return float(as_number(cells[name]))
        except ValueError as error:
            raise ValueError(f"in column {name}, {error}") from None

    clip = None if is_blank(cells.get("clip")) else str(cells["clip"]).strip()
    return Instant(
        line, number(time), clip, {n: number(n) for n in names if not is_missing(cells[n])}
    )
