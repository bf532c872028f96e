"""Storing and reading what trainers report."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from prefloop.schemas.common import Page
from prefloop.schemas.runs import RunJudgements, RunReport, RunView
from prefloop.service.errors import NotFoundError
from prefloop.service.projects.project import Project
from prefloop.service.runs.tables import runs
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database, upsert
from prefloop.service.store.paging import Window, page

_VIEWED = runs.c["key", "report", "judgements", "created_at", "updated_at"]


def report(database: Database, project: Project, key: str, said: RunReport) -> None:
    latest = {
        "report": said.model_dump_json(exclude_none=True),
        "updated_at": time.time(),
        "asks": said.asks,
    }
    with database.write() as connection:
        insert = upsert(connection, runs).values(
            project_id=project.id, key=key, created_at=latest["updated_at"], **latest
        )
        connection.execute(
            insert.on_conflict_do_update(index_elements=["project_id", "key"], set_=latest)
        )


def listing(database: Database, project: Project, window: Window) -> Page[RunView]:
    query = sa.select(*_VIEWED).where(runs.c.project_id == project.id)
    with database.read() as connection:
        return page(connection, query, runs.c.id, window, _views, newest_first=True)


def find(database: Database, project: Project, key: str) -> RunView:
    with database.read() as connection:
        return _views([_one(connection, project, key, *_VIEWED)])[0]


def set_judgements(database: Database, project: Project, key: str, used: RunJudgements) -> None:
    with database.write() as connection:
        run = _one(connection, project, key, runs.c.id)
        values = {"judgements": len(used.ids), "judgement_keys": used.ids}
        connection.execute(runs.update().where(runs.c.id == run.id).values(values))


def judgements(database: Database, project: Project, key: str) -> RunJudgements:
    with database.read() as connection:
        return RunJudgements(ids=_one(connection, project, key, runs.c.judgement_keys)[0] or [])


def remove(database: Database, project: Project, key: str) -> None:
    with database.write() as connection:
        run = _one(connection, project, key, runs.c.id)
        connection.execute(runs.delete().where(runs.c.id == run.id))


def _one(
    connection: sa.Connection, project: Project, key: str, *columns: sa.ColumnElement[object]
) -> Row:
    query = sa.select(*columns).where(runs.c.project_id == project.id, runs.c.key == key)
    row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(f"there is no run {key!r}")
    return row


def _views(rows: Sequence[Row]) -> list[RunView]:
    return [
        RunView(
            **dict(RunReport.model_validate_json(row.report, extra="ignore")),
            id=row.key,
            judgements=row.judgements,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )
        for row in rows
    ]
