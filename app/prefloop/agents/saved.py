"""Policies that Stable-Baselines3 has saved."""

from pathlib import Path

from stable_baselines3 import DQN, PPO

from prefloop.agents.environments import Act
from prefloop.training.errors import TrainingError


def load_policy(file: Path, algorithm: str) -> Act:
    """The file holds pickles, so it must be the user's own."""
    try:
        model = (PPO if algorithm == "ppo" else DQN).load(file, device="cpu")
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise TrainingError(f"cannot load {file} as a {algorithm} policy: {error}") from None
    return lambda observations: model.predict(observations, deterministic=True)[0]
