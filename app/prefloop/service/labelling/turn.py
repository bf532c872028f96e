"""Labellers' requests to one project, as one transaction under its lock.

Requests that wait at the same time share a round, and with it the lock and the sync to disk.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from prefloop.service.accounts.access import digest, unexpired
from prefloop.service.accounts.tables import labellers, tokens
from prefloop.service.errors import NotFoundError, UnauthenticatedError
from prefloop.service.projects.project import Project, lock_project, update_project
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database

_HOLDERS = (
    sa.select(labellers, tokens.c.digest)
    .join(tokens)
    .where(
        tokens.c.digest.in_(sa.bindparam("digests", expanding=True)), unexpired(sa.bindparam("now"))
    )
)
_UPDATE_LABELLER = labellers.update().where(labellers.c.id == sa.bindparam("labeller"))


@dataclass
class Round:
    """The project's counters, which are written once, when the round ends."""

    connection: sa.Connection
    revision: int
    corpus_revision: int
    handed: int
    next_expiry: float
    plan_wanted: bool
    _deferred: defaultdict[tuple[sa.Executable, tuple[str, ...]], list[dict[str, Any]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def defer(self, statement: sa.Executable, values: dict[str, Any]) -> None:
        """Write at the next `flush`, in one call with the like of the other turns."""
        self._deferred[statement, tuple(values)].append(values)

    def flush(self) -> None:
        for (statement, _), rows in self._deferred.items():
            self.connection.execute(statement, rows)
        self._deferred.clear()


@dataclass
class Turn:
    """One labeller's part in a round, with their own counters."""

    round: Round
    connection: sa.Connection
    project: Project
    labeller: Row
    now: float
    answered: int
    state: str
    qualified: bool
    finished_at: float | None

    @property
    def quota(self) -> int | None:
        return self.project.quota_of(self.labeller)

    @property
    def ids(self) -> dict[str, Any]:
        return {"project": self.project.id, "labeller": self.labeller.id}


_OF_PROJECT = ("revision", "corpus_revision", "handed", "next_expiry", "plan_wanted")
_OF_LABELLER = ("answered", "state", "qualified", "finished_at")


@contextmanager
def take_turns(database: Database, project_id: int, held: Sequence[str]) -> Iterator[list[Turn]]:
    """A turn for each token. They must be of different labellers of this project."""
    digests = [digest(token) for token in held]
    with database.write() as connection:
        try:
            project, now = lock_project(connection, project_id), time.time()
        except NotFoundError:
            raise UnauthenticatedError("this token's project has been deleted") from None
        found = connection.execute(_HOLDERS, {"digests": digests, "now": now})
        holders = {row.digest: row for row in found}
        if len(holders) < len(digests):
            raise UnauthenticatedError("this token is unknown, expired or revoked")
        before = _named(project.row, _OF_PROJECT)
        shared = Round(connection, **before)
        turns = [
            Turn(shared, connection, project, row, now, **_named(row, _OF_LABELLER))
            for row in map(holders.__getitem__, digests)
        ]
        yield turns
        for turn in turns:
            theirs = {"labeller": turn.labeller.id, "seen_at": now, **_named(turn, _OF_LABELLER)}
            shared.defer(_UPDATE_LABELLER, theirs)
        shared.flush()
        if (after := _named(shared, _OF_PROJECT)) != before:
            update_project(connection, project.id, **after)


def _named(holder: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in names}
