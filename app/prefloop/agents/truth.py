"""The only reader of an environment's own reward: for the simulated labeller, and to evaluate."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from prefloop.agents.environments import make_env
from prefloop.agents.episodes import Clip, Episode
from prefloop.learning.arrays import Floats

StepReward = Callable[[Any, Any], float]
"""Of an observation and an action."""


class Truth:
    """`reward` stands in for the environment's own."""

    def __init__(self, env: str, reward: StepReward | None = None) -> None:
        self._env, self._reward = make_env(env), reward
        self._known = WeakKeyDictionary[Episode, Floats]()

    def of_episode(self, episode: Episode) -> Floats:
        if episode not in self._known:
            if self._reward:
                earned = list(map(self._reward, episode.observations, episode.actions))
            else:
                self._env.reset(seed=episode.seed)
                earned = [float(self._env.step(action)[1]) for action in episode.actions]
            self._known[episode] = np.array(earned, dtype=np.float64)
        return self._known[episode]

    def of_clip(self, clip: Clip) -> Floats:
        """[clip.length]. After its end an episode earns nothing."""
        earned = self.of_episode(clip.episode)[clip.start : clip.stop]
        return np.pad(earned, (0, clip.length - len(earned)))
