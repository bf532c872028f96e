"""Direct preference optimisation, against the policy's own fixed weights as the reference.

loss = -log sigmoid(beta * (log ratio of the chosen - log ratio of the rejected)),
where a response's log ratio is log policy - log reference.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from trl import DPOConfig, DPOTrainer  # type: ignore[attr-defined]

from prefloop.learning.arrays import Floats
from prefloop.lm import trainers
from prefloop.lm.drift import sampled_kl
from prefloop.lm.policy import Policy, log_probs
from prefloop.lm.tokens import Tokens
from prefloop.schemas.runs import Chart
from prefloop.training.runs import Run

MOST_GROWTH, MOST_STEERS = 1.5, 8
NEAR = 2
"""Up to so many times its target, the KL follows the square of the adapter's scale."""

LOSS = Chart(title="DPO loss", x="pairs trained on", note="It is 0.69 at the reference.")
REWARDS = Chart(
    title="Implied reward",
    x="pairs trained on",
    note="beta * log(policy / reference). If both fall far, the policy is leaving the data.",
)


class _Trainer(trainers.OnOurRows, DPOTrainer):  # type: ignore[misc]
    def _precompute_ref_logps(self, dataset: Any, *_: Any, **__: Any) -> Any:
        """The rows bring them. TRL would take a half-trained adapter as the reference."""
        return dataset


class Dpo:
    """It can train again on more pairs, and then works out only the new ones' reference."""

    def __init__(self, policy: Policy, beta: float) -> None:
        self.policy, self.beta = policy, beta
        self.trained = 0
        self._reference: dict[str, float] = {}

    def train(
        self,
        pairs: Sequence[tuple[Tokens, Tokens]],
        epochs: float,
        folder: Path,
        run: Run,
        advance: Callable[[float, str], None],
    ) -> None:
        policy, reference = self.policy, self._reference
        new = {str(one): one for pair in pairs for one in pair if str(one) not in reference}
        advance(0, f"Scoring {len(new):,} responses under the reference.")
        with policy.model.disable_adapter():
            reference.update(zip(new, log_probs(policy, list(new.values())), strict=True))
        rows = [
            trainers.pair_row(chosen, rejected)
            | {
                "ref_chosen_logps": reference[str(chosen)],
                "ref_rejected_logps": reference[str(rejected)],
            }
            for chosen, rejected in pairs
        ]
        config = DPOConfig(
            **trainers.arguments(policy.model, policy.tuning, rows, folder, sides=2),
            num_train_epochs=epochs,
            learning_rate=policy.learning_rate("dpo"),
            beta=self.beta,
            precompute_ref_log_probs=True,
        )

        def on_log(_: int, done: float, figures: Mapping[str, float]) -> None:
            at = self.trained + round(done * epochs * len(pairs))
            rewards = {side: figures[f"rewards/{side}"] for side in ("chosen", "rejected")}
            run.log(LOSS, at, {"training": figures["loss"]})
            run.log(REWARDS, at, rewards)
            advance(done, f"DPO on {len(pairs):,} pairs: loss {figures['loss']:.3f}.")

        trainer = _Trainer(
            policy.model,
            args=config,
            train_dataset=Dataset.from_list(rows),
            processing_class=policy.codec.tokenizer,
        )
        if "ref" in policy.model.peft_config:
            policy.model.delete_adapter("ref")
        trainers.train(trainer, on_log)
        self.trained += round(epochs * len(pairs))

    def steer(self, prompts: Sequence[list[int]], new_tokens: int, target_kl: float) -> float:
        """Change beta so that the KL nears its target, and return the KL that is then expected.

        The optimum is reference * exp(reward / beta). So dividing beta by a factor multiplies the
        log ratios by it, as scaling the adapter does too, and the KL by its square. Far from the
        reference the KL levels off and that rule fails, so there it is measured again.
        """
        for _ in range(MOST_STEERS):
            kl = max(sampled_kl(self.policy, prompts, new_tokens)[0], 1e-3)
            factor = min(math.sqrt(target_kl / kl), MOST_GROWTH)
            for name, weights in self.policy.trainable().items():
                if "lora_B" in name:
                    weights.data *= factor
            self.beta /= factor
            if kl <= NEAR * target_kl:
                break
        return kl * factor**2

    def reward_gaps(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> Floats:
        """The implied reward of the chosen, less that of the rejected."""
        rows = {str(row): row for pair in pairs for row in pair}
        after = log_probs(self.policy, list(rows.values()))
        with self.policy.model.disable_adapter():
            before = log_probs(self.policy, list(rows.values()))
        ratio = dict(zip(rows, np.subtract(after, before), strict=True))
        return np.array([self.beta * (ratio[str(a)] - ratio[str(b)]) for a, b in pairs])

    def state_dict(self) -> dict[str, Any]:
        return {"trained": self.trained, "beta": self.beta}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.trained, self.beta = saved["trained"], saved["beta"]
