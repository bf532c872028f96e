"""How far a project has come."""

import time

import sqlalchemy as sa

from prefloop.schemas.projects import Progress
from prefloop.service.accounts.tables import labellers
from prefloop.service.corpus.tables import counted, judgements, of_project, prompts, responses
from prefloop.service.labelling.tables import (
    ACTIVE_SECONDS,
    assignments,
    is_open,
    is_queued,
    is_skipped,
    tasks,
)
from prefloop.service.projects.project import Project, load_project
from prefloop.service.store.database import Database


def progress(database: Database, project: Project) -> Progress:
    now = time.time()
    with database.snapshot() as connection:

        def count(table: sa.Table, *where: sa.ColumnElement[bool]) -> int:
            query = sa.select(sa.func.count()).select_from(table).where(*where)
            return connection.execute(query).scalar_one()

        row = load_project(connection, project.id).row
        return Progress(
            prompts=count(prompts, of_project(prompts, project.id)),
            responses=count(responses, of_project(responses, project.id)),
            judgements=count(judgements, counted(project.id)),
            answers=row.handed - count(assignments, is_open(project.id)),
            budget=project.settings.budget,
            leased=count(assignments, is_open(project.id), assignments.c.expires_at > now),
            queued=count(tasks, is_queued(project.id)),
            active_labellers=count(
                labellers,
                labellers.c.project_id == project.id,
                labellers.c.seen_at > now - ACTIVE_SECONDS,
            ),
            open_flags=count(assignments, is_skipped(project.id), assignments.c.flagged),
            revision=row.revision,
            fit_is_current=row.fitted_revision >= row.revision,
            fit_error=row.fit_error,
        )
