"""People judge policies against each other blind, which gives a leaderboard."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np

from prefloop.agents.desk import Desk, Task
from prefloop.agents.environments import Act, make_env, play
from prefloop.agents.episodes import Clip
from prefloop.agents.features import Features
from prefloop.agents.oracle import Oracle
from prefloop.agents.saved import load_policy
from prefloop.agents.settings import Temperament
from prefloop.agents.truth import Truth
from prefloop.agents.video import Camera
from prefloop.client.project import ProjectClient
from prefloop.schemas.fits import SourceScore
from prefloop.schemas.runs import RunReport
from prefloop.training.errors import TrainingError
from prefloop.training.requests import wait_for_answers
from prefloop.training.runs import Record, Run
from prefloop.training.simulated import SimulatedLabeller

LONGEST_SHOWN = 250
"""Steps from the start of an episode: ten seconds."""


def contest(
    project: ProjectClient, run: Record, folder: Path, labels: int, truth: Truth | None, goal: str
) -> list[SourceScore]:
    """Each task starts two checkpoints from the same state. `truth` simulates the labeller."""
    env, algorithm = (str(run.report.settings[name]) for name in ("env", "algorithm"))
    files = sorted(folder.glob("checkpoints/step-*.zip"), key=lambda file: int(file.stem[5:]))
    policies = {file.stem.replace("-", " "): load_policy(file, algorithm) for file in files}
    if len(policies) < 2:
        raise TrainingError(f"{folder} has fewer than two checkpoints so far")
    questions = [one.model_dump(mode="json") for one in project.settings().questions]
    if not any(one["kind"] == "comparison" for one in questions):
        project.change(questions=[*questions, {"kind": "comparison"}])

    desk = Desk(project, f"{run.id}-contest", env, goal, None if truth else Camera(env))
    desk.judgements()
    oracle = Oracle(desk, truth, Temperament(), (), Features(env, ()), None) if truth else None
    simulated = SimulatedLabeller(project, oracle.answer) if oracle else None
    report = RunReport(kind="agent compare", settings={"run": run.id, "labels": labels})
    with Run(Record(id=desk.run, report=report), folder / "contest", project) as progress:
        progress.set_asking(True)
        desk.poll()
        while desk.answers < labels:
            first = len(desk.tasks)
            desk.ask([_match(env, policies, first + at) for at in range(desk.room(labels))])
            progress.advance(desk.answers / labels, f"{desk.answers} of {labels} pairs.", "waiting")
            wait_for_answers(project, progress, simulated, desk.queued)
            desk.poll()
        progress.conclude("The result is on the leaderboard.")
    return [one for one in project.leaderboard(fit=project.fit().id) if one.source in policies]


def _match(env: str, policies: Mapping[str, Act], number: int) -> Task:
    """All pairs come in turn."""
    pairs, seed = list(combinations(policies, 2)), 2**20 + number
    names = pairs[
        np.random.default_rng(number // len(pairs)).permutation(len(pairs))[number % len(pairs)]
    ]
    episodes = [play([make_env(env)], [seed], policies[name])[0] for name in names]
    length = min(LONGEST_SHOWN, max(map(len, episodes)))
    clips = [
        Clip(episode, 0, length, by=name) for episode, name in zip(episodes, names, strict=True)
    ]
    return Task("comparison", clips, names)
