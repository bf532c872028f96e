"""What a user can set. Nothing here imports PyTorch."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["dpo", "ppo"]
PairChoice = Literal["chosen", "random"]

NEW_TOKENS = 128
DPO_BETA = 0.1
TARGET_KL = {"dpo": 10.0, "ppo": 6.0}
"""Nats per response. DPO spends more of them on noise, and so needs more for the same gain."""
STEP_SIZES = {"sft": 0.4, "reward": 0.1, "dpo": 0.8, "ppo": 0.5}
"""A learning rate times the model's width: the same step moves a wider layer's output further."""


@dataclass(frozen=True)
class Tuning:
    model: str
    seed: int = 0
    rank: int = 8
    batch_size: int = 8
    max_length: int = 2048
    learning_rate: float | None = None

    def rate(self, step: str, width: int) -> float:
        return self.learning_rate or STEP_SIZES[step] / max(width, 256)


@dataclass(frozen=True)
class Epochs:
    epochs: float = 1
    test_share: float = 0.1


@dataclass(frozen=True)
class Evaluation:
    reference: str
    pairs: int = 200
    max_new_tokens: int = NEW_TOKENS
    reward: str | None = None
    oracle: str | None = None


@dataclass(frozen=True)
class DpoSettings:
    max_new_tokens: int = NEW_TOKENS
    """Of the samples that measure the KL."""
    beta: float | None = None
    """A fixed KL penalty. Without it, the trained adapter is scaled to `target_kl`."""
    target_kl: float = TARGET_KL["dpo"]


@dataclass(frozen=True)
class PpoSettings:
    max_new_tokens: int = NEW_TOKENS
    beta: float | None = None
    """A fixed KL penalty. Without it, the penalty adapts to `target_kl`."""
    target_kl: float = TARGET_KL["ppo"]
    rollouts: int = 64
    epochs: int = 1
    clip: float = 0.2
    gae_lambda: float = 0.8


@dataclass(frozen=True)
class LoopSettings:
    method: Method
    labels: int
    max_new_tokens: int = NEW_TOKENS
    pairs: PairChoice = "chosen"
    beta: float | None = None
    target_kl: float | None = None
    oracle: str | None = None  # its name, so that a run is not resumed with another taste
