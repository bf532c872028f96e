"""Keeps the labellers in tasks: people, with a stage to play on, or the simulated one."""

import zlib
from collections.abc import Sequence

from prefloop.agents.desk import Desk
from prefloop.agents.environments import Act, make_env
from prefloop.agents.features import Features
from prefloop.agents.keyboard import Keyboard
from prefloop.agents.oracle import Oracle
from prefloop.agents.playing import Part
from prefloop.agents.reward import Ensemble
from prefloop.agents.settings import Teaching
from prefloop.agents.stage import Stage
from prefloop.agents.tasks import Pool, make_tasks, next_kinds
from prefloop.feedback.kind import Question, WritingQuestion
from prefloop.feedback.weights import WeightsQuestion
from prefloop.training.errors import TrainingError
from prefloop.training.simulated import SimulatedLabeller


class Asker:
    def __init__(
        self, desk: Desk, settings: Teaching, features: Features, oracle: Oracle | None, agent: Act
    ) -> None:
        self.desk, self.agent = desk, agent
        self.asks_on = True
        """False once the project's questions have all ended."""
        self._settings, self._features, self._oracle = settings, features, oracle
        self._simulated = oracle and SimulatedLabeller(desk.project, oracle.answer)
        self._stage: Stage | None = None

    def ask(self, answers: int, pool: Pool, ensemble: Ensemble) -> None:
        """Set tasks toward so many answers in all."""
        desk, settings, questions = self.desk, self._settings, self._adapt_questions()
        desk.poll()
        asked = [task.kind for task in desk.tasks.values()]
        kinds = next_kinds(questions, asked, desk.room(answers))
        self.asks_on = bool(desk.pending or next_kinds(questions, asked, 1))
        if not (self._stage or self._oracle) and any(one.is_live for one in questions):
            Keyboard.of(make_env(settings.env).action_space)
            self._stage = Stage(desk.project, self._part_of)
        if kinds:
            tasks = make_tasks(kinds, pool, ensemble, settings)
            if not tasks:
                raise TrainingError(
                    f"its episodes are too short for clips of {settings.clip_steps}"
                )
            desk.ask(tasks)
        if self._oracle and self._simulated and desk.queued:
            seed = settings.seed + desk.answers * 2**31
            self._oracle.agent = Part(settings.env, seed, None, self.agent, settings.clip_steps)
            self._simulated.answer(desk.queued)
            if reactions := self._oracle.reactions():
                desk.project.add(reactions)
            desk.poll()

    def close(self) -> None:
        if self._stage:
            self._stage.close()

    def _adapt_questions(self) -> Sequence[Question]:
        """A researcher may change them at any time, and cannot know the agent's features."""
        questions: list[Question] = list(self.desk.project.settings().questions)
        adapted = list(map(self._adapted, questions))
        if adapted != questions:
            self.desk.project.change(questions=[one.model_dump(mode="json") for one in adapted])
        return adapted

    def _adapted(self, question: Question) -> Question:
        if isinstance(question, WritingQuestion):
            return question.model_copy(update={"live": True})
        if isinstance(question, WeightsQuestion):
            return question.model_copy(update={"features": tuple(self._features.names)})
        return question

    def _part_of(self, prompt: str) -> Part | None:
        task, settings = self.desk.tasks.get(prompt), self._settings
        if task is None:
            return None
        if task.clips:
            return Part(settings.env, task.clips[0].episode.seed, task.clips[0])
        agent = self.agent if task.kind == "intervention" else None
        return Part(settings.env, zlib.crc32(prompt.encode()), None, agent, settings.clip_steps)
