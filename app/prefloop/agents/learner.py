"""Stable-Baselines3's PPO and DQN, on a reward that changes while they learn."""

import copy
import io
import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper

from prefloop.agents.environments import Act, Recorder, make_env
from prefloop.agents.episodes import Clip, Episode
from prefloop.agents.inputs import Inputs
from prefloop.agents.reward import Ensemble
from prefloop.agents.settings import Teaching
from prefloop.formats.saving import replacing
from prefloop.learning.arrays import Floats

ENVS = 16
RECENT_EPISODES = 200
LEAST_SCALE = 0.3
"""A reward that is flatter than this is mostly noise, and is not blown up to unit size."""
STEP_REWARD = 0.1
IMITATION_UPDATES, IMITATION_RATE = 200, 3e-3

PPO_SETTINGS: dict[str, Any] = {
    "learning_rate": 2e-3,
    "n_steps": 128,
    "batch_size": 256,
    "n_epochs": 8,
    "gamma": 0.98,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
}
DQN_SETTINGS: dict[str, Any] = {
    "learning_rate": 1e-3,
    "buffer_size": 200_000,
    "learning_starts": 0,
    "batch_size": 128,
    "gamma": 0.99,
    "n_steps": 4,
    "train_freq": 16,
    "gradient_steps": 20,
    "target_update_interval": 768,
    "policy_kwargs": {"net_arch": [128, 128]},
}
_BUFFERED = ("observations", "next_observations", "actions", "dones", "timeouts")


class Taught(VecEnvWrapper):
    """Gives scaled observations, and the learned reward, normalised."""

    def __init__(self, envs: VecEnv, ensemble: Ensemble) -> None:
        space = envs.observation_space
        if isinstance(space, spaces.Box):
            space = spaces.Box(-np.inf, np.inf, space.shape, np.float32)
        super().__init__(envs, space)
        self.ensemble, self.inputs = ensemble, ensemble.inputs
        self.offset = self.factor = 0.0

    def rewards(self, scaled: NDArray[Any], actions: NDArray[Any]) -> Floats:
        learned = self.ensemble.above_ending(self.inputs.of_scaled(scaled, actions)).mean(0)
        return np.asarray((learned - self.offset) * self.factor)

    def reset(self) -> NDArray[Any]:
        self._seen = self.inputs.observation.scaled(np.asarray(self.venv.reset()))
        return self._seen

    def step_async(self, actions: NDArray[Any]) -> None:
        self._earned = self.rewards(self._seen, actions)
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations, _, dones, infos = self.venv.step_wait()
        scaled = self.inputs.observation.scaled
        for at in np.flatnonzero(dones):
            infos[at]["terminal_observation"] = scaled(infos[at]["terminal_observation"])
        self._seen = scaled(np.asarray(observations))
        return self._seen, self._earned, dones, infos


