"""The agent as it was after each round, with how it played then."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from prefloop.agents.environments import Env, clip_from
from prefloop.agents.episodes import Clip, Episode
from prefloop.agents.reward import Ensemble
from prefloop.agents.truth import Truth
from prefloop.learning.arrays import Floats

KEPT = 30


@dataclass(frozen=True)
class Checkpoint:
    steps: int
    weights: dict[str, torch.Tensor]
    episodes: Sequence[Episode]  # from the same seeds in each checkpoint


@dataclass
class History:
    """A better reward can change which checkpoint is best, so the latest judges them all."""

    ensemble: Ensemble
    checkpoints: list[Checkpoint] = field(default_factory=list)

    def add(self, checkpoint: Checkpoint) -> None:
        self.checkpoints.append(checkpoint)
        if len(self.checkpoints) > KEPT:
            best = self.best()
            gaps = np.diff([one.steps for one in self.checkpoints[:-1]]).astype(np.float64)
            gaps[[one is best for one in self.checkpoints[1:-1]]] = np.inf
            del self.checkpoints[gaps.argmin() + 1]

    def learned_returns(self) -> Floats:
        clips = [Clip.whole(episode) for one in self.checkpoints for episode in one.episodes]
        returns = [each.mean(0).sum() for each in self.ensemble.of_clips(clips)]
        return np.asarray(np.reshape(returns, (len(self.checkpoints), -1)).mean(1))

    def best(self) -> Checkpoint:
        """By the learned reward, and among equals the latest."""
        return self.checkpoints[-1 - int(self.learned_returns()[::-1].argmax())]

    def state_dict(self, env: str) -> list[dict[str, Any]]:
        return [
            vars(one) | {"episodes": [Clip.whole(e).recipe(env) for e in one.episodes]}
            for one in self.checkpoints
        ]

    def load_state_dict(self, saved: Sequence[dict[str, Any]], env: Env) -> None:
        for one in saved:
            episodes = [clip_from(env, recipe).episode for recipe in one["episodes"]]
            self.checkpoints.append(Checkpoint(one["steps"], one["weights"], episodes))


def true_return(truth: Truth, episodes: Sequence[Episode]) -> float:
    return float(np.mean([truth.of_episode(episode).sum() for episode in episodes]))


def agreement(ensemble: Ensemble, truth: Truth, clips: Sequence[Clip]) -> float | None:
    """The share of pairs of clips that both rewards order alike, of those that truly differ."""
    learned = np.array([each.mean(0).sum() for each in ensemble.of_clips(clips)])
    true = np.array([truth.of_clip(clip).sum() for clip in clips])
    ahead = true[:, None] > true[None] + 1e-9
    return float((learned[:, None] > learned[None])[ahead].mean()) if ahead.any() else None
