"""The plan job: chooses the next tasks, deep enough for the rate at which people answer."""

import math
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from prefloop.service.accounts.tables import labellers
from prefloop.service.fits.models import Model, latest_model
from prefloop.service.jobs.running import Attempt
from prefloop.service.labelling.chooser import Chooser
from prefloop.service.labelling.history import History
from prefloop.service.labelling.queue import FIRST, refill_queue
from prefloop.service.labelling.tables import (
    ACTIVE_SECONDS,
    REQUESTED,
    assignments,
    is_open,
    is_queued,
    tasks,
)
from prefloop.service.projects.project import (
    Project,
    load_project,
    lock_project,
    revise_project,
    update_project,
)
from prefloop.service.store.columns import Row
from prefloop.service.store.database import batched

LEAST_DEPTH, MOST_DEPTH = 60, 20_000
SECONDS_AHEAD = 10
MOST_AT_ONCE = 1000
"""Tasks that one plan adds. A deeper queue grows by several, so that nobody waits for it all."""
RETRY_SECONDS = 10
REPLANNED_PER_SECOND = 300
TOP_UPS = 16
"""Labellers for whom one plan looks further, because they have seen most of the queue."""


def run_plan(attempt: Attempt) -> None:
    started = time.time()
    with attempt.database.snapshot() as connection:
        project = load_project(connection, attempt.project_id)
        model = latest_model(attempt.database, connection, project.id)
        plan = _plan(connection, project, model) if model else None
    with attempt.database.write() as connection:
        locked = lock_project(connection, project.id).row
        if plan is None:
            update_project(connection, project.id, plan_wanted=False, refill_after=locked.handed)
            if locked.fitted_revision >= locked.revision:
                revise_project(connection, project.id)  # another version of the maths made the fit
        elif locked.queue_epoch == project.row.queue_epoch or not locked.queue_frozen:
            _publish(connection, project, locked, plan, started)
        attempt.finish(connection)


def outdates_queue(fitted: Project, locked: Row, last: Model | None) -> bool:
    """Whether a new fit of the project as `fitted` calls for a new plan.

    A deep queue is dear to plan, and at the rate that made it deep will soon be refilled.
    """
    rest = (locked.planned_depth - LEAST_DEPTH) / REPLANNED_PER_SECOND
    return bool(
        last is None
        or max(fitted.row.urgent_revision, fitted.row.corpus_revision) > last.row.revision
        or time.time() - locked.planned_at > rest
    )


def postpone_plan(connection: sa.Connection, attempt: Attempt, cause: str) -> None:
    update_project(connection, attempt.project_id, planned_at=time.time() + RETRY_SECONDS)


@dataclass
class Plan:
    depth: int
    mark: int
    complete: bool
    exhausted: set[int]
    """Labellers for whom nothing is left."""
    is_partial: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)
    stale: set[str] = field(default_factory=set)