class Learner:
    def __init__(self, settings: Teaching, ensemble: Ensemble, rng: np.random.Generator) -> None:
        self.settings, self.recent = settings, deque[Episode](maxlen=RECENT_EPISODES)
        self.can_end = False

        def recorded() -> Recorder:
            return Recorder(make_env(settings.env), lambda: int(rng.integers(2**31)), self.recent)

        self.envs = Taught(DummyVecEnv([recorded] * ENVS), ensemble)
        self.model = _new_model(settings, self.envs)
        self._rate, self._blank = self.model.lr_schedule(1), copy.deepcopy(self.model.policy)

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def frozen(self, weights: dict[str, torch.Tensor] | None = None) -> Act:
        """A copy that takes its likeliest action, and that another thread may use."""
        policy, scaled = copy.deepcopy(self._blank), self.envs.inputs.observation.scaled
        policy.load_state_dict(weights or self.model.policy.state_dict())
        return lambda observations: policy.predict(scaled(observations), deterministic=True)[0]

    def imitate(
        self, shown: Sequence[Episode], random_play: Sequence[Episode], rng: np.random.Generator
    ) -> None:
        """Start the policy from demonstrations. DQN's values are taken as the actions' logits.

        Some random play is imitated too. Else, where the person never went, the policy would be
        sure of some arbitrary action and never try another.
        """
        episodes, own = [*shown, *random_play], sum(map(len, shown))
        policy: Any = self.model.policy
        seen = np.concatenate([episode.observations for episode in episodes])
        observations = torch.as_tensor(self.envs.inputs.observation.scaled(seen))
        actions = torch.as_tensor(np.concatenate([episode.actions for episode in episodes]))
        optimiser = torch.optim.Adam(policy.parameters(), IMITATION_RATE)
        for _ in range(IMITATION_UPDATES):
            some = np.append(rng.integers(own, size=96), rng.integers(len(actions), size=32))
            if isinstance(self.model, PPO):
                loss = -policy.get_distribution(observations[some]).log_prob(actions[some]).mean()
            else:
                logits = policy.q_net(observations[some]) / STEP_REWARD
                loss = torch.nn.functional.cross_entropy(logits, actions[some])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    def train(self, steps: int, done: float) -> None:
        """`done` is the share of the run that lies behind."""
        self.model.lr_schedule = ConstantSchedule(self._rate * min(1, 0.05 + 3 * (1 - done)))
        if isinstance(self.model, DQN):
            self.model.exploration_schedule = ConstantSchedule(max(0.03, 0.3 - done))
        self.model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

    def follow_reward(self, episodes: Sequence[Episode], *, weight: float = 1) -> None:
        """After a refit: normalise the reward on these episodes, and relabel the replay buffer.

        Where episodes end, the absorbing state must stay at 0, which is what the algorithms give
        it. Where none ever has, the mean is put at 0 instead.
        """
        envs = self.envs
        self.can_end |= any(episode.ended for episode in episodes)
        steps = envs.inputs.of_clips(list(map(Clip.whole, episodes)))
        learned = envs.ensemble.above_ending(steps[:: len(steps) // 5000 + 1]).mean(0)
        envs.offset = 0.0 if self.can_end else float(learned.mean())
        size = math.sqrt(np.square(learned - envs.offset).mean())
        envs.factor = weight * STEP_REWARD / max(size, LEAST_SCALE)
        if isinstance(self.model, DQN) and (buffer := self.model.replay_buffer) and buffer.size():
            seen = buffer.observations[: buffer.size()]
            rewards = envs.rewards(
                seen.reshape(-1, *seen.shape[2:]), buffer.actions[: buffer.size()].ravel()
            )
            buffer.rewards[: buffer.size()] = rewards.reshape(-1, ENVS)

    def remember(self, episodes: Sequence[Episode]) -> None:
        """Put episodes that others played into the replay buffer, if there is one."""
        if not (episodes and isinstance(self.model, DQN) and (buffer := self.model.replay_buffer)):
            return
        seen = [self.envs.inputs.observation.scaled(one.observations) for one in episodes]
        # A timed-out episode's last observation is not kept, so its last step is left out.
        kept = [len(one) - (not one.ended) for one in episodes]
        last = [np.arange(count) == count - 1 for count in kept]
        columns = (
            [one[:count] for one, count in zip(seen, kept, strict=True)],
            [np.roll(one, -1, 0)[:count] for one, count in zip(seen, kept, strict=True)],
            [one.actions[:count] for one, count in zip(episodes, kept, strict=True)],
            last,
            [flags & (not one.ended) for one, flags in zip(episodes, last, strict=True)],
        )
        rows = sum(kept) // ENVS
        flat = (np.concatenate(column)[sum(kept) - rows * ENVS :] for column in columns)
        dealt = [part.reshape(ENVS, rows, *part.shape[1:]).swapaxes(0, 1) for part in flat]
        self._interrupt()
        for before, after, actions, dones, timeouts in zip(*dealt, strict=True):
            infos = [{"TimeLimit.truncated": flag} for flag in timeouts]
            buffer.add(before, after, actions, np.zeros(ENVS), dones, infos)
        self._interrupt()

    def _interrupt(self) -> None:
        """What the buffer gets next does not follow from its last row."""
        if isinstance(self.model, DQN) and (buffer := self.model.replay_buffer) and buffer.size():
            buffer.timeouts[buffer.pos - 1][buffer.dones[buffer.pos - 1] == 0] = 1
            buffer.dones[buffer.pos - 1] = 1

    def weights(self) -> dict[str, torch.Tensor]:
        return copy.deepcopy(self.model.policy.state_dict())

    def export(self, weights: dict[str, torch.Tensor], file: Path) -> None:
        """A policy for the plain environment: the scaling is folded into its first layers."""
        with torch.random.fork_rng(devices=[]):
            plain = _new_model(self.settings, self.envs.venv, seeded=False)
        plain.policy.load_state_dict(weights)
        plain.num_timesteps = self.steps
        if isinstance(plain, DQN):  # which `load` sets from n_steps, and would warn of finding
            plain.replay_buffer_class, plain.replay_buffer_kwargs = None, {}
        _fold_scale(plain, self.envs.inputs)
        with replacing(file) as opened:
            plain.save(cast(io.BufferedIOBase, opened))

    def state_dict(self) -> dict[str, Any]:
        state = {"steps": self.steps, "can_end": self.can_end, "model": self.model.get_parameters()}
        if isinstance(self.model, DQN) and (buffer := self.model.replay_buffer):
            kept = {name: getattr(buffer, name)[: buffer.size()] for name in _BUFFERED}
            state["buffer"] = {name: torch.tensor(rows) for name, rows in kept.items()}
            state["position"] = buffer.pos, buffer.full
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.num_timesteps, self.can_end = state["steps"], state["can_end"]
        self.model.set_parameters(state["model"])
        if isinstance(self.model, DQN) and (buffer := self.model.replay_buffer):
            buffer.pos, buffer.full = state["position"]
            for name, rows in state["buffer"].items():
                getattr(buffer, name)[: len(rows)] = rows.numpy()
            self._interrupt()


def _new_model(settings: Teaching, env: Any, *, seeded: bool = True) -> PPO | DQN:
    algorithm, given = (PPO, PPO_SETTINGS) if settings.algorithm == "ppo" else (DQN, DQN_SETTINGS)
    given = copy.deepcopy(given)
    given.setdefault("policy_kwargs", {})["normalize_images"] = False
    # Networks this small are slower on a GPU.
    model = algorithm(
        "MlpPolicy", env, seed=settings.seed if seeded else None, device="cpu", **given
    )
    model.set_logger(Logger(None, []))
    return model


@torch.no_grad()
def _fold_scale(model: PPO | DQN, inputs: Inputs) -> None:
    policy: Any = model.policy
    networks = (
        (policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net)
        if isinstance(model, PPO)
        else (policy.q_net.q_net, policy.q_net_target.q_net)
    )
    scale = inputs.observation
    centre, size = (torch.tensor(part).flatten() for part in (scale.centre, scale.size))
    for first, *_ in networks:
        first.weight /= size
        first.bias -= (first.weight * centre).sum(1)
