"""Observations and actions as networks take them: flat, and of about unit size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.preprocessing import preprocess_obs

from prefloop.agents.environments import Env
from prefloop.agents.episodes import Clip, Episode
from prefloop.learning.arrays import Singles


@dataclass(frozen=True)
class Scale:
    """Fixed for a run, so that a network's inputs never drift. Only a Box is rescaled."""

    space: spaces.Space[Any]
    centre: Singles | float = 0.0
    size: Singles | float = 1.0

    @classmethod
    def of(cls, space: spaces.Space[Any], seen: NDArray[Any]) -> "Scale":
        if not isinstance(space, spaces.Box):
            return cls(space)
        sd = seen.std(0)
        # A trained agent goes where random play never did, so the bounds count if they mean it.
        span = space.high.astype(np.float64) - space.low
        size = np.maximum(sd, np.where(span < 1000 * sd, span / 8, 0))
        return cls(
            space, seen.mean(0).astype(np.float32), np.where(size, size, 1).astype(np.float32)
        )

    def scaled(self, values: NDArray[Any]) -> NDArray[Any]:
        if not isinstance(self.space, spaces.Box):
            return values
        return np.asarray((values - self.centre) / self.size, dtype=np.float32)

    def flat(self, scaled: NDArray[Any]) -> torch.Tensor:
        """[count, numbers], with categories one-hot."""
        coded = preprocess_obs(torch.as_tensor(scaled), self.space, normalize_images=False)
        assert isinstance(coded, torch.Tensor)
        return coded.reshape(len(scaled), spaces.flatdim(self.space))


@dataclass(frozen=True)
class Inputs:
    observation: Scale
    action: Scale

    @classmethod
    def of(cls, env: Env, episodes: Sequence[Episode]) -> "Inputs":
        return cls(
            Scale.of(env.observation_space, np.concatenate([e.observations for e in episodes])),
            Scale.of(env.action_space, np.concatenate([e.actions for e in episodes])),
        )

    @property
    def width(self) -> int:
        return spaces.flatdim(self.observation.space) + spaces.flatdim(self.action.space)

    def of_clips(self, clips: Sequence[Clip]) -> torch.Tensor:
        """[steps, width], for the steps before each clip's episode ended."""
        observations = np.concatenate([clip.observations for clip in clips])
        actions = np.concatenate([clip.actions for clip in clips])
        return self.of_scaled(self.observation.scaled(observations), actions)

    def of_scaled(self, observations: NDArray[Any], actions: NDArray[Any]) -> torch.Tensor:
        parts = self.observation.flat(observations), self.action.flat(self.action.scaled(actions))
        return torch.cat(parts, 1)
