"""Gives all rows of a TRL file one shape. They wait on disk until that shape is known."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from prefloop.formats.chat import chat_of, write_transcript
from prefloop.formats.exports.trainers import Rows
from prefloop.formats.saving import in_chunks
from prefloop.formats.spreadsheet import CHUNK

_MEDIA = ("images", "audios", "videos")
_COMPLETIONS = ("chosen", "rejected", "completion")


def even_lines(prompts: Iterable[tuple[bool, Rows]]) -> Iterator[bytes]:
    """From each prompt's rows, and whether it is a chat."""
    with tempfile.TemporaryFile() as file:
        any_chat, bare = False, bytearray()  # for each row, whether its prompt is bare text
        first_with: dict[str, tuple[int, int]] = {}  # a row's number and place, by kind of media
        for is_chat, rows in prompts:
            any_chat |= is_chat
            for row in rows:
                for kind in _MEDIA:
                    if kind in row:
                        first_with.setdefault(kind, (len(bare), file.tell()))
                bare.append(isinstance(row["prompt"], str) and not is_chat)
                file.write(to_json(row, inf_nan_mode="null") + b"\n")
        mixed = any_chat and any(bare)
        if not (mixed or first_with):
            file.seek(0)
            yield from iter(partial(file.read, CHUNK), b"")
            return

        def evened(number: int, line: bytes) -> bytes:
            row = from_json(line)
            row = _as_transcript(row) if mixed and bare[number] else row
            return to_json(row | {kind: row.get(kind, []) for kind in first_with}) + b"\n"

        # `datasets` takes its columns and their types from the top, and an empty list has none.
        leading = dict(first_with.values())
        for number, place in leading.items():
            file.seek(place)
            yield evened(number, file.readline())
        file.seek(0)
        rest = (evened(number, line) for number, line in enumerate(file) if number not in leading)
        yield from in_chunks(rest)


def _as_transcript(row: dict[str, Any]) -> dict[str, Any]:
    completions = {name: f" {row[name]}" for name in _COMPLETIONS if name in row}
    return row | {"prompt": write_transcript(chat_of(row["prompt"])), **completions}
