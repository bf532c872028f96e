"""PPO: maximise reward - beta * (log policy - log reference), token by token."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from accelerate.utils import gather, pad_across_processes
from torch import Tensor

from prefloop.lm.policy import Policy, token_log_probs
from prefloop.lm.processes import in_step, reseed, state
from prefloop.lm.sampling import Sample, sample
from prefloop.lm.settings import PpoSettings
from prefloop.lm.tokens import Batch
from prefloop.schemas.runs import Chart
from prefloop.training.runs import Run

Reward = Callable[[Batch], Tensor]
"""[rows, width]: what each token adds to its response's reward."""

VALUE_RATE = 1e-3
BETA_GAIN = 0.15

REWARD = Chart(title="Reward", x="episodes", note="The reward model's mean score of new samples.")
KL = Chart(
    title="KL from the reference", x="episodes", note="Nats per response, estimated from samples."
)
BETA = Chart(title="KL penalty", x="episodes")
LENGTH = Chart(title="Length", x="episodes", note="Tokens per response.")


@dataclass
class Rollout:
    """A few sampled responses. Each tensor starts [rows, width], and is 0 on padding."""

    batch: Batch
    log_probs: Tensor  # under the policy that sampled them
    log_ratios: Tensor  # to the reference
    scores: Tensor
    situations: Tensor  # what the value head sees before each token