def _publish(
    connection: sa.Connection, project: Project, locked: Row, plan: Plan, started: float
) -> None:
    refill_queue(connection, plan.rows, plan.stale)
    before = project.row
    # A partial plan is followed by another in any case.
    refitted = locked.fitted_revision != before.fitted_revision and not plan.is_partial
    update_project(
        connection,
        project.id,
        queue_frozen=False,
        complete_mark=plan.mark if plan.complete else 0,
        plan_wanted=locked.queue_epoch != before.queue_epoch or (refitted and locked.plan_wanted),
        refill_after=before.handed + (-1 if plan.is_partial else plan.depth // 2),
        planned_at=started,
        planned_handed=before.handed,
        planned_depth=plan.depth,
    )
    for ids in batched(plan.exhausted):
        connection.execute(
            labellers.update().where(labellers.c.id.in_(ids)).values(exhausted_mark=plan.mark)
        )


def _plan(connection: sa.Connection, project: Project, model: Model) -> Plan:
    mark = project.mark(model.row.corpus_revision)
    active = connection.scalars(
        sa.select(labellers.c.id)
        .where(
            labellers.c.project_id == project.id,
            labellers.c.state == "active",
            labellers.c.seen_at > time.time() - ACTIVE_SECONDS,
            labellers.c.exhausted_mark != mark,
        )
        .order_by(labellers.c.seen_at.desc())
    ).all()
    # A fit from before an import or an exclusion cannot tell that nothing is left to ask.
    informed = model.row.revision >= project.row.urgent_revision
    # Nor is a project finished that has yet to get its responses.
    informed &= bool(model.row.responses or project.row.handed)
    # Nor one whose trainer may ask for more.
    plans_itself = project.settings.selection != REQUESTED
    informed &= plans_itself
    exhausted = set(active) if informed else set()
    plan = Plan(_depth(project, len(active)), mark, complete=informed, exhausted=exhausted)

    leased = sa.select(assignments.c.task_key).where(is_open(project.id))
    underway = {
        row.key: dict(row._mapping)
        for which in (is_queued(project.id), tasks.c.key.in_(leased))
        for row in connection.execute(sa.select(tasks).where(which, tasks.c.rule != REQUESTED))
    }
    # A queue that only runs low is extended. One that a new fit or setting outdates is replaced.
    in_queue = {key for key, row in underway.items() if row["taken"] < row["wanted"]}
    kept = set() if project.row.plan_wanted else in_queue
    for question in project.settings.questions if plans_itself else ():
        if question.until is None or project.row.handed < question.until:
            chooser = Chooser(
                History(connection, project.id, question, model.numbering), project, model
            )
            alike = {key: row for key, row in underway.items() if row["kind"] == question.kind}
            begun = {key: row for key, row in alike.items() if row["taken"] and key not in kept}
            queued = {key: row["priority"] for key, row in alike.items() if key in kept}
            _plan_question(plan, chooser, begun, queued, list(active))
    if plan.is_partial and project.row.plan_wanted and not project.row.queue_frozen:
        # Too few to replace a deep queue, the new tasks go in front of it.
        kept = in_queue
        front = min((underway[key]["priority"] for key in kept), default=0) - len(plan.rows)
        for row in plan.rows:
            row["priority"] = max(row["priority"] + front, FIRST)
    plan.stale = underway.keys() - kept - {row["key"] for row in plan.rows}
    return plan


def _depth(project: Project, active: int) -> int:
    """The queue is refilled when half of it is gone, so it holds twice what a refill may take."""
    row = project.row
    used = row.handed - row.planned_handed
    rate = used / max(time.time() - row.planned_at, 0.25)
    # Once the queue has run dry, the rate says only how deep it was.
    growth = 8 if used >= row.planned_depth else 2
    depth = max(LEAST_DEPTH, 6 * active, rate * SECONDS_AHEAD, growth * used, row.planned_depth / 2)
    return int(min(depth, MOST_DEPTH))


def _plan_question(
    plan: Plan,
    chooser: Chooser,
    begun: dict[str, dict[str, Any]],
    kept: dict[str, int],
    active: list[int],
) -> None:
    """`kept` has the priority of each task that stays in the queue."""
    history, repeats = chooser.history, chooser.project.settings.labels_per_pair
    count = max(math.ceil(plan.depth / repeats), LEAST_DEPTH)
    if kept:
        chooser.count_on(history.queued())
    lacking = min(max(count - len(kept), 1), MOST_AT_ONCE)
    picks = chooser.choose(lacking)
    plan.is_partial |= len(picks.responses) == MOST_AT_ONCE
    complete = chooser.rule == "all" and len(picks.responses) < lacking
    plan.complete &= complete
    chosen = chooser.rows(picks)

    def votes_on(keys: Collection[str]) -> Counter[str]:
        """A chosen task gets one more answer at least, so with one to a task none need counting."""
        return history.votes(keys if repeats > 1 or chooser.rule == "all" else ())

    votes = history.votes(begun) + votes_on(chosen.keys() - begun.keys())
    begun_and_short = {key for key in begun if votes[key] < repeats}
    on_offer = chosen.keys() | kept.keys() | begun_and_short
    offered, seen = len(on_offer), history.sightings(on_offer, active)
    share = min(max(10, plan.depth // max(len(active), 1)), MOST_AT_ONCE // 4)
    short = [labeller for labeller in active if offered - seen[labeller] < min(share, count // 2)]
    plan.exhausted &= {labeller for labeller in short[:TOP_UPS] if seen[labeller] == offered}
    if not complete:
        for labeller in short[:TOP_UPS]:
            extra = chooser.rows(chooser.choose(share, history.seen_by(labeller)))
            if extra:
                plan.exhausted.discard(labeller)
                votes += votes_on(extra.keys() - chosen.keys() - begun.keys())
                chosen = {**chosen, **extra, **chosen}

    taken: dict[str, int] = {}
    for keys in batched(chosen):
        query = sa.select(*tasks.c["key", "taken"]).where(tasks.c.key.in_(keys))
        taken.update(dict(history.connection.execute(query).all()))
    behind_kept = max(kept.values(), default=-1) + 1
    for priority, (key, row) in enumerate(({**chosen, **begun} | chosen).items(), behind_kept):
        needed = repeats - votes[key]
        if key in chosen and chooser.rule != "all":
            needed = max(needed, 1)
        already = taken.get(key, row["taken"])
        first = key in begun_and_short
        plan.rows.append(
            row | {"wanted": already + needed, "priority": FIRST if first else priority}
        )
