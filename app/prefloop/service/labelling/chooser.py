"""Selection for one question: from the ids in the database to numbers, and back."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from prefloop.feedback.kind import OVERALL, Question
from prefloop.formats.records import WRITTEN
from prefloop.learning.arrays import Ints
from prefloop.learning.features import Features
from prefloop.learning.fit import Fit
from prefloop.learning.posterior import Posterior
from prefloop.learning.selection import Picks, choose_pairs, choose_sets
from prefloop.service.corpus.arrays import positions
from prefloop.service.corpus.rows import task_key
from prefloop.service.corpus.tables import counted, judgements, of_project, responses
from prefloop.service.fits.models import Model
from prefloop.service.labelling.answers import WRITING_KINDS
from prefloop.service.labelling.history import PADDING, History
from prefloop.service.projects.project import Project
from prefloop.service.store.columns import join_ids


class Chooser:
    def __init__(self, history: History, project: Project, model: Model) -> None:
        self.history, self.project, self.model = history, project, model
        self.question: Question = history.question
        self.writing = self.question.answered_by.writes
        # Text is written as often as asked; a fit cannot tell when another try would pay.
        self.rule = "all" if self.writing else project.settings.selection
        self.pending = history.pending(since=model.row.read_at)
        # Only `all` counts earlier answers. The other rules know them through the fit.
        self.answered = (
            history.answered(before=model.row.read_at) if self.rule == "all" else self.pending[:0]
        )
        self.barred = history.reserved()
        self.features = self._without(self._retired())
        self.rng = np.random.default_rng()

    def count_on(self, queued: Ints) -> None:
        """Choose as if these had been answered."""
        self.pending = np.concatenate([self.pending, queued])
        self.barred = np.concatenate([self.barred, queued])

    def choose(self, count: int, seen: Ints | None = None) -> Picks:
        barred = self.barred if seen is None else np.concatenate([self.barred, seen])
        repeats, size = self.project.settings.labels_per_pair, self.question.candidates
        if size == 0:
            return self._choose_prompts(count, barred)
        model, rule = (self.features, self.model.fit), self.rule
        state: dict[str, Any] = {
            "answered": self.answered,
            "pending": self.pending,
            "barred": barred,
            "repeats": repeats,
            "rng": self.rng,
        }
        if size == 2:
            return choose_pairs(*model, rule, count, **state)
        return choose_sets(*model, rule, count, size, **state)

    def rows(self, picks: Picks) -> dict[str, dict[str, Any]]:
        numbering, rows = self.model.numbering, {}
        for pick, is_random in zip(picks.responses.tolist(), picks.random, strict=True):
            numbers = sorted(number for number in pick if number != PADDING)
            if self.question.candidates == 0:
                prompt, numbers = numbers[0], []
            else:
                prompt = self.model.features.prompt[numbers[0]]
            prompt_id, ids = (
                int(numbering.prompt_ids[prompt]),
                numbering.response_ids[numbers].tolist(),
            )
            key = task_key(self.question.kind, prompt_id, ids)
            rows[key] = {
                "key": key,
                "project_id": self.project.id,
                "kind": self.question.kind,
                "prompt_id": prompt_id,
                "responses": join_ids(ids),
                "rule": "random" if is_random else self.rule,
                "taken": 0,
                "withdrawn": False,
                "expected": self._chances(*numbers) if self.question.candidates == 2 else None,
            }
        return rows

    def _chances(self, a: int, b: int) -> dict[str, list[float]]:
        """Each response's chance of winning, by the probit approximation to a Gaussian gap."""
        chances = {}
        fits: dict[str, Fit | Posterior] = {OVERALL: self.model.fit, **self.model.fit.criteria}
        for criterion, fit in fits.items():
            variance = fit.sd[a] ** 2 + fit.sd[b] ** 2
            gap = (fit.reward[a] - fit.reward[b]) / math.sqrt(1 + math.pi * variance / 8)
            first = round((1 + math.tanh(gap / 2)) / 2, 4)
            chances[criterion] = [first, round(1 - first, 4)]
        return chances

    def _choose_prompts(self, count: int, barred: Ints) -> Picks:
        """The prompts with the fewest demonstrations, and among those the fewest responses."""
        prompts = len(self.model.numbering.prompt_ids)
        written = np.bincount(np.append(self.answered, self.pending), minlength=prompts)
        wanted = written < self.project.settings.labels_per_pair
        wanted[barred] = False
        order = np.lexsort((np.bincount(self.model.features.prompt, minlength=prompts), written))
        chosen = order[wanted[order]][:count]
        return Picks(chosen[:, None], np.zeros(len(chosen), dtype=bool), np.zeros(len(chosen)))

    def _without(self, retired: Ints) -> Features:
        """Selection passes over responses that have no text."""
        features = self.model.features
        if not len(retired):
            return features
        same_text = features.same_text.copy()
        same_text[retired] = -1
        return replace(features, same_text=same_text)

    def _retired(self) -> Ints:
        """Responses that labellers wrote and took back. None of theirs is corrected again."""
        connection, project_id = self.history.connection, self.project.id
        written = set(
            connection.scalars(
                sa.select(responses.c.id).where(
                    of_project(responses, project_id),
                    responses.c.import_id.is_(None),
                    responses.c.source == WRITTEN,
                )
            )
        )
        if written and not self.writing:
            standing = sa.select(judgements.c.responses).where(
                counted(project_id), judgements.c.kind.in_(WRITING_KINDS)
            )
            written -= {int(ids.split(",")[-1]) for ids in connection.scalars(standing)}
        numbers = positions(self.model.numbering.response_ids, np.fromiter(written, dtype=np.int64))
        return numbers[numbers >= 0]
