"""Episodes and clips. Neither holds a reward."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

LONGEST_CLIP = 1_000_000


@dataclass(frozen=True, eq=False)
class Episode:
    """An environment reset with `seed` goes through it again when given the same actions."""

    seed: int
    observations: NDArray[Any]  # [steps, ...]: each before its action
    actions: NDArray[Any]  # [steps, ...]
    ended: bool  # in a terminal state, as against running out of time or being left

    def __len__(self) -> int:
        return len(self.actions)


@dataclass(frozen=True, eq=False)
class Clip:
    """Where an episode ends within a clip, the rest is spent in the absorbing state."""

    episode: Episode
    start: int
    length: int
    by: str = ""  # tells apart the clips of two policies that did the same

    @classmethod
    def whole(cls, episode: Episode) -> "Clip":
        return cls(episode, 0, len(episode))

    @property
    def stop(self) -> int:
        return max(min(self.start + self.length, len(self.episode)), self.start)

    @property
    def observations(self) -> NDArray[Any]:
        return self.episode.observations[self.start : self.stop]

    @property
    def actions(self) -> NDArray[Any]:
        return self.episode.actions[self.start : self.stop]

    def part(self, start: int, length: int) -> "Clip":
        return Clip(self.episode, self.start + start, length)

    def check(self) -> None:
        if not (0 <= self.start < len(self.episode) and 0 < self.length <= LONGEST_CLIP):
            raise ValueError("the clip lies outside its episode")
        if not self.episode.ended and len(self.actions) < self.length:
            raise ValueError("the clip runs past its episode")

    @cached_property
    def name(self) -> str:
        """It tells a labeller nothing."""
        place = f"{self.episode.seed} {self.start} {self.length} {self.by}".encode()
        return hashlib.sha256(place + self.episode.actions[: self.stop].tobytes()).hexdigest()[:12]

    def recipe(self, env: str) -> dict[str, Any]:
        """All that it takes to make the clip again, as JSON."""
        return {
            "env": env,
            "seed": self.episode.seed,
            "start": self.start,
            "length": self.length,
            "by": self.by,
            "actions": self.episode.actions[: self.stop].tolist(),
        }
