"""Named features of a step, on which people can put weights."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefloop.agents.episodes import Clip, Episode
from prefloop.feedback.weights import MOST_FEATURES, Weights
from prefloop.learning.arrays import Floats
from prefloop.training.errors import TrainingError

Named = Callable[[Any, Any], Mapping[str, float]]
"""Of an observation and an action."""

GOING_ON = "the episode goes on"
_KNOWN = {
    "CartPole": "cart's position, cart's velocity, pole's angle, pole's angular velocity",
    "Pendulum": "height of the tip, tip's place to the left, angular velocity",
    "MountainCar": "position, velocity",
    "MountainCarContinuous": "position, velocity",
    "Acrobot": "cosine of joint 1, sine of joint 1, cosine of joint 2, sine of joint 2, "
    "velocity of joint 1, velocity of joint 2",
}


class Features:
    """Without `named`, they are the numbers of an observation and an action, and their sizes."""

    def __init__(self, env: str, episodes: Sequence[Episode], named: Named | None = None) -> None:
        self._env, self._episodes, self._named = env, episodes, named

    @cached_property
    def names(self) -> list[str]:
        first = self._episodes[0]
        observation, action = first.observations[0], first.actions[0]
        if self._named:
            names = list(self._named(observation, action))
        else:
            known = _KNOWN.get(self._env.partition("-")[0])
            plain = known.split(", ") if known else _numbered("observation", observation)
            plain += _numbered("action", action)
            names = [*plain, *(f"size of {name}" for name in plain)]
        if len(names) >= MOST_FEATURES:
            raise TrainingError(f"{len(names)} features are too many to weigh; use --features")
        return names + [GOING_ON] * any(episode.ended for episode in self._episodes)

    def of(self, clip: Clip) -> Floats:
        """[length, names], in standard deviations of random play. After the end, all are 0."""
        lived = (self._raw(clip) - self._usual[0]) / self._usual[1]
        lived = np.column_stack([lived, np.ones(len(lived))])[:, : len(self.names)]
        return np.pad(lived, ((0, clip.length - len(lived)), (0, 0)))

    def proxy(self, told: Sequence[Weights]) -> Callable[[Clip], Floats]:
        """The reward of each step, by the mean of these weights."""
        weights = np.mean([[one.weights.get(name, 0) for name in self.names] for one in told], 0)
        return cache(lambda clip: self.of(clip) @ weights)

    @cached_property
    def _usual(self) -> tuple[Floats, Floats]:
        raw = np.concatenate([self._raw(Clip.whole(episode)) for episode in self._episodes])
        return raw.mean(0), np.where(raw.std(0), raw.std(0), 1)

    def _raw(self, clip: Clip) -> Floats:
        observations, actions = clip.observations, clip.actions
        if self._named:
            names = [name for name in self.names if name != GOING_ON]
            rows = (self._named(*step) for step in zip(observations, actions, strict=True))
            return np.array([[row[name] for name in names] for row in rows]).reshape(-1, len(names))
        flat = [
            part.reshape(len(part), math.prod(part.shape[1:])) for part in (observations, actions)
        ]
        plain = np.column_stack(flat).astype(np.float64)
        return np.column_stack([plain, np.abs(plain)])


def _numbered(role: str, example: NDArray[Any]) -> list[str]:
    return [f"{role} {at}" for at in range(example.size)] if example.size > 1 else [role]
