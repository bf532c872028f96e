"""Roll out, cut clips, choose queries, gather answers, refit the reward, train, repeat."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from prefloop.agents.asker import Asker
from prefloop.agents.checkpoints import Checkpoint, History, agreement, true_return
from prefloop.agents.desk import Desk
from prefloop.agents.environments import Act, make_env, play
from prefloop.agents.episodes import Episode
from prefloop.agents.exploring import explore
from prefloop.agents.features import Features, Named
from prefloop.agents.inputs import Inputs
from prefloop.agents.learner import Learner
from prefloop.agents.oracle import Oracle
from prefloop.agents.settings import Teaching, Temperament
from prefloop.agents.tasks import Pool
from prefloop.agents.teacher import Teacher
from prefloop.agents.truth import Truth
from prefloop.agents.video import Camera
from prefloop.client.project import ProjectClient
from prefloop.formats.saving import replacing
from prefloop.schemas.runs import Chart
from prefloop.training.requests import wait_for_answers
from prefloop.training.runs import Run, open_record

ROUNDS, LABELLED_ROUNDS, FIRST_SHARE = 20, 13, 0.2
RANDOM_STEPS, SLICE_STEPS = 12_000, 4096
TRIAL_EPISODES, FINAL_EPISODES = 8, 50
CHECKPOINT, CHECKPOINT_SECONDS, SNAPSHOTS = "checkpoint.pt", 20, 4

STEPS = "steps of the agent"
LEARNED = Chart(title="Learned return", x=STEPS, note="Of each checkpoint, by the latest reward.")
TRUE = Chart(title="True return", x=STEPS, note="By a reward that the agent never sees.")
AGREEMENT = Chart(
    title="Agreement of the two rewards", x=STEPS, note="The share of pairs of clips ordered alike."
)
LABELS = Chart(title="Labels used", x=STEPS)
TRUST = Chart(title="Trust in hints", x=STEPS, note="How far people's answers bear them out.")


@dataclass(frozen=True)
class Help:
    """What a run is given besides its settings."""

    truth: Truth
    temperament: Temperament | None = None  # of the simulated labeller, if there is one
    expert: Act | None = None
    features: Named | None = None
    reader: str | None = None  # the model that reads comments
    goal: str = ""
    names: Mapping[str, str | None] = field(default_factory=dict)
    """Of the functions and files among these, so that a run is not resumed with others."""


def teach(project: ProjectClient, settings: Teaching, given: Help, out: Path) -> Run:
    simulated = asdict(given.temperament) if given.temperament else {}
    named = asdict(settings) | {f"oracle_{name}": value for name, value in simulated.items()}
    run = Run(
        open_record(out, "agent train", named | dict(given.names), may_change=["labels"]),
        out,
        project,
    )
    if not run.was_done:
        with run:
            torch.set_num_threads(1)  # networks this small only lose by more
            _Loop(project, settings, given, out, run).go()
    return run


def labels_by(stage: int, labels: int) -> int:
    """The answers that a stage of training should have behind it."""
    share = FIRST_SHARE + (1 - FIRST_SHARE) * stage / LABELLED_ROUNDS
    return min(math.ceil(labels * share - 1e-9), labels)


class _Loop:
    """A run has ROUNDS stages. A round ends its stage only if the stage's answers are in."""

    def __init__(
        self, project: ProjectClient, settings: Teaching, given: Help, out: Path, run: Run
    ) -> None:
        self.settings, self.given, self.out, self.run = settings, given, out, run
        self.stage = self.rounds = self.rounds_waiting = 0
        self.trial_envs = [make_env(settings.env) for _ in range(TRIAL_EPISODES)]
        env, rng = self.trial_envs[0], np.random.default_rng(settings.seed)
        self.random_play = explore(env, min(RANDOM_STEPS, settings.steps // 4), rng)
        self.features = Features(settings.env, self.random_play, given.features)
        camera = None if given.temperament else Camera(settings.env)
        self.desk = Desk(project, run.record.id, settings.env, given.goal, camera)
        inputs = Inputs.of(env, self.random_play)
        self.teacher = Teacher(
            self.desk, settings, inputs, self.random_play, self.features, given.reader
        )
        self.history = History(self.teacher.ensemble)
        saved = (
            torch.load(out / CHECKPOINT, weights_only=True) if (out / CHECKPOINT).exists() else {}
        )
        self.rng = np.random.default_rng([settings.seed, 1 + saved.get("rounds", 0)])
        self.learner = Learner(settings, self.teacher.ensemble, self.rng)
        self._load(saved) if saved else self.learner.remember(self.random_play)
        self._saved_at, oracle = time.monotonic(), None
        if given.temperament:
            known = self.random_play, self.features, given.expert
            oracle = Oracle(self.desk, given.truth, given.temperament, *known)
        self.asker = Asker(self.desk, settings, self.features, oracle, self.learner.frozen())

    def go(self) -> None:
        self.run.set_asking(True)
        self._learn_reward()  # which also finds the tasks that were set before a stop
        try:
            while self.stage < ROUNDS:
                self._ask()
                self._learn_reward()
                has_answers = self._has_answers()
                if has_answers or self.rounds_waiting < ROUNDS:
                    self._train()
                    self.stage += has_answers
                    self.rounds_waiting = 0 if has_answers else self.rounds_waiting + 1
                    self._review(has_answers)
                else:
                    self._rest()
        finally:
            self.asker.close()
        self._finish()

    def _ask(self) -> None:
        """People are kept a stage ahead."""
        ahead, labels = not self.given.temperament, self.settings.labels
        self.asker.ask(labels_by(self.stage + ahead, labels), self._pool(), self.teacher.ensemble)
        self.run.set_asking(self.asker.asks_on and self.desk.answers < labels)

    def _has_answers(self) -> bool:
        return (
            self.desk.answers >= labels_by(self.stage, self.settings.labels)
            or not self.asker.asks_on
        )

    def _learn_reward(self) -> None:
        lesson = self.teacher.learn(self._pool(), self.rng, self.run)
        self.learner.remember(lesson.shown)
        if lesson.demonstrated and self.stage < ROUNDS // 4:
            self.learner.imitate(lesson.demonstrated, self.random_play, self.rng)
        # A reward from the first few answers would only drive the agent into a corner.
        is_ready = self.stage or 2 * self.desk.answers >= labels_by(0, self.settings.labels)
        weight = bool(self.teacher.has_learned and is_ready)
        self.learner.follow_reward([*self.random_play, *self.learner.recent], weight=weight)

    def _train(self) -> None:
        learner, each = self.learner, self.settings.steps / ROUNDS
        self.rounds += 1
        until, polled_at = max(self.rounds * each, learner.steps + 1), time.monotonic()
        while learner.steps < until:
            learner.train(math.ceil(min(SLICE_STEPS, until - learner.steps)), self.stage / ROUNDS)
            if not self.given.temperament and time.monotonic() - polled_at > 1:
                self._ask()
                polled_at = time.monotonic()

    def _review(self, ends_stage: bool) -> None:
        run, learner, truth = self.run, self.learner, self.given.truth
        self.asker.agent, steps = learner.frozen(), learner.steps
        episodes = play(self.trial_envs, range(TRIAL_EPISODES), self.asker.agent)
        self.history.add(Checkpoint(steps, learner.weights(), episodes))
        learned = self.history.learned_returns()
        for checkpoint, value in zip(self.history.checkpoints, learned, strict=True):
            run.log(LEARNED, checkpoint.steps, {"learned": float(value)})
        message = f"Step {steps:,}, with {self.desk.answers:,} of {self.settings.labels:,} labels."
        same = Pool([(1, self.random_play), (1, episodes)], np.random.default_rng(0))
        clips = same.clips(self.settings.clip_steps, 100)
        if clips and (agreed := agreement(self.teacher.ensemble, truth, clips)) is not None:
            run.log(TRUE, steps, {"true": true_return(truth, episodes)})
            run.log(AGREEMENT, steps, {"agreement": agreed})
            message += f" True return {true_return(truth, episodes):.1f}."
        run.log(LABELS, steps, {"answers": self.desk.answers})
        if self.teacher.trust:
            run.log(TRUST, steps, self.teacher.trust)
        if ends_stage and (self.stage == 1 or self.stage % (ROUNDS // SNAPSHOTS) == 0):
            (self.out / "checkpoints").mkdir(exist_ok=True)
            learner.export(learner.weights(), self.out / "checkpoints" / f"step-{steps}.zip")
        if self.stage == ROUNDS or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self._save()
        run.advance(self.stage / ROUNDS, message)

    def _rest(self) -> None:
        """It has trained for a whole run's length on the same answers, and more would not help."""
        self._save()
        answers = self.desk.answers
        while self.desk.answers == answers and not self._has_answers():
            self.run.advance(None, f"Waiting for labels, with {answers:,} so far.", "waiting")
            wait_for_answers(self.desk.project, self.run)
            self._ask()
        self.run.warn("obstacle", None)
        self.rounds_waiting = ROUNDS - 2

    def _finish(self) -> None:
        best, truth = self.history.best(), self.given.truth
        self.learner.export(best.weights, self.out / "policy.zip")
        envs = [make_env(self.settings.env) for _ in range(FINAL_EPISODES)]
        seeds = range(TRIAL_EPISODES, TRIAL_EPISODES + FINAL_EPISODES)
        episodes = play(envs, seeds, self.learner.frozen(best.weights))
        has_reward = any(truth.of_episode(one).any() for one in [*episodes, *self.random_play])
        true = true_return(truth, episodes) if has_reward else None
        if not self.teacher.has_learned:
            self.run.warn("ties", "No answer told two behaviours apart, so nothing was learned.")
        self.run.conclude(
            f"Trained on {self.desk.answers:,} labels, and kept the agent of step {best.steps:,}."
            + (
                f" Its true return is {true:.1f} over {FINAL_EPISODES} new episodes."
                if has_reward
                else ""
            ),
            labels=self.desk.answers,
            steps=self.learner.steps,
            kept_step=best.steps,
            true_return=true,
        )

    def _pool(self) -> Pool:
        tried: Sequence[Episode] = (
            self.history.checkpoints[-1].episodes if self.history.checkpoints else ()
        )
        return Pool([(1, self.random_play), (3, list(self.learner.recent)), (1, tried)], self.rng)

    def _save(self) -> None:
        state = {
            "stage": self.stage,
            "rounds": self.rounds,
            "learner": self.learner.state_dict(),
            "teacher": self.teacher.state_dict(),
            "history": self.history.state_dict(self.settings.env),
            "labels": self.settings.labels,
        }
        with replacing(self.out / CHECKPOINT) as file:
            torch.save(state, file)
        self._saved_at = time.monotonic()

    def _load(self, saved: dict[str, Any]) -> None:
        self.stage, self.rounds = saved["stage"], saved["rounds"]
        # With more labels to come, it goes back to the stage that its answers have earned.
        while self.stage and labels_by(self.stage - 1, self.settings.labels) > saved["labels"]:
            self.stage -= 1
        self.learner.load_state_dict(saved["learner"])
        self.teacher.load_state_dict(saved["teacher"])
        self.history.load_state_dict(saved["history"], self.trial_envs[0])
