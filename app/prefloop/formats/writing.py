"""From bundles to a file's bytes."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from pydantic_core import to_json

from prefloop.formats.bundles import Bundle
from prefloop.formats.exports import tables, trainers
from prefloop.formats.exports.examples import Examples
from prefloop.formats.exports.one_shape import even_lines, media_column
from prefloop.formats.exports.trainers import Rows, Trl
from prefloop.formats.options import ExportFormat, ExportOptions
from prefloop.formats.records import PromptRecord, flatten
from prefloop.formats.saving import in_chunks
from prefloop.formats.spreadsheet import csv_lines


@dataclass(frozen=True)
class Export:
    rows: Callable[[Examples], Rows]
    csv_columns: tuple[str, ...] = ()  # none for JSON Lines
    for_trl: bool = False


def _with_media(rows: Callable[[Examples], Rows]) -> Export:
    """A prompt's media go under `images`, `audios` and `videos`."""

    def illustrated(examples: Examples) -> Rows:
        media = defaultdict(list)
        for mention in examples.bundle.prompt.media or ():
            media[media_column(mention)].append(examples.bundle.media_url(mention))
        return (row | media for row in rows(examples))

    return Export(illustrated, for_trl=True)


def _without_media(rows: Callable[[Examples], Rows]) -> Export:
    """Prompts with media are left out, since their rows would make no sense."""
    return Export(lambda examples: iter(()) if examples.bundle.prompt.media else rows(examples))


_STANDARD, _CONVERSATIONAL = Trl(conversational=False), Trl(conversational=True)

EXPORTS: dict[ExportFormat, Export] = {
    "native": Export(tables.native),
    "trl-preference": _with_media(_STANDARD.preference),
    "trl-preference-conversational": _with_media(_CONVERSATIONAL.preference),
    "trl-unpaired": _with_media(_STANDARD.unpaired),
    "trl-unpaired-conversational": _with_media(_CONVERSATIONAL.unpaired),
    "trl-sft": _with_media(_STANDARD.supervised),
    "trl-sft-conversational": _with_media(_CONVERSATIONAL.supervised),
    "openai-dpo": _without_media(trainers.openai_dpo),
    "llamafactory-dpo": _without_media(trainers.llamafactory_dpo),
    "llamafactory-kto": _without_media(trainers.llamafactory_kto),
    "arena": Export(tables.arena),
    "votes-csv": Export(tables.votes, tables.VOTE_COLUMNS),
    "rewards": Export(tables.rewards),
    "rewards-csv": Export(tables.rewards, tables.REWARD_COLUMNS),
}


def write(bundles: Iterable[Bundle], options: ExportOptions) -> Iterator[bytes]:
    export = EXPORTS[options.format]

    def rows_of(bundle: Bundle) -> Rows:
        yield from export.rows(Examples(bundle, options))

    wanted = partial(in_split, options=options)
    if export.for_trl:
        return even_lines(((bundle.prompt, rows_of(bundle)) for bundle in bundles), wanted)
    rows = (row for bundle in bundles if wanted(bundle.prompt) for row in rows_of(bundle))
    if columns := export.csv_columns:
        return csv_lines(columns, (list(map(row.get, columns)) for row in rows))
    return in_chunks(to_json(row, inf_nan_mode="null") + b"\n" for row in rows)


def describe(options: ExportOptions) -> tuple[str, str]:
    """The file name's ending, and the media type."""
    if EXPORTS[options.format].csv_columns:
        return ".csv", "text/csv; charset=utf-8"
    return ".jsonl", "application/x-ndjson"


def in_split(record: PromptRecord, options: ExportOptions) -> bool:
    """By the prompt's text: it keeps its side as data grows, and so do its copies."""
    if options.split == "all":
        return True
    key = flatten(record.prompt).strip() or record.id
    draw = int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48
    return (draw < options.test_share) == (options.split == "test")
