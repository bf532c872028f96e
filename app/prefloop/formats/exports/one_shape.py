"""Gives all rows of a TRL file one shape. They wait on disk until that shape is known."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from prefloop.formats.chat import chat_of, write_transcript
from prefloop.formats.exports.trainers import Rows
from prefloop.formats.media import kind_of
from prefloop.formats.records import PromptRecord
from prefloop.formats.saving import CHUNK, in_chunks

_COMPLETIONS = ("chosen", "rejected", "completion")


def media_column(mention: str) -> str:
    return f"{kind_of(mention)}s"


def even_lines(
    prompts: Iterable[tuple[PromptRecord, Rows]], wanted: Callable[[PromptRecord], bool]
) -> Iterator[bytes]:
    """From each prompt and its rows. Unwanted ones shape the file too, so splits write alike."""
    with tempfile.TemporaryFile() as file:
        any_chat, bare = False, bytearray()  # for each row, whether its prompt is bare text
        first_with: dict[str, tuple[int, int]] = {}  # a row's number and place, by media column
        columns: set[str] = set()
        for prompt, rows in prompts:
            is_chat = isinstance(prompt.prompt, list)
            any_chat |= is_chat
            own, is_wanted = sorted(set(map(media_column, prompt.media or ()))), wanted(prompt)
            for row in rows if own or is_wanted else ():
                columns.update(own)
                if not is_wanted:
                    break
                for column in own:
                    first_with.setdefault(column, (len(bare), file.tell()))
                bare.append(isinstance(row["prompt"], str) and not is_chat)
                file.write(to_json(row, inf_nan_mode="null") + b"\n")
        mixed = any_chat and any(bare)
        if not (mixed or columns):
            file.seek(0)
            yield from iter(partial(file.read, CHUNK), b"")
            return

        def evened(number: int, line: bytes) -> bytes:
            row = from_json(line)
            row = _as_transcript(row) if mixed and bare[number] else row
            return to_json(row | {name: row.get(name, []) for name in sorted(columns)}) + b"\n"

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
