"""Tasks with a known answer. They are handed out among the others, and look the same."""

from collections.abc import Sequence

import sqlalchemy as sa

from prefloop.feedback.answers import read_answer
from prefloop.feedback.kind import OVERALL
from prefloop.feedback.observing import GOLD
from prefloop.formats.errors import explain
from prefloop.schemas.common import Page
from prefloop.schemas.projects import ProjectSettings
from prefloop.schemas.quality import GoldView, NewGold
from prefloop.service.corpus.browsing import find_prompt, find_responses, name_tasks
from prefloop.service.corpus.rows import task_key
from prefloop.service.errors import ConflictError, InvalidError, NotFoundError
from prefloop.service.labelling.queue import replan, reserve
from prefloop.service.labelling.tables import RESERVED, assignments, tasks
from prefloop.service.projects.project import Project, lock_project
from prefloop.service.store.columns import Row, join_ids
from prefloop.service.store.database import Database


def add_gold(database: Database, project: Project, new: NewGold) -> GoldView:
    question = next((q for q in project.settings.questions if q.kind == new.kind), None)
    if question is None:
        raise InvalidError(f"this project asks no question of the kind {new.kind!r}")
    if len(set(new.responses)) < len(new.responses):
        raise InvalidError("a response is judged against itself")
    try:
        findings = read_answer(question, new.answer, new.responses)
    except ValueError as error:
        raise InvalidError(explain(error)) from None
    merits = {finding.criterion: finding.verdict.merits(len(new.responses)) for finding in findings}
    if not merits or None in merits.values():
        raise InvalidError("writing has no single right answer, so it cannot be gold")

    with database.write() as connection:
        lock_project(connection, project.id)
        prompt = find_prompt(connection, project, new.prompt_id)
        shown = find_responses(connection, prompt, new.responses)
        if any(response.text is None for response in shown):
            raise InvalidError("a response without text cannot be shown")
        ids = [response.id for response in shown]
        task = {
            "key": task_key(new.kind, prompt.id, ids),
            "project_id": project.id,
            "kind": new.kind,
            "prompt_id": prompt.id,
            "responses": join_ids(ids),
            "rule": GOLD,
            "expected": merits,
            "withdrawn": False,
        }
        return _views(connection, [reserve(connection, task)])[0]


def list_gold(database: Database, project: Project) -> Page[GoldView]:
    with database.snapshot() as connection:
        rows = connection.execute(sa.select(tasks).where(_is_gold(project)).order_by(tasks.c.key))
        return Page(items=_views(connection, rows.all()), next=None)


def remove_gold(database: Database, project: Project, key: str) -> None:
    with database.write() as connection:
        lock_project(connection, project.id)
        if not connection.execute(
            tasks.delete().where(_is_gold(project), tasks.c.key == key)
        ).rowcount:
            raise NotFoundError(f"there is no gold task {key!r}")
        replan(connection, project.id)


def check_gold(connection: sa.Connection, project: Project, settings: ProjectSettings) -> None:
    """Refuse settings under which a gold task would have no right answer."""
    asked = {q.kind: getattr(q, "criteria", ()) or (OVERALL,) for q in settings.questions}
    gold = sa.select(*tasks.c["kind", "expected"]).where(_is_gold(project))
    for kind, merits in connection.execute(gold):
        if kind in asked and not merits.keys() & asked[kind]:
            raise ConflictError(
                f"the gold tasks of the {kind} have no answer for these criteria; remove them first"
            )


def _is_gold(project: Project) -> sa.ColumnElement[bool]:
    return sa.and_(tasks.c.project_id == project.id, RESERVED, ~tasks.c.withdrawn)


def _views(connection: sa.Connection, rows: Sequence[Row]) -> list[GoldView]:
    scores = {
        key: (answers, accuracy)
        for key, answers, accuracy in connection.execute(
            sa.select(
                assignments.c.task_key,
                sa.func.count(assignments.c.score),
                sa.func.avg(assignments.c.score),
            )
            .where(
                assignments.c.task_key.in_([row.key for row in rows]), assignments.c.rule == GOLD
            )
            .group_by(assignments.c.task_key)
        )
    }
    named = name_tasks(connection, [(row.kind, row.prompt_id, row.responses) for row in rows])
    views = []
    for row, task in zip(rows, named, strict=True):
        answers, accuracy = scores.get(row.key, (0, None))
        views.append(
            GoldView(
                **dict(task), id=row.key, merits=row.expected, answers=answers, accuracy=accuracy
            )
        )
    return views
