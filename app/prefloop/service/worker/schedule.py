"""The jobs that nobody asks for, and the removal of what jobs leave behind."""

import time

import sqlalchemy as sa

from prefloop.service.corpus.uploads import UPLOAD
from prefloop.service.jobs.queue import submit_unless_unfinished
from prefloop.service.jobs.tables import UNFINISHED, jobs
from prefloop.service.labelling.live import forget_old_plays
from prefloop.service.ops.traffic import forget_old_traffic
from prefloop.service.projects.project import Project
from prefloop.service.projects.tables import DELETED, projects
from prefloop.service.store import blobs
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database

DAY = 86_400

_P = projects.c
_NOW: sa.BindParameter[float] = sa.bindparam("now")
_DUE = {
    "fit": (_P.revision > _P.fitted_revision) & (_P.fit_after <= _NOW),
    "plan": (_P.fitted_revision > 0)
    & ~_P.archived
    & (_P.planned_at <= _NOW)
    & (_P.plan_wanted | (_P.handed > _P.refill_after)),
    "embed": (_P.embedded_revision < _P.corpus_revision) & _P.embeds,
}
_PROJECTS_DUE = sa.select(
    projects, *(due.label(f"{kind}_due") for kind, due in _DUE.items())
).where(sa.or_(*_DUE.values()), ~_P.slug.startswith(DELETED))
_UNFINISHED = (
    sa.select(*jobs.c["key", "project_id", "kind", "automatic", "state"])
    .where(sa.text(UNFINISHED))
    .order_by(jobs.c.id)
)


def unfinished_jobs(database: Database) -> list[Row]:
    """Oldest first, after adding those that have come due."""
    with database.snapshot() as connection:
        unfinished = list(connection.execute(_UNFINISHED))
        candidates = connection.execute(_PROJECTS_DUE, {"now": time.time()}).all()
    underway = {(job.project_id, job.kind) for job in unfinished if job.automatic}
    due = [
        (Project.of(row), kind)
        for row in candidates
        for kind in _DUE
        if getattr(row, f"{kind}_due") and (row.id, kind) not in underway
    ]
    if not due:
        return unfinished
    with database.write() as connection:
        for project, kind in due:
            submit_unless_unfinished(connection, project, kind)
        return list(connection.execute(_UNFINISHED))


def tidy(database: Database) -> None:
    """A routine job's failure stays in sight until a later job of its kind has ended."""
    now = time.time()
    later = jobs.alias()
    superseded = sa.exists().where(
        later.c.project_id == jobs.c.project_id,
        later.c.kind == jobs.c.kind,
        later.c.id > jobs.c.id,
        later.c.finished_at.is_not(None),
    )
    routine = jobs.c.automatic & jobs.c.finished_at.is_not(None)
    database.delete_in_batches(
        jobs,
        (routine & ((jobs.c.state != "failed") | superseded))
        | (jobs.c.finished_at < now - 30 * DAY),
    )
    stored = blobs.blobs.c
    orphaned = stored.project_id.not_in(sa.select(projects.c.id))
    abandoned = (stored.purpose == UPLOAD) & (stored.created_at < now - 7 * DAY)
    blobs.remove(database, orphaned | abandoned)
    forget_old_traffic(database)
    forget_old_plays(database)
