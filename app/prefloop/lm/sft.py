"""Supervised tuning: the likelihood of the responses, not of their prompts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from datasets import Dataset
from trl import SFTConfig, SFTTrainer  # type: ignore[attr-defined]

from prefloop.lm import trainers
from prefloop.lm.policy import Policy
from prefloop.lm.tokens import Tokens
from prefloop.schemas.runs import Chart
from prefloop.training.runs import Run

LOSS = Chart(title="Loss", x="steps", note="Nats per token of the responses.")
UNTRAINED = -100


class _Trainer(trainers.OnOurRows, SFTTrainer):  # type: ignore[misc]
    pass


def train_sft(
    policy: Policy, examples: Sequence[Tokens], epochs: float, folder: Path, run: Run
) -> None:
    rows = [
        {
            "input_ids": prompt + response,
            "labels": [UNTRAINED] * len(prompt) + response,
            "length": len(prompt) + len(response),
        }
        for prompt, response in examples
    ]
    config = SFTConfig(
        **trainers.arguments(policy.model, policy.tuning, rows, folder, sides=1),
        num_train_epochs=epochs,
        learning_rate=policy.learning_rate("sft"),
    )

    def on_log(step: int, done: float, figures: Mapping[str, float]) -> None:
        run.log(LOSS, step, {"training": figures["loss"]})
        run.advance(done, f"Step {step:,}: loss {figures['loss']:.3f}.")

    trainer = _Trainer(
        policy.model,
        config,
        train_dataset=Dataset.from_list(rows),
        processing_class=policy.codec.tokenizer,
    )
    trainers.train(trainer, on_log)
