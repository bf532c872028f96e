"""Tasks that a program asks for by name. They go before those that the planner chooses."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from prefloop.feedback.kind import Question
from prefloop.feedback.observing import GOLD
from prefloop.schemas.labelling import TaskRequest, TaskState
from prefloop.service.corpus.rows import task_key
from prefloop.service.corpus.tables import (
    of_project,
    prompts,
    published,
    responses,
    uncounted_labellers,
)
from prefloop.service.errors import InvalidError, NotFoundError
from prefloop.service.labelling.queue import FIRST
from prefloop.service.labelling.tables import REQUESTED, assignments, is_queued, tasks
from prefloop.service.projects.project import Project, lock_project
from prefloop.service.store.bulk import insert_many
from prefloop.service.store.columns import Row, join_ids
from prefloop.service.store.database import Database, batched

_TAKEN_OVER = f"""ON CONFLICT (key) DO UPDATE SET rule = excluded.rule, wanted = excluded.wanted,
    priority = excluded.priority WHERE tasks.rule != '{GOLD}' AND NOT tasks.withdrawn"""


def request(database: Database, project: Project, asked: Sequence[TaskRequest]) -> list[TaskState]:
    """Queue those that have not been asked for before, and say how each stands."""
    with database.snapshot() as connection:
        rows = _rows(connection, project, asked)
        known = _stored(connection, rows)
        new = {
            row["key"]: row
            for row in rows
            if not (task := known.get(row["key"])) or task.rule not in (REQUESTED, GOLD)
        }
        if not new:
            return _states(connection, project, rows, known)
    questions = {str(question.kind): question for question in project.settings.questions}
    for at, (one, row) in enumerate(zip(asked, rows, strict=True)):
        if row["key"] in new:
            _check(f"tasks[{at}]", one, questions.get(one.kind))
    with database.write() as connection:
        lock_project(connection, project.id)
        last = sa.select(sa.func.max(tasks.c.priority))
        behind = connection.scalar(last.where(is_queued(project.id), tasks.c.rule == REQUESTED))
        ordered = enumerate(new.values(), FIRST if behind is None else behind + 1)
        queued = [row | {"priority": priority} for priority, row in ordered]
        insert_many(connection, tasks, queued, _TAKEN_OVER)
    with database.snapshot() as connection:
        return _states(connection, project, rows, _stored(connection, rows))


def _rows(
    connection: sa.Connection, project: Project, asked: Sequence[TaskRequest]
) -> list[dict[str, Any]]:
    prompt_ids: dict[str, int] = {}
    shown: dict[tuple[int, str], int] = {}
    for batch in batched(asked, 500):
        named = prompts.c.key.in_({one.prompt_id for one in batch})
        query = sa.select(*prompts.c["key", "id"]).where(of_project(prompts, project.id), named)
        found: dict[str, int] = dict(connection.execute(query).all())
        prompt_ids |= found
        theirs = sa.select(*responses.c["prompt_id", "key", "id"]).where(
            responses.c.prompt_id.in_(found.values()),
            (responses.c.key + "").in_({key for one in batch for key in one.responses}),
            responses.c.text.is_not(None),
            published(responses),
        )
        shown |= {(prompt, key): id for prompt, key, id in connection.execute(theirs)}

    rows = []
    for at, one in enumerate(asked):
        if (prompt_id := prompt_ids.get(one.prompt_id)) is None:
            raise NotFoundError(f"tasks[{at}]: there is no prompt {one.prompt_id!r}")
        if missing := [key for key in one.responses if (prompt_id, key) not in shown]:
            raise NotFoundError(
                f"tasks[{at}]: prompt {one.prompt_id!r} has no response {missing[0]!r} to show"
            )
        ids = [shown[prompt_id, key] for key in one.responses]
        rows.append(
            {
                "key": task_key(one.kind, prompt_id, ids),
                "project_id": project.id,
                "kind": one.kind,
                "prompt_id": prompt_id,
                "responses": join_ids(ids),
                "rule": REQUESTED,
                "taken": 0,
                "wanted": one.answers,
                "withdrawn": False,
                "expected": None,
            }
        )
    return rows


def _check(place: str, asked: TaskRequest, question: Question | None) -> None:
    if question is None:
        raise InvalidError(f"{place}: this project asks no question of the kind {asked.kind!r}")
    size = len(asked.responses)
    if len(set(asked.responses)) < size:
        raise InvalidError(f"{place}: a response is judged against itself")
    if not min(question.candidates, 2) <= size <= question.candidates:
        raise InvalidError(f"{place}: a {asked.kind} shows {question.candidates}, not {size}")


def _stored(connection: sa.Connection, rows: Sequence[dict[str, Any]]) -> dict[str, Row]:
    query = sa.select(*tasks.c["key", "rule", "taken", "wanted"])
    return {
        task.key: task
        for keys in batched(row["key"] for row in rows)
        for task in connection.execute(query.where(tasks.c.key.in_(keys)))
    }


def _states(
    connection: sa.Connection,
    project: Project,
    rows: Sequence[dict[str, Any]],
    stored: dict[str, Row],
) -> list[TaskState]:
    kinds = {one.kind for one in project.settings.questions}
    query = sa.select(*assignments.c["task_key", "state"]).where(
        assignments.c.labeller_id.not_in(uncounted_labellers(project.id))
    )
    states: dict[str, list[str]] = defaultdict(list)
    for keys in batched(stored):
        for key, state in connection.execute(query.where(assignments.c.task_key.in_(keys))):
            states[key].append(state)

    def state_of(row: dict[str, Any]) -> TaskState:
        task, own = stored[row["key"]], states[row["key"]]
        queued = task.taken < task.wanted and row["kind"] in kinds
        return TaskState(
            answers=own.count("answered"), pending=queued or "open" in own, queued=queued
        )

    return list(map(state_of, rows))
