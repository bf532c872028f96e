"""Creating, changing and deleting projects."""

import secrets
import time

import sqlalchemy as sa

from prefloop.extras import lacking
from prefloop.formats.errors import explain
from prefloop.schemas.common import Page
from prefloop.schemas.jobs import Job
from prefloop.schemas.projects import NewProject, ProjectChange, ProjectSettings, ProjectView
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import Caller, require, visible_to
from prefloop.service.accounts.tables import labellers, memberships
from prefloop.service.errors import ConflictError, InvalidError
from prefloop.service.jobs.queue import submit
from prefloop.service.jobs.running import Attempt
from prefloop.service.jobs.tables import UNFINISHED, jobs
from prefloop.service.labelling.queue import replan
from prefloop.service.projects.project import (
    Project,
    load_project,
    lock_project,
    revise_project,
    update_project,
)
from prefloop.service.projects.tables import DELETED, projects
from prefloop.service.quality.gold import check_gold
from prefloop.service.store.database import BATCH, Database, upsert
from prefloop.service.store.paging import Window, page
from prefloop.service.tables import metadata


def create(database: Database, caller: Caller, new: NewProject) -> Project:
    require(caller, "admin", "researcher")
    _check_embedding(new.embedding)
    values = {
        "slug": new.slug,
        "settings": new.model_dump_json(exclude={"slug"}),
        "embeds": new.embedding is not None,
        "created_at": time.time(),
    }
    with database.write() as connection:
        insert = upsert(connection, projects).on_conflict_do_nothing().returning(projects)
        row = connection.execute(insert, values).first()
        if row is None:
            raise ConflictError(f"the slug {new.slug!r} is taken")
        if caller.role == "researcher":
            connection.execute(memberships.insert(), {"user_id": caller.id, "project_id": row.id})
        return Project.of(row)


def listing(
    database: Database, caller: Caller, window: Window, archived: bool = False
) -> Page[ProjectView]:
    query = sa.select(projects).where(visible_to(caller), projects.c.archived == archived)
    with database.read() as connection:
        return page(
            connection,
            query,
            projects.c.id,
            window,
            lambda rows: [Project.of(row).view() for row in rows],
            newest_first=True,
        )


def change(database: Database, project: Project, wanted: ProjectChange) -> Project:
    given = {name: getattr(wanted, name) for name in wanted.model_fields_set}
    if given.get("embedding") != project.settings.embedding:
        _check_embedding(given.get("embedding"))
    with database.write() as connection:
        before = lock_project(connection, project.id)
        archived = given.pop("archived", before.row.archived)
        try:
            settings = ProjectSettings(**dict(before.settings) | given)
        except ValueError as error:
            raise InvalidError(explain(error)) from None
        check_gold(connection, before, settings)
        update_project(
            connection,
            project.id,
            settings=settings.model_dump_json(),
            embeds=settings.embedding is not None,
            archived=archived,
        )
        changed = {name for name, value in settings if value != getattr(before.settings, name)}
        if changed & {"criteria_weights", "embedding"}:
            revise_project(connection, project.id, corpus="embedding" in changed)
        replan(connection, project.id, freeze=bool(changed & {"selection", "labels_per_pair"}))
        return load_project(connection, project.id)


def _check_embedding(model: str | None) -> None:
    if model and (cause := lacking("embeddings")):
        raise ConflictError(f"embedding: on the service's machine, {cause}")


def delete(database: Database, caller: Caller, project: Project) -> Job:
    """The project is gone at once, and its slug free. A job removes its rows."""
    with database.write() as connection:
        lock_project(connection, project.id)
        audit.record(connection, caller, "delete project", project.slug)
        update_project(connection, project.id, slug=DELETED + secrets.token_hex(8), archived=True)
        connection.execute(labellers.delete().where(labellers.c.project_id == project.id))
        connection.execute(
            jobs.update()
            .where(jobs.c.project_id == project.id, sa.text(UNFINISHED))
            .values(state="cancelled", finished_at=time.time())
        )
        return submit(connection, project, "delete", by=caller.id)


def run_delete(attempt: Attempt) -> None:
    for table in reversed(metadata.sorted_tables):
        if "project_id" in table.c and table is not jobs:
            size = 1 if table.name == "blobs" else BATCH
            attempt.database.delete_in_batches(
                table, table.c.project_id == attempt.project_id, size
            )
    with attempt.database.write() as connection:
        connection.execute(projects.delete().where(projects.c.id == attempt.project_id))
        connection.execute(
            jobs.delete().where(jobs.c.project_id == attempt.project_id, jobs.c.key != attempt.key)
        )
        attempt.finish(connection)
