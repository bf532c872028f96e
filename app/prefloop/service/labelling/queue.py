"""Changes to the task queue. The caller holds the project's lock."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from prefloop.feedback.observing import GOLD
from prefloop.service.labelling.tables import REQUESTED, assignments, is_open, tasks
from prefloop.service.projects.tables import projects
from prefloop.service.store.bulk import insert_many
from prefloop.service.store.columns import Row
from prefloop.service.store.database import batched, upsert

FIRST = -(2**31)
"""The highest priority."""

_KEY = tasks.c.key == sa.bindparam("task")
_TAKE = tasks.update().where(_KEY).values(taken=tasks.c.taken + 1)
_GIVE_BACK = tasks.update().where(_KEY, tasks.c.taken > 0).values(taken=tasks.c.taken - 1)
_REPLANNED = f"""ON CONFLICT (key) DO UPDATE SET rule = excluded.rule, priority = excluded.priority,
    wanted = excluded.wanted, expected = excluded.expected
    WHERE tasks.rule NOT IN ('{GOLD}', '{REQUESTED}') AND NOT tasks.withdrawn"""


def take_seats(connection: sa.Connection, keys: Collection[str]) -> None:
    connection.execute(_TAKE, [{"task": key} for key in keys])


def give_back_seats(connection: sa.Connection, keys: Collection[str]) -> None:
    connection.execute(_GIVE_BACK, [{"task": key} for key in keys])


def end_leases(connection: sa.Connection, project_id: int, which: sa.ColumnElement[bool]) -> int:
    """Returns how many ended, for the caller to take off the project's `handed`."""
    ended = assignments.update().where(is_open(project_id), which).values(state="expired")
    keys = connection.scalars(ended.returning(assignments.c.task_key)).all()
    if keys:
        give_back_seats(connection, keys)
    return len(keys)


def replan(connection: sa.Connection, project_id: int, *, freeze: bool = False) -> None:
    """`freeze` voids any plan under way and hands out nothing until the next, for exact counts."""
    connection.execute(
        projects.update()
        .where(projects.c.id == project_id)
        .values(
            queue_epoch=projects.c.queue_epoch + 1,
            queue_frozen=freeze or projects.c.queue_frozen,
            plan_wanted=True,
            next_expiry=0,
        )
    )


def refill_queue(
    connection: sa.Connection, planned: Sequence[dict[str, Any]], stale: Collection[str]
) -> None:
    """Queue the planned tasks, and drop the stale ones unless they have been taken meanwhile."""
    ordinary = tasks.c.rule.not_in((GOLD, REQUESTED)) & ~tasks.c.withdrawn
    for keys in batched(stale):
        connection.execute(
            tasks.delete().where(tasks.c.key.in_(keys), tasks.c.taken == 0, ordinary)
        )
    insert_many(connection, tasks, planned, _REPLANNED)


def reserve(connection: sa.Connection, task: dict[str, Any]) -> Row:
    """Take a task out of the planner's hands, as gold or as withdrawn."""
    values = task | {"wanted": 0}
    insert = upsert(connection, tasks).values(values)
    replan(connection, task["project_id"])
    stored = insert.on_conflict_do_update(index_elements=["key"], set_=values).returning(tasks)
    return connection.execute(stored).one()
