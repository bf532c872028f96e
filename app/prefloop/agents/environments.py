"""Making environments, and playing episodes again. No reward leaves this module."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt

from prefloop.agents.episodes import Clip, Episode
from prefloop.training.errors import TrainingError

Env = gym.Env[Any, Any]
Act = Callable[[NDArray[Any]], NDArray[Any]]
"""From a batch of observations to a batch of actions."""

LONGEST_EPISODE = 1000
"""For an environment that sets no limit of its own."""
LARGEST_OBSERVATION = 10_000
_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class _Recipe(BaseModel):
    seed: NonNegativeInt
    start: int
    length: int
    by: str = ""
    actions: list[Any] = Field(min_length=1)


def make_env(name: str, *, drawn: bool = False) -> Env:
    """`name` is a Gymnasium id, or `module:id` where importing the module registers it."""
    options: dict[str, Any] = {"render_mode": "rgb_array"} if drawn else {}
    try:
        env = gym.make(name, disable_env_checker=True, **options)
    except (gym.error.Error, ImportError, TypeError) as error:
        raise TrainingError(f"cannot make the environment {name!r}: {error}") from None
    if drawn and "rgb_array" not in env.metadata.get("render_modes", ()):
        raise TrainingError(f"{name} cannot draw itself as rgb_array, so people cannot watch it")
    is_limited = env.spec and env.spec.max_episode_steps
    return env if is_limited else gym.wrappers.TimeLimit(env, LONGEST_EPISODE)


def check_env(name: str, algorithm: str, *, drawn: bool) -> None:
    with make_env(name, drawn=drawn) as env:
        for role, space in (("observations", env.observation_space), ("actions", env.action_space)):
            if remedy := _remedy(space, acted=role == "actions"):
                raise TrainingError(
                    f"the {role} of {name} are {space}: register it with a wrapper that {remedy}"
                )
        if algorithm == "dqn" and not isinstance(env.action_space, spaces.Discrete):
            raise TrainingError(f"DQN needs discrete actions, which {name} lacks; use ppo")
        env.action_space.seed(0)
        actions = [env.action_space.sample() for _ in range(50)]
        first, again = (replay(env, 0, actions) for _ in range(2))
    if len(first) != len(again) or not np.allclose(first.observations, again.observations):
        raise TrainingError(
            f"{name} cannot be put back into a state: the same seed and actions gave another "
            "episode. Its randomness must come from self.np_random, which reset(seed) seeds"
        )


def _remedy(space: spaces.Space[Any], *, acted: bool) -> str | None:
    """What a space needs before Stable-Baselines3 can use it."""
    if not isinstance(space, _SPACES) or spaces.flatdim(space) > LARGEST_OBSERVATION:
        return f"makes them one array of at most {LARGEST_OBSERVATION:,} numbers"
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and np.any(space.start):
        return "counts them from 0"
    if isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim != 1:
        return "gives them one dimension"
    if isinstance(space, spaces.Box) and not space.shape:
        return "gives them one dimension"
    if acted and isinstance(space, spaces.MultiBinary) and not isinstance(space.n, int):
        return f"makes them MultiBinary({spaces.flatdim(space)})"
    if acted and isinstance(space, spaces.Box) and not space.is_bounded():
        return "gives them finite bounds"
    return None


def replay(env: Env, seed: int, actions: Iterable[Any]) -> Episode:
    """The environment is left in the state after the last action."""
    recorder = Recorder(env, lambda: seed)
    recorder.reset()
    for action in actions:
        recorder.step(action)
        if recorder.finished:
            return recorder.finished[0]
    return recorder.so_far()


def clip_from(env: Env, recipe: Mapping[str, Any]) -> Clip:
    """Raises ValueError if it is no clip of this environment: it may come from any labeller."""
    try:
        read = _Recipe.model_validate(recipe)
        actions = np.array(read.actions, dtype=env.action_space.dtype)
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from None
    if not all(env.action_space.contains(action) for action in np.unique(actions, axis=0)):
        raise ValueError("the environment has no such action")
    clip = Clip(replay(env, read.seed, actions), read.start, read.length, read.by)
    clip.check()
    return clip


def play(envs: list[Env], seeds: Iterable[int], act: Act) -> list[Episode]:
    """One episode in each environment, side by side."""
    recorders = [Recorder(env, [seed].pop) for env, seed in zip(envs, seeds, strict=True)]
    seen = {recorder: recorder.reset()[0] for recorder in recorders}
    while seen:
        for recorder, action in zip(list(seen), act(np.array(list(seen.values()))), strict=True):
            seen[recorder] = recorder.step(action)[0]
            if recorder.finished:
                del seen[recorder]
    return [recorder.finished[0] for recorder in recorders]


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps episodes, each from a seed of its own, and hides the reward and the step's info."""

    def __init__(
        self, env: Env, next_seed: Callable[[], int], finished: deque[Episode] | None = None
    ) -> None:
        super().__init__(env)
        self.finished = deque[Episode]() if finished is None else finished
        self._next_seed = next_seed

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        self._seed = self._next_seed()
        self._observations = [np.array(self.env.reset(seed=self._seed)[0])]
        self._actions: list[NDArray[Any]] = []
        return self._observations[0], {}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        action = np.array(action, dtype=self.action_space.dtype)
        observation, _, ended, out_of_time, _ = self.env.step(action[()])
        self._actions.append(action)
        self._observations.append(np.array(observation))
        if ended or out_of_time:
            self.finished.append(self.so_far(ended=bool(ended)))
        return observation, 0.0, ended, out_of_time, {}

    def so_far(self, *, ended: bool = False) -> Episode:
        return Episode(
            self._seed, np.array(self._observations[:-1]), np.array(self._actions), ended
        )
