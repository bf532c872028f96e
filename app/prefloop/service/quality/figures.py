"""Each labeller's work, and how far it can be trusted."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import sqlalchemy as sa

from prefloop.feedback.observing import GOLD
from prefloop.formats.spreadsheet import csv_lines
from prefloop.schemas.accounts import LabellerView
from prefloop.schemas.common import Page
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import Caller
from prefloop.service.accounts.tables import UNCOUNTED_STATES, labellers
from prefloop.service.corpus.arrays import positions
from prefloop.service.corpus.tables import current, judgements
from prefloop.service.errors import NotFoundError
from prefloop.service.fits.results import Results, latest_fit, load_results
from prefloop.service.labelling.tables import assignments
from prefloop.service.projects.project import Project
from prefloop.service.store.columns import Row
from prefloop.service.store.database import BATCH, Database
from prefloop.service.store.paging import Window, page

SHEET = (
    "name",
    "state",
    "finished",
    "answered",
    "skipped",
    "seconds",
    "gold_tasks",
    "gold_accuracy",
    "reliability",
)


def listing(
    database: Database, project: Project, window: Window, *only: sa.ColumnElement[bool]
) -> Page[LabellerView]:
    """Newest first."""
    fit = latest_fit(database, project.id)
    results = load_results(database, fit.results) if fit else None
    with database.snapshot() as connection:
        return page(
            connection,
            sa.select(labellers).where(labellers.c.project_id == project.id, *only),
            labellers.c.id,
            window,
            lambda rows: _views(connection, project, results, rows),
            newest_first=True,
        )


def named(name: str | None) -> list[sa.ColumnElement[bool]]:
    return [] if name is None else [labellers.c.name == name]


def of_labeller(database: Database, project: Project, labeller_id: int) -> LabellerView:
    found = listing(database, project, Window(), labellers.c.id == labeller_id).items
    if not found:
        raise NotFoundError(f"this project has no labeller {labeller_id}")
    return found[0]


def work_sheet(database: Database, caller: Caller, project: Project) -> Iterator[bytes]:
    """CSV, for payment: a row for everyone who has opened the labelling page."""
    with database.write() as connection:
        audit.record(connection, caller, "export", project.slug, "work sheet")
    rows, window = [], Window(BATCH)
    while True:
        found = listing(database, project, window, labellers.c.seen_at > 0)
        rows += [[getattr(view, column) for column in SHEET] for view in found.items]
        if found.next is None:
            return csv_lines(SHEET, reversed(rows))
        window = Window(BATCH, int(found.next))


def _views(
    connection: sa.Connection, project: Project, results: Results | None, rows: Sequence[Row]
) -> list[LabellerView]:
    project_id, ids = project.id, [row.id for row in rows]
    judged = dict(
        connection.execute(
            sa.select(judgements.c.labeller_id, sa.func.count())
            .where(current(project_id), judgements.c.labeller_id.in_(ids))
            .group_by(judgements.c.labeller_id)
        ).all()
    )
    given = assignments.c
    gold = (given.rule == GOLD) & given.score.is_not(None)
    work = {
        labeller_id: figures
        for labeller_id, *figures in connection.execute(
            sa.select(
                given.labeller_id,
                sa.func.count().filter(given.state == "skipped"),
                sa.func.sum(given.seconds),
                sa.func.count().filter(gold),
                sa.func.avg(given.score).filter(gold),
            )
            .where(given.project_id == project_id, given.labeller_id.in_(ids))
            .group_by(given.labeller_id)
        )
    }

    uncounted = {row.id for row in rows if row.state in UNCOUNTED_STATES}

    def fitted(figure: str, labeller_id: int) -> float | None:
        if results is None or not judged.get(labeller_id) or labeller_id in uncounted:
            return None
        at = positions(results.labeller_ids, np.array(labeller_id))
        value = float(getattr(results, figure)[at]) if at >= 0 else math.nan
        return None if math.isnan(value) else round(value, 4)

    views = []
    for row in rows:
        skipped, seconds, gold_tasks, gold_accuracy = work.get(row.id, (0, 0, 0, None))
        quota = project.quota_of(row)
        ended = row.finished_at is not None or (quota is not None and row.answered >= quota)
        views.append(
            LabellerView(
                id=row.id,
                name=row.name,
                state=row.state,
                quota=row.quota,
                finished=ended and row.id not in uncounted,
                judgements=judged.get(row.id, 0),
                answered=row.answered,
                skipped=skipped,
                seconds=round(seconds or 0, 1),
                gold_tasks=gold_tasks,
                gold_accuracy=gold_accuracy,
                reliability=fitted("reliability", row.id),
                side_bias=fitted("side_bias", row.id),
                agreement=fitted("agreement", row.id),
                seen_at=row.seen_at or None,
            )
        )
    return views
