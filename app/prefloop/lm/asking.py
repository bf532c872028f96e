"""Putting pairs of samples before the labellers, and waiting for what they say."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from numbers import Real
from statistics import fmean
from typing import Any, TypedDict

import numpy as np

from prefloop.client.project import ProjectClient
from prefloop.formats.bundles import Bundle
from prefloop.formats.dialects.building import digest
from prefloop.formats.records import PromptRecord
from prefloop.lm.examples import Pair, pairs_in, text_only
from prefloop.lm.processes import on_first
from prefloop.lm.tokens import Reply
from prefloop.schemas.labelling import Assignment
from prefloop.training.errors import TrainingError
from prefloop.training.reading import project_bundles
from prefloop.training.requests import wait_for_answers
from prefloop.training.runs import Run
from prefloop.training.simulated import SimulatedLabeller, choice

Oracle = Callable[[Any, str], float]
"""A simulated labeller's score of a response. The prompt is a text, or a list of messages."""

RECORDS_AT_ONCE = 500


class PromptLine(TypedDict):
    """A native line, as plain data that a checkpoint can hold. A duel is one with two responses."""

    id: str
    prompt: Any
    responses: list[dict[str, Any]]


def response_line(source: str, reply: Reply) -> dict[str, Any]:
    """Its id follows from its content, so that adding it again changes nothing."""
    line = {"id": f"{source[:200]}-{digest(source, *reply)}", "text": reply.text, "source": source}
    return line | ({"cut_off": True} if reply.cut_off else {})


def with_responses(prompt: PromptRecord, *responses: dict[str, Any]) -> PromptLine:
    return PromptLine(id=prompt.id, prompt=prompt.model_dump()["prompt"], responses=list(responses))


def upload(project: ProjectClient, lines: Sequence[PromptLine]) -> None:
    for start in range(0, len(lines), RECORDS_AT_ONCE):
        project.add(lines[start : start + RECORDS_AT_ONCE])


class Panel:
    """The project's labellers, joined by a simulated one if there is an oracle."""

    def __init__(self, project: ProjectClient | None, oracle: Oracle | None) -> None:
        self._given, self._oracle = project, oracle

    @property
    def project(self) -> ProjectClient:
        assert self._given, "only the first process talks to the service"
        return self._given

    def bundles(self) -> list[Bundle]:
        return on_first(lambda: text_only(project_bundles(self.project)))

    def ask(self, duels: Sequence[PromptLine], run: Run) -> Iterator[int]:
        """Yields the number of answers as it grows, until all are answered or skipped."""
        tasks = [
            {"prompt_id": duel["id"], "responses": [one["id"] for one in duel["responses"]]}
            for duel in duels
        ]
        run.set_asking(True)
        on_first(lambda: upload(self.project, duels))
        before = -1
        while True:
            states = on_first(lambda: self.project.request_tasks(tasks))
            answers, left = sum(one.answers for one in states), sum(one.pending for one in states)
            if answers != before:
                yield (before := answers)
            if not left:
                run.warn("obstacle", None)
                return
            run.advance(None, f"Waiting for labels on {left:,} of {len(tasks):,} pairs.", "waiting")
            on_first(partial(self._wait, sum(one.queued for one in states), run))

    def _wait(self, queued: int, run: Run) -> None:
        wait_for_answers(self.project, run, self._simulated, queued)

    @cached_property
    def _simulated(self) -> SimulatedLabeller | None:
        return SimulatedLabeller(self.project, self._judge) if self._oracle else None

    def _judge(self, task: Assignment) -> dict[str, Any]:
        assert self._oracle
        if task.kind != "comparison" or task.question["criteria"]:
            raise TrainingError("an oracle only compares pairs, and this project asks for more")
        prompt, scores = task.model_dump()["prompt"], list[float]()
        for candidate in task.candidates:
            score: object = self._oracle(prompt, candidate.text)
            if not isinstance(score, Real | np.bool_) or score != score:
                raise TrainingError(f"the oracle gave {score!r} for {candidate.text!r}: no number")
            scores.append(float(score))
        return choice(*scores)


def votes_on(duels: Iterable[PromptLine], bundles: Iterable[Bundle]) -> list[list[Pair]]:
    """For each duel, those that count."""
    votes: dict[tuple[str, frozenset[str]], list[Pair]] = defaultdict(list)
    for pair in pairs_in(bundles):
        votes[pair.prompt.id, frozenset((pair.chosen.id, pair.rejected.id))].append(pair)
    return [votes[duel["id"], frozenset(one["id"] for one in duel["responses"])] for duel in duels]


def first_wins(duels: Iterable[PromptLine], votes: Iterable[list[Pair]]) -> list[float | None]:
    """For each duel, its first response's share of the votes. A tie counts half."""
    shares: list[float | None] = []
    for duel, own in zip(duels, votes, strict=True):
        won = [0.5 if pair.tied else pair.chosen.id == duel["responses"][0]["id"] for pair in own]
        shares.append(0.5 if not differ(duel) else fmean(won) if won else None)
    return shares


def differ(duel: PromptLine) -> bool:
    """Nobody is asked about texts that look the same."""
    return len({one["text"].strip() for one in duel["responses"]}) == 2
