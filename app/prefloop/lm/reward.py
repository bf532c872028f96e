"""Training the reward model by the Bradley-Terry loss: the head exactly, and then the body."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from trl import RewardConfig, RewardTrainer  # type: ignore[attr-defined]
from trl.trainer.dpo_trainer import DataCollatorForPreference

from prefloop.learning.arrays import Floats
from prefloop.lm import trainers
from prefloop.lm.examples import Encoded
from prefloop.lm.head import Head, solve_head
from prefloop.lm.policy import with_adapter
from prefloop.lm.reward_model import RewardModel
from prefloop.lm.tokens import Tokens
from prefloop.schemas.common import Interval
from prefloop.schemas.runs import Chart
from prefloop.training.runs import Run

LOSS = Chart(title="Bradley-Terry loss", x="steps", note="Chance is 0.69.")


class Pooled:
    """Remembers what a model's body makes of responses, for as long as only its head changes."""

    def __init__(self, model: RewardModel) -> None:
        self.model = model
        self._known: dict[str, Tensor] = {}

    def of(self, rows: Sequence[Tokens]) -> Tensor:
        new = {str(row): row for row in rows if str(row) not in self._known}
        self._known.update(zip(new, self.model.pool(list(new.values())), strict=True))
        return torch.stack([self._known[str(row)] for row in rows])

    def fit(self, pairs: Sequence[Encoded], others: Sequence[Tokens] = ()) -> Head:
        """`others` help only to tell what responses are usually like."""
        rows = {str(row): row for _, *both in pairs for row in both}
        rows |= {str(row): row for row in others}
        number = {key: at for at, key in enumerate(rows)}
        compared = [[number[str(row)] for row in both] for _, *both in pairs]
        head = solve_head(
            self.of(list(rows.values())),
            torch.tensor(compared, dtype=torch.long).view(-1, 2),
            np.array([not pair.tied for pair, _, _ in pairs], dtype=np.float64),
        )
        self.model.set_head(head)
        return head


def reward_gaps(model: RewardModel, pairs: Sequence[Encoded]) -> Floats:
    """Chosen minus rejected, for the pairs that have a winner."""
    rows = {str(row): row for pair, *both in pairs if not pair.tied for row in both}
    reward = dict(zip(rows, model.rewards(list(rows.values())), strict=True))
    return np.array([reward[str(a)] - reward[str(b)] for pair, a, b in pairs if not pair.tied])


def accuracy(gaps: Floats) -> Interval | None:
    return Interval.of_share(np.heaviside(gaps, 0.5)) if len(gaps) else None


class _Trainer(trainers.OnOurRows, RewardTrainer):  # type: ignore[misc]
    pass


def tune_body(
    model: RewardModel, pairs: Sequence[Encoded], epochs: float, folder: Path, run: Run
) -> None:
    """Gives the body a LoRA adapter, which the caller merges or drops."""
    rows = [
        trainers.pair_row(chosen, rejected) for pair, chosen, rejected in pairs if not pair.tied
    ]
    model.body = with_adapter(model.body, model.tuning, "all")
    arguments = trainers.arguments(model, model.tuning, rows, folder, sides=2)
    if arguments.pop("activation_checkpointing"):
        model.body.activation_checkpointing_enable()
    config = RewardConfig(
        **arguments,
        activation_checkpointing=False,
        num_train_epochs=epochs,
        learning_rate=model.tuning.rate("reward", model.config.hidden_size),
    )

    def on_log(step: int, done: float, figures: Mapping[str, float]) -> None:
        run.log(LOSS, step, {"training": figures["loss"]})
        run.advance(0.3 + 0.6 * done, f"Step {step:,}: loss {figures['loss']:.3f}.")

    trainer = _Trainer(
        model,
        config,
        # DPO's collator marks the responses' tokens.
        data_collator=DataCollatorForPreference(model.codec.end),
        train_dataset=Dataset.from_list(rows),
        processing_class=model.codec.tokenizer,
    )
    trainers.train(trainer, on_log)
