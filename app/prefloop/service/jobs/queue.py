"""Asking for a job, and following it."""

import secrets
import time
from typing import Any

import sqlalchemy as sa

from prefloop.schemas.common import Page
from prefloop.schemas.jobs import Job
from prefloop.service.accounts.access import Caller, visible_to
from prefloop.service.errors import ConflictError, NotFoundError
from prefloop.service.jobs.tables import DEAD_SECONDS, UNFINISHED, jobs, workers
from prefloop.service.projects.project import Project, load_project
from prefloop.service.projects.tables import projects
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database, upsert
from prefloop.service.store.paging import Window, page

NO_WORKER = "The job waits, since no worker is running. An operator starts one: prefloop worker"


def submit(connection: sa.Connection, project: Project, kind: str, **arguments: Any) -> Job:
    row = _new_row(project, kind, arguments, automatic=False)
    return _view(connection.execute(jobs.insert().returning(jobs), row).one())


def submit_unless_unfinished(connection: sa.Connection, project: Project, kind: str) -> None:
    row = _new_row(project, kind, {}, automatic=True)
    connection.execute(upsert(connection, jobs).on_conflict_do_nothing(), row)


def get(database: Database, caller: Caller, key: str) -> Job:
    with database.read() as connection:
        row, since = _find(connection, caller, key), time.time() - DEAD_SECONDS
        alive = sa.select(sa.exists().where(workers.c.beat_at > since))
        if row.state == "queued" and row.created_at < since and not connection.scalar(alive):
            return _view(row).model_copy(update={"outcome": NO_WORKER})
        return _view(row)


def listing(
    database: Database,
    caller: Caller,
    window: Window,
    *,
    project: str | None = None,
    state: str | None = None,
) -> Page[Job]:
    """Newest first. Routine refits and plans are listed only when they fail."""
    query = sa.select(jobs).where(_visible(caller), ~jobs.c.automatic | (jobs.c.state == "failed"))
    if project:
        query = query.where(jobs.c.project == project)
    if state:
        query = query.where(jobs.c.state == state)
    with database.read() as connection:
        return page(
            connection,
            query,
            jobs.c.id,
            window,
            lambda rows: [_view(row) for row in rows],
            newest_first=True,
        )


def cancel(database: Database, caller: Caller, key: str) -> Job:
    with database.write() as connection:
        row = _find(connection, caller, key)
        cancelled = connection.execute(
            jobs.update()
            .where(jobs.c.id == row.id, sa.text(UNFINISHED), jobs.c.kind != "delete")
            .values(state="cancelled", outcome="It was cancelled.", finished_at=time.time())
            .returning(jobs)
        ).first()
    if cancelled is None:
        raise ConflictError("it is too late to cancel this job")
    return _view(cancelled)


def retry(database: Database, caller: Caller, key: str) -> Job:
    with database.write() as connection:
        row = _find(connection, caller, key)
        if row.state not in ("failed", "cancelled"):
            raise ConflictError(f"this job is {row.state}; only a failed one can be tried again")
        connection.execute(jobs.delete().where(jobs.c.id == row.id))
        project = load_project(connection, row.project_id)
        return submit(connection, project, row.kind, **row.arguments)


def _new_row(
    project: Project, kind: str, arguments: dict[str, Any], *, automatic: bool
) -> dict[str, Any]:
    return {
        "key": secrets.token_hex(12),
        "project_id": project.id,
        "project": project.slug,
        "kind": kind,
        "automatic": automatic,
        "arguments": arguments,
        "created_at": time.time(),
    }


def _visible(caller: Caller) -> sa.ColumnElement[bool]:
    if caller.role == "admin":
        return sa.true()
    theirs = jobs.c.project_id.in_(sa.select(projects.c.id).where(visible_to(caller)))
    deleted = (jobs.c.kind == "delete") & (jobs.c.arguments["by"].as_integer() == caller.id)
    return sa.or_(theirs, deleted)


def _find(connection: sa.Connection, caller: Caller, key: str) -> Row:
    row = connection.execute(sa.select(jobs).where(jobs.c.key == key, _visible(caller))).first()
    if row is None:
        raise NotFoundError(f"you have no job {key!r}")
    return row


def _view(row: Row) -> Job:
    error = row.outcome if row.state == "failed" else None
    return Job.model_validate({**row._mapping, "id": row.key, "error": error})
