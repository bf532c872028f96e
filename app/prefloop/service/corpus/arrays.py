"""A project's rows as the arrays that learning takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from prefloop.feedback.kind import Occasions
from prefloop.feedback.observing import GOLD, Group
from prefloop.feedback.registry import load_verdict
from prefloop.learning.arrays import Ints
from prefloop.learning.corpus import Corpus
from prefloop.service.accounts.tables import labellers
from prefloop.service.corpus.tables import (
    counted,
    judgements,
    of_project,
    prompts,
    responses,
    scores,
)


@dataclass(frozen=True)
class Numbering:
    """Learning numbers things by their position in these ascending ids."""

    prompt_ids: Ints
    response_ids: Ints


def positions(ids: Ints, wanted: Ints) -> Ints:
    """Where each wanted id stands in the ascending `ids`, or -1."""
    if not len(ids):
        return np.full(np.shape(wanted), -1)
    at = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return np.where(ids[at] == wanted, at, -1)


def load_corpus(connection: sa.Connection, project_id: int) -> tuple[Corpus, Numbering]:
    def columns(table: sa.Table, *names: str) -> list[Any]:
        query = sa.select(*table.c[names]).where(of_project(table, project_id)).order_by(table.c.id)
        return list(zip(*connection.execute(query), strict=True)) or [()] * len(names)

    prompt_ids, keys, prompt_texts = columns(prompts, "id", "key", "text")
    ids, prompt, texts, sources, reference, media = columns(
        responses, "id", "prompt_id", "text", "source", "reference", "media"
    )
    newest_scores = dict(zip(*columns(scores, "response_id", "named"), strict=True))
    numbering = Numbering(np.array(prompt_ids, dtype=np.int64), np.array(ids, dtype=np.int64))
    corpus = Corpus(
        prompt_ids=keys,
        prompt_texts=prompt_texts,
        prompt=positions(numbering.prompt_ids, np.array(prompt, dtype=np.int64)),
        texts=texts,
        sources=sources,
        scores=[newest_scores.get(response_id) for response_id in ids],
        reference=np.array(reference, dtype=np.float64),
        media={number: names for number, names in enumerate(media) if names},
    )
    return corpus, numbering


def load_labeller_ids(connection: sa.Connection, project_id: int) -> Ints:
    query = sa.select(labellers.c.id).where(labellers.c.project_id == project_id)
    return np.sort(np.fromiter(connection.scalars(query), dtype=np.int64))


def load_groups(
    connection: sa.Connection, project_id: int, numbering: Numbering, labeller_ids: Ints
) -> list[tuple[Group, float | None]]:
    """The judgements that count. A group's are all timed, with these total seconds, or none is."""
    labeller = sa.cast(sa.func.coalesce(judgements.c.labeller_id, 0), sa.Text)
    alike = (
        *judgements.c["kind", "verdict", "criterion", "sides_known"],
        judgements.c.rule.is_not_distinct_from(sa.literal_column(f"'{GOLD}'")),
        judgements.c.seconds.is_(None),
    )
    query = sa.select(*alike, sa.func.sum(judgements.c.seconds)).where(counted(project_id))
    groups = []
    for row, ids in id_tables(connection, query.group_by(*alike), judgements.c.responses, labeller):
        kind, verdict, criterion, sides_known, gold, _, seconds = row
        occasions = Occasions(
            positions(numbering.response_ids, ids[:, 1:]),
            positions(labeller_ids, ids[:, 0]),
            sides_known,
        )
        group = Group(criterion, load_verdict(kind, verdict), occasions, bool(gold))
        groups.append((group, seconds))
    return groups


def id_tables(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    joined_ids: sa.ColumnElement[str],
    first: sa.ColumnElement[str] | None = None,
) -> Iterator[tuple[tuple[Any, ...], Ints]]:
    """Each row of a grouped query, with a table [members, ids] of a column of joined ids.

    The database joins each group into one text, which is many times faster than fetching rows.
    """
    comma, nothing = sa.literal_column("','", sa.Text), sa.literal_column("''", sa.Text)
    commas = sa.func.length(joined_ids) - sa.func.length(
        sa.func.replace(joined_ids, comma, nothing)
    )
    member = joined_ids if first is None else first + comma + joined_ids
    query = query.add_columns(sa.func.count(), sa.func.aggregate_strings(member, ","))
    for *row, members, text in connection.execute(query.group_by(commas)):
        yield tuple(row), np.fromstring(text, dtype=np.int64, sep=",").reshape(members, -1)
