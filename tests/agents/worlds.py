"""Small environments, and short ways to teach in them."""

import copy
import math
import os
from functools import cache

import gymnasium as gym
import numpy as np

from prefloop.agents.checkpoints import agreement
from prefloop.agents.desk import Desk
from prefloop.agents.environments import make_env
from prefloop.agents.exploring import explore
from prefloop.agents.features import Features
from prefloop.agents.inputs import Inputs
from prefloop.agents.oracle import Oracle
from prefloop.agents.playing import Part
from prefloop.agents.settings import Teaching, Temperament
from prefloop.agents.tasks import Pool, make_tasks, next_kinds
from prefloop.agents.teacher import Teacher
from prefloop.agents.truth import Truth
from prefloop.agents.video import Camera
from prefloop.training.runs import Run, open_record
from prefloop.training.simulated import SimulatedLabeller


class Corridor(gym.Env):
    """A walk on a line, which ends at either wall. Each step earns `pay`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, pay=1.0, seeded=True, render_mode=None):
        self.pay, self.seeded, self.render_mode = pay, seeded, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-0.3, 0.3) + (
            0 if self.seeded else os.urandom(1)[0] / 999
        )
        return np.float32([self.place]), {}

    def step(self, action):
        self.place = float(np.clip(self.place + (0.2 if action else -0.2), -1, 1))
        return np.float32([self.place]), self.pay, abs(self.place) == 1, False, {"pay": self.pay}

    def render(self):
        frame = np.full((41, 201, 3), 255, np.uint8)
        frame[:, int(95 + 95 * self.place) :][:, :10] = 0
        return frame


for name, given in {
    "Stay": {},
    "Leave": {"pay": -1.0},
    "Poisoned": {"pay": math.nan},
    "Unseeded": {"seeded": False},
}.items():
    gym.register(f"{name}-v0", Corridor, max_episode_steps=40, kwargs=given)


def one_a_step(observation, action):
    return 1.0


def swing_up(observations):
    """Pumps energy into a pendulum, and then balances it."""
    cosine, sine, speed = observations.T
    pump = np.sign(speed + 1e-9) * (15 * (1 - cosine) - speed**2 / 2)
    torque = np.where(cosine > 0.85, -10 * sine - 2 * speed, pump)
    return np.clip(torque, -2, 2).astype(np.float32)[:, None]


def idle(observations):
    return np.zeros((len(observations), 1), np.float32)


def flail(observations):
    """As strong as a person's keys, and to no purpose."""
    return np.where(observations[:, 2:] % 2 < 1, 2, -2).astype(np.float32)


truth_of = cache(Truth)


@cache
def random_play(env, seed):
    """The episodes, and the generator as they left it."""
    rng = np.random.default_rng(seed)
    return tuple(explore(make_env(env), 4000, rng)), rng


class Classroom:
    """The reward's side of the loop, on random play and with no agent to train."""

    def __init__(self, service, folder, questions, env="Pendulum-v1", filmed=False, **given):
        reader, temperament = given.pop("reader", None), Temperament(**given)
        self.settings = Teaching(env, "ppo", 100, 1000)
        self.episodes, rng = random_play(env, 0)
        self.rng = copy.deepcopy(rng)
        self.features, self.truth = Features(env, self.episodes), truth_of(env)
        named = {"features": self.features.names}
        questions = [one | named if one["kind"] == "weights" else one for one in questions]
        self.project = service.project(selection="requested", questions=questions)
        self.run = Run(open_record(folder, "agent train", {}), folder, self.project)
        camera = Camera(env) if filmed else None
        self.desk = Desk(self.project, "run", env, "Hold it **upright**.", camera)
        inputs = Inputs.of(make_env(env), self.episodes)
        self.teacher = Teacher(
            self.desk, self.settings, inputs, self.episodes, self.features, reader
        )
        self.oracle = Oracle(
            self.desk, self.truth, temperament, self.episodes, self.features, swing_up
        )
        self.oracle.agent = Part(env, 0, None, flail, 50)
        self.pool = Pool([(1, self.episodes)], self.rng)

    def ask(self, count):
        asked = [task.kind for task in self.desk.tasks.values()]
        kinds = next_kinds(self.project.settings().questions, asked, count)
        self.desk.ask(make_tasks(kinds, self.pool, self.teacher.ensemble, self.settings))

    def teach(self, count, judge=None):
        self.ask(count)
        assert SimulatedLabeller(self.project, judge or self.oracle.answer).answer(count) == count
        if reactions := self.oracle.reactions():
            self.project.add(reactions)
        return self.learn()

    def learn(self):
        self.teacher.learn(self.pool, self.rng, self.run)
        return self.agreement()

    def agreement(self):
        """With the truth, on clips that were not judged."""
        episodes, rng = random_play(self.settings.env, 1)
        fresh = Pool([(1, episodes)], copy.deepcopy(rng))
        return agreement(self.teacher.ensemble, self.truth, fresh.clips(20, 300))
