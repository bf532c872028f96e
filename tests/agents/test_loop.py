"""`prefloop agent`, from the command to a policy."""

import json
import os
import re
import signal
import subprocess

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from prefloop import Client
from prefloop.agents import loop
from prefloop.training.errors import TrainingError
from prefloop.training.runs import record_in
from tests.support.service import PREFLOOP, eventually

WORLDS = "tests.agents.worlds"


@pytest.fixture
def train(command, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "ROUNDS", 4)
    monkeypatch.setattr(loop, "LABELLED_ROUNDS", 2)

    def train_(world, algorithm, *more, out="run", labels=30, oracle="true-reward"):
        given = ["--algorithm", algorithm, "--labels", labels, "--oracle", oracle, "--json"]
        small = ["--steps", 8000, "--clip-steps", 12, "--out", tmp_path / out]
        return json.loads(command("agent", "train", f"{WORLDS}:{world}", *given, *small, *more))

    return train_


def return_of(algorithm, file, world):
    model = {"ppo": PPO, "dqn": DQN}[algorithm].load(file)
    return evaluate_policy(model, Monitor(gym.make(f"{WORLDS}:{world}")), 10)[0]


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.parametrize(("world", "least"), [("Stay-v0", 39), ("Leave-v0", -6.5)])
def test_tasks_that_should_last_and_that_should_end_are_both_learned(
    train, tmp_path, algorithm, world, least
):
    assert train(world, algorithm)["labels"] == 30
    assert return_of(algorithm, tmp_path / "run" / "policy.zip", world) >= least


def test_the_environments_reward_reaches_only_the_labeller(train, tmp_path):
    """With NaN for a reward and the same answers, a seed gives the very same policy."""
    train("Stay-v0", "dqn", out="plain")
    train("Poisoned-v0", "dqn", out="poisoned", oracle=f"{WORLDS}:one_a_step")
    plain, poisoned = (DQN.load(tmp_path / n / "policy.zip").policy for n in ("plain", "poisoned"))
    assert all(map(torch.equal, plain.parameters(), poisoned.parameters()))


def test_a_stopped_run_resumes_and_asks_for_no_more_than_its_labels(
    train, tmp_path, monkeypatch, sqlite_service
):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    go_on, stages = loop._Loop._train, []

    def stop_once(self):
        stages.append(self.stage)
        if stages == [0, 1]:
            raise TrainingError("stopped")
        go_on(self)

    monkeypatch.setattr(loop._Loop, "_train", stop_once)
    with pytest.raises(TrainingError, match="stopped"):
        train("Stay-v0", "dqn")
    train("Stay-v0", "dqn")
    assert stages == [0, 1, 1, 2, 3]
    project = sqlite_service.client.project(record_in(tmp_path / "run").project)
    assert project.progress().answers == 30
    (run,) = project.runs()
    assert set(project.run_judgements(run.id)) == {one.id for one in project.judgements()}
    titles = {"Learned return", "True return", "Agreement of the two rewards", "Labels used"}
    assert {chart.title for chart in run.charts} == titles

    assert train("Stay-v0", "dqn", labels=40)["labels"] == 40
    with pytest.raises(TrainingError, match="whose seed is 0, not 1"):
        train("Stay-v0", "dqn", "--seed", 1)


def test_checkpoints_are_judged_blind_on_a_leaderboard(train, command, tmp_path):
    train("Stay-v0", "ppo")
    model = PPO.load(first := min((tmp_path / "run" / "checkpoints").iterdir()))
    model.policy.action_net.bias.data[0] = 99
    model.save(first.with_name("step-1.zip"))
    given = ["--labels", 30, "--oracle", "true-reward", "--json"]
    *others, last = json.loads(command("agent", "compare", tmp_path / "run", *given))
    assert last["source"] == "step 1"
    assert last["low"] < last["score"] < last["high"] < others[0]["score"]


@pytest.mark.parametrize(
    ("env", "algorithm", "cause"),
    [
        (f"{WORLDS}:Unseeded-v0", "ppo", "cannot be put back into a state"),
        ("Pendulum-v1", "dqn", "DQN needs discrete actions"),
        ("Pendullum-v1", "ppo", "Did you mean"),
        ("Blackjack-v1", "ppo", "one array"),
    ],
)
def test_an_environment_that_will_not_do_is_refused(command, tmp_path, env, algorithm, cause):
    with pytest.raises(TrainingError, match=cause):
        command("agent", "train", env, "--algorithm", algorithm, "--labels", 5, "--out", tmp_path)


def test_the_agent_trains_on_while_people_are_away_and_late_answers_count(tmp_path):
    arguments = f"""agent train {WORLDS}:Stay-v0 --algorithm dqn --labels 4 --steps 1000
        --clip-steps 10 --out {tmp_path}"""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFLOOP_")}
    with subprocess.Popen(
        [*PREFLOOP, *arguments.split()], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url, token = re.match(r"Labeller: +(.*)/join/(.*)", process.stdout.readline()).groups()
            record = eventually(
                lambda: (r := record_in(tmp_path)) and r.report.state == "waiting" and r, 120
            )
            assert record.report.charts[0].lines["learned"][-1].x >= 1000
            labeller = Client(url, token)
            for _ in range(4):
                task = eventually(lambda: labeller.assignments(record.project).assignments)[0]
                assert [one.media[0].type for one in task.candidates] == ["video/mp4"] * 2
                labeller.answer(task.id, choice="a")
            assert process.wait(120) == 0
        finally:
            process.send_signal(signal.SIGKILL)
    assert len(record_in(tmp_path).judgements) == 4
    assert DQN.load(tmp_path / "policy.zip").predict(np.float32([0.5]))[0] in (0, 1)