class Ppo:
    """The value head reads the reference's last hidden state, which the KL term needs anyway."""

    def __init__(self, policy: Policy, settings: PpoSettings) -> None:
        self.policy, self.settings = policy, settings
        self.episodes, self.beta = 0, settings.beta
        value = torch.nn.Linear(policy.model.get_output_embeddings().in_features + 1, 1)
        for weights in value.parameters():
            torch.nn.init.zeros_(weights)
        self.value = value.to(state().device)
        self.optimiser = torch.optim.Adam(policy.trainable().values())
        self.optimiser.add_param_group({"params": list(value.parameters()), "lr": VALUE_RATE})
        self._shared_model, self._shared_value = in_step(policy.model), in_step(self.value)

    def train(
        self,
        prompts: Sequence[list[int]],
        reward: Reward,
        span: range,
        run: Run,
        advance: Callable[[float, str], None],
    ) -> None:
        """Through a span of episodes, over which the learning rate falls to 0."""
        settings, processes = self.settings, state().num_processes
        while self.episodes < span.stop:
            done = (self.episodes - span.start) / len(span)
            count = math.ceil(min(settings.rollouts, span.stop - self.episodes) / processes)
            rng = reseed(self.policy.tuning.seed, self.episodes)
            drawn = rng.choice(len(prompts), (processes, count), len(prompts) < processes * count)
            rollouts = self._roll_out([prompts[at] for at in drawn[state().process_index]], reward)

            scores = self._everyones([one.scores.sum(1) for one in rollouts])
            kl = self._everyones([one.log_ratios.sum(1) for one in rollouts]).mean().item()
            length = self._everyones([one.batch.responding.sum(1) for one in rollouts])
            if self.beta is None:
                # Tilting Gaussian rewards by exp(reward / beta) costs a KL of (sd / beta)² / 2.
                spread = max(scores.std(correction=0).item(), 1e-3)
                self.beta = spread / math.sqrt(2 * settings.target_kl)

            estimates = [self._estimate(one, self.beta) for one in rollouts]
            every = self._everyones([gain[one.batch.responding] for one, gain, _ in estimates])
            mean, sd = every.mean(), every.std(correction=0) + 1e-8
            self.optimiser.param_groups[0]["lr"] = self.policy.learning_rate("ppo") * (1 - done)
            for _ in range(settings.epochs):
                for at in rng.permutation(len(estimates)):
                    rollout, advantages, returns = estimates[at]
                    self._update(rollout, (advantages - mean) / sd, returns)

            self.episodes += count * processes
            run.log(REWARD, self.episodes, {"policy": scores.mean().item()})
            run.log(KL, self.episodes, {"policy": kl})
            run.log(BETA, self.episodes, {"beta": self.beta})
            run.log(LENGTH, self.episodes, {"policy": length.mean().item()})
            if settings.beta is None:
                self.beta *= math.exp(BETA_GAIN * min(max(kl / settings.target_kl - 1, -1), 2))
            advance(
                (self.episodes - span.start) / len(span),
                f"PPO episode {self.episodes:,}: reward {scores.mean():.2f}, KL {kl:z.1f}.",
            )

    @torch.no_grad()
    def _roll_out(self, prompts: Sequence[list[int]], reward: Reward) -> list[Rollout]:
        samples = sample(self.policy, sorted(prompts, key=len), self.settings.max_new_tokens)
        size = self.policy.tuning.batch_size
        return [self._score(samples[at : at + size], reward) for at in range(0, len(samples), size)]

    def _score(self, samples: Sequence[Sample], reward: Reward) -> Rollout:
        batch = Batch.of([one.tokens for one in samples], state().device)
        sampled = [torch.tensor(one.log_probs) for one in samples]
        log_probs = torch.nn.utils.rnn.pad_sequence(sampled, batch_first=True).to(state().device)
        with self.policy.model.disable_adapter():
            reference, output = token_log_probs(self.policy.model, batch, output_hidden_states=True)
        hidden = output.hidden_states[-1][:, -batch.width :].float()
        hidden = torch.nn.functional.layer_norm(hidden, hidden.shape[-1:])
        # The room left says much of the reward to come, so it weighs as many other inputs.
        room = 1 - torch.arange(batch.width, device=hidden.device) / self.settings.max_new_tokens
        room = (room * hidden.shape[-1] ** 0.5).expand(len(samples), -1)
        situations = torch.cat([hidden, room[..., None]], -1)
        judged = [self.policy.codec.as_judged(one.tokens) for one in samples]
        scores = reward(Batch.of(judged, state().device))
        scores = torch.nn.functional.pad(scores, (0, batch.width - scores.shape[1]))
        return Rollout(batch, log_probs, log_probs - reference, scores, situations)

    @torch.no_grad()
    def _estimate(self, rollout: Rollout, beta: float) -> tuple[Rollout, Tensor, Tensor]:
        values = self.value(rollout.situations)[..., 0] * rollout.batch.responding
        rewards = rollout.scores - beta * rollout.log_ratios
        advantages = generalised_advantages(rewards, values, self.settings.gae_lambda)
        return rollout, advantages, advantages + values

    def _update(self, rollout: Rollout, advantages: Tensor, returns: Tensor) -> None:
        responding, clip = rollout.batch.responding, self.settings.clip
        ratio = (token_log_probs(self._shared_model, rollout.batch)[0] - rollout.log_probs).exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
        value_error = (self._shared_value(rollout.situations)[..., 0] - returns).square()
        # Per response, not per token: a batch of short responses must not weigh more.
        loss = (value_error - gain)[responding].sum() / len(responding)
        self.optimiser.zero_grad()
        (loss / self.settings.max_new_tokens).backward()
        torch.nn.utils.clip_grad_norm_(self.policy.trainable().values(), 1.0)
        self.optimiser.step()

    def _everyones(self, parts: list[Tensor]) -> Tensor:
        own = torch.cat(parts).float()
        every: Tensor = gather(pad_across_processes(own, pad_index=math.nan))
        return every[~every.isnan()] if state().num_processes > 1 else every

    def state_dict(self) -> dict[str, Any]:
        return {
            "episodes": self.episodes,
            "beta": self.beta,
            "value": self.value.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.episodes, self.beta = saved["episodes"], saved["beta"]
        self.value.load_state_dict(saved["value"])
        self.optimiser.load_state_dict(saved["optimiser"])


def generalised_advantages(rewards: Tensor, values: Tensor, decay: float) -> Tensor:
    """Undiscounted GAE. All three tensors are [rows, width], and 0 after a response's end.

    advantage[t] = reward[t] + value[t + 1] - value[t] + decay * advantage[t + 1]
    """
    advantages = rewards + torch.nn.functional.pad(values[:, 1:], (0, 1)) - values
    for at in reversed(range(rewards.shape[1] - 1)):
        advantages[:, at] += decay * advantages[:, at + 1]
    return advantages
