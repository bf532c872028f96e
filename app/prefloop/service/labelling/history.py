"""What has been asked so far, in the terms that selection takes."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from prefloop.feedback.kind import OVERALL, JudgingQuestion, Question
from prefloop.learning.arrays import Ints
from prefloop.service.corpus.arrays import Numbering, id_tables, positions
from prefloop.service.corpus.rows import on_tasks
from prefloop.service.corpus.tables import counted, judgements, of_project, uncounted_labellers
from prefloop.service.labelling.tables import (
    RESERVED,
    RULING,
    assignments,
    is_open,
    is_queued,
    tasks,
    was_seen,
)
from prefloop.service.store.database import batched

PADDING = -1


@dataclass(frozen=True)
class History:
    """Each method returns response numbers as [tasks, question.candidates], padded.

    A demonstration has no candidates, so its rows hold the prompt's number instead.
    """

    connection: sa.Connection
    project_id: int
    question: Question
    numbering: Numbering

    def answered(self, before: float) -> Ints:
        """A row for every answer that counts, imported or given here before that time."""
        here = self._rows(assignments, self._answers() & (assignments.c.answered_at < before))
        return np.concatenate([here, self._rows(judgements, self._imported())])

    def pending(self, since: float) -> Ints:
        """A row for every lease, and for every answer that the fit has yet to see."""
        recent = self._answers() & (assignments.c.answered_at >= since)
        leased = is_open(self.project_id)
        return np.concatenate([self._rows(assignments, which) for which in (recent, leased)])

    def reserved(self) -> Ints:
        return self._rows(tasks, (tasks.c.project_id == self.project_id) & RESERVED)

    def queued(self) -> Ints:
        return self._rows(tasks, is_queued(self.project_id))

    def seen_by(self, labeller_id: int) -> Ints:
        given = (
            (assignments.c.project_id == self.project_id)
            & (assignments.c.labeller_id == labeller_id)
            & was_seen()
        )
        judged = of_project(judgements, self.project_id) & (judgements.c.labeller_id == labeller_id)
        return np.concatenate([self._rows(assignments, given), self._rows(judgements, judged)])

    def votes(self, keys: Collection[str]) -> Counter[str]:
        """How many answers and leases each of these tasks has."""
        votes: Counter[str] = Counter()
        here = self._answers() | (assignments.c.state == "open")
        for batch in batched(keys):
            for table, which in ((assignments, here), (judgements, self._imported())):
                query = sa.select(table.c.task_key, sa.func.count()).group_by(table.c.task_key)
                found = self.connection.execute(query.where(_on_tasks(table, batch), which))
                votes.update(dict(found.all()))
        return votes

    def sightings(self, keys: Collection[str], labeller_ids: Collection[int]) -> Counter[int]:
        """How many of these tasks each of these labellers has seen."""
        seen: set[tuple[str, int]] = set()
        for batch in batched(keys) if labeller_ids else ():
            for table, which in ((assignments, was_seen()), (judgements, sa.true())):
                theirs = (table.c.labeller_id + 0).in_(labeller_ids)
                query = sa.select(table.c.task_key, table.c.labeller_id)
                seen.update(
                    self.connection.execute(query.where(_on_tasks(table, batch), theirs, which))
                )
        return Counter(labeller_id for _, labeller_id in seen)

    def _answers(self) -> sa.ColumnElement[bool]:
        return (
            (assignments.c.project_id == self.project_id)
            & (assignments.c.state == "answered")
            & assignments.c.labeller_id.not_in(uncounted_labellers(self.project_id))
        )

    def _imported(self) -> sa.ColumnElement[bool]:
        """An answer gives a judgement per criterion, so those of one criterion stand for it."""
        criteria = self.question.criteria if isinstance(self.question, JudgingQuestion) else ()
        first = judgements.c.criterion == (criteria[0] if criteria else OVERALL)
        imported = counted(self.project_id) & judgements.c.assignment_id.is_(None)
        return imported & first & judgements.c.rule.is_distinct_from(RULING)

    def _rows(self, table: sa.Table, which: sa.ColumnElement[bool]) -> Ints:
        width, known = self.question.candidates, self.numbering.response_ids
        column = table.c.shown if table is assignments else table.c.responses
        if width == 0:
            width, known = 1, self.numbering.prompt_ids
            column = sa.cast(table.c.prompt_id, sa.Text)  # type: ignore[assignment]
        query = sa.select().select_from(table).where(which, table.c.kind == self.question.kind)
        parts = [np.empty((0, width), dtype=np.int64)]
        for _, ids in id_tables(self.connection, query, column):
            if ids.shape[1] <= width + self.question.answered_by.writes:
                numbers = positions(known, ids[:, :width])
                numbers = numbers[(numbers >= 0).all(axis=1)]
                missing = width - numbers.shape[1]
                parts.append(np.pad(numbers, ((0, 0), (0, missing)), constant_values=PADDING))
        return np.concatenate(parts)


def _on_tasks(table: sa.Table, keys: Collection[str]) -> sa.ColumnElement[bool]:
    return assignments.c.task_key.in_(keys) if table is assignments else on_tasks(keys)
