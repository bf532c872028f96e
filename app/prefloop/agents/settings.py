"""What a user can set. Nothing here imports PyTorch."""

from dataclasses import dataclass
from typing import Literal

Algorithm = Literal["ppo", "dqn"]
QueryChoice = Literal["disagreement", "random"]

STEPS: dict[Algorithm, int] = {"ppo": 300_000, "dqn": 150_000}
TRUE_REWARD = "true-reward"


@dataclass(frozen=True)
class Teaching:
    env: str
    algorithm: Algorithm
    labels: int
    steps: int
    seed: int = 0
    clip_steps: int = 50
    discount: float = 0.99
    ensemble: int = 4
    queries: QueryChoice = "disagreement"


@dataclass(frozen=True)
class Temperament:
    """Of a simulated labeller. The units are those of a clip's return."""

    noise: float = 0
    """The scale of logistic noise on the gap between two clips."""
    discount: float = 1
    """Below 1, a clip's later steps count for less."""
    indifference: float = 0
    """A gap up to this is a tie."""
    face: float | None = None
    """How closely one channel of their face follows the reward. None if they are not filmed."""
