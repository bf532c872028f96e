"""Looking through a project's prompts and judgements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from prefloop.formats.records import JudgementRecord, PromptRecord
from prefloop.schemas.common import Page
from prefloop.schemas.quality import TaskView
from prefloop.service.accounts.tables import labellers
from prefloop.service.corpus.rows import (
    JUDGEMENTS,
    judgement_records,
    prompt_records,
    response_keys,
)
from prefloop.service.corpus.tables import (
    current,
    judgements,
    of_project,
    prompts,
    published,
    responses,
)
from prefloop.service.errors import NotFoundError
from prefloop.service.projects.project import Project
from prefloop.service.store.columns import Row, split_ids
from prefloop.service.store.database import Database
from prefloop.service.store.paging import Window, page


def find_prompt(connection: sa.Connection, project: Project, key: str) -> Row:
    query = sa.select(prompts).where(of_project(prompts, project.id), prompts.c.key == key)
    row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(f"there is no prompt {key!r}")
    return row


def find_responses(connection: sa.Connection, prompt: Row, keys: Sequence[str]) -> list[Row]:
    query = sa.select(responses).where(
        responses.c.prompt_id == prompt.id, responses.c.key.in_(keys)
    )
    found = {row.key: row for row in connection.execute(query)}
    for key in keys:
        if key not in found:
            raise NotFoundError(f"prompt {prompt.key!r} has no response {key!r}")
    return [found[key] for key in keys]


def name_tasks(connection: sa.Connection, tasks: Sequence[tuple[str, int, str]]) -> list[TaskView]:
    """From a kind, a prompt's id and joined ids of responses to the ids that users gave them."""
    wanted = prompts.c.id.in_({prompt_id for _, prompt_id, _ in tasks})
    prompt_keys = dict(
        connection.execute(sa.select(prompts.c.id, prompts.c.key).where(wanted)).all()
    )
    keys = response_keys(connection, {one for _, _, ids in tasks for one in split_ids(ids)})
    return [
        TaskView(
            kind=kind,
            prompt_id=prompt_keys[prompt_id],
            responses=[keys[one] for one in split_ids(ids)],
        )
        for kind, prompt_id, ids in tasks
    ]


def texts_of(
    database: Database, project: Project, named: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], tuple[str, str | None]]:
    """The prompt's last turn and the response's text, by their ids."""
    query = (
        sa.select(*prompts.c["key", "text", "messages"], *responses.c["key", "text"])
        .join(responses)
        .where(
            of_project(prompts, project.id),
            prompts.c.key.in_({prompt for prompt, _ in named}),
            responses.c.key.in_({response for _, response in named}),
        )
    )
    with database.read() as connection:
        return {(row[0], row[3]): (_last_turn(row), row[4]) for row in connection.execute(query)}


def get_prompt(
    database: Database, project: Project, key: str, only: Sequence[str] | None = None
) -> PromptRecord:
    """`only` names the responses that are wanted."""
    chosen = [] if only is None else [responses.c.key.in_(only)]
    with database.snapshot() as connection:
        return prompt_records(connection, [find_prompt(connection, project, key)], *chosen)[0][0]


def response_ids(database: Database, project: Project, prompt_key: str) -> Sequence[str]:
    """Of one prompt, oldest first."""
    with database.snapshot() as connection:
        theirs = responses.c.prompt_id == find_prompt(connection, project, prompt_key).id
        query = sa.select(responses.c.key).where(theirs, published(responses))
        return connection.scalars(query.order_by(responses.c.id)).all()


def list_prompts(
    database: Database, project: Project, window: Window, search: str | None = None
) -> Page[PromptRecord]:
    with database.snapshot() as connection:
        return page(
            connection,
            _found(project, search),
            prompts.c.id,
            window,
            lambda rows: [record for record, _ in prompt_records(connection, rows)],
        )


@dataclass(frozen=True)
class PromptSummary:
    id: str
    last_turn: str
    responses: int


def summarise_prompts(
    database: Database, project: Project, window: Window, search: str
) -> Page[PromptSummary]:
    """Without their responses, of which one prompt may have thousands."""
    count = sa.select(sa.func.count()).where(
        responses.c.prompt_id == prompts.c.id, published(responses)
    )
    query = _found(project, search).add_columns(count.scalar_subquery().label("responses"))
    with database.read() as connection:
        return page(
            connection,
            query,
            prompts.c.id,
            window,
            lambda rows: [PromptSummary(row.key, _last_turn(row), row.responses) for row in rows],
        )


def _last_turn(prompt: Row) -> str:
    return str(prompt.messages[-1]["content"] if prompt.messages else prompt.text)


def _found(project: Project, search: str | None) -> sa.Select[*tuple[Any, ...]]:
    """`search` looks in ids, prompts and responses, in any letter case."""
    query = sa.select(prompts).where(of_project(prompts, project.id))
    if not search:
        return query
    in_response = sa.exists().where(
        responses.c.prompt_id == prompts.c.id, responses.c.text.icontains(search, autoescape=True)
    )
    return query.where(
        prompts.c.key.icontains(search, autoescape=True)
        | prompts.c.text.icontains(search, autoescape=True)
        | in_response
    )


@dataclass(frozen=True)
class JudgementFilter:
    prompt_id: str | None = None
    labeller: str | None = None
    kind: str | None = None
    search: str | None = None  # in comments
    history: bool = False


def list_judgements(
    database: Database, project: Project, window: Window, which: JudgementFilter
) -> Page[JudgementRecord]:
    """Newest first."""
    query = JUDGEMENTS.where(
        of_project(judgements, project.id) if which.history else current(project.id)
    )
    if which.labeller:
        query = query.where(labellers.c.name == which.labeller)
    if which.kind:
        query = query.where(judgements.c.kind == which.kind)
    if which.search:
        query = query.where(judgements.c.comment.icontains(which.search, autoescape=True))
    with database.snapshot() as connection:
        key: sa.ColumnElement[int] = judgements.c.id
        if which.prompt_id:
            prompt = find_prompt(connection, project, which.prompt_id)
            # An expression keeps the planner from walking the whole project in the order of ids.
            query, key = query.where(judgements.c.prompt_id == prompt.id), key + 0
        return page(
            connection,
            query,
            key,
            window,
            lambda rows: judgement_records(connection, rows),
            newest_first=True,
        )
