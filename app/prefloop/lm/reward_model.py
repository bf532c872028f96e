"""The reward model: the lower half of a language model, and one scalar head on every token.

A response of n tokens earns sum(head(token's state)) / sqrt(n + SHORT). A token's state is its
embedding and the hidden state after it. From a few hundred votes this learns far more than a head
on the last token of the last layer does, and it tells PPO which tokens earned the reward.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoConfig, AutoModel, GenerationConfig
from transformers.modeling_outputs import SequenceClassifierOutput

from prefloop.lm.hardware import allow_tf32
from prefloop.lm.head import Head
from prefloop.lm.policy import (
    TOKENS_PER_ROW,
    load_codec,
    load_weights,
    loading,
    model_folder,
    text_part,
)
from prefloop.lm.processes import on_first, spread, state
from prefloop.lm.settings import Tuning
from prefloop.lm.tokens import Batch, Codec, PromptText, Reply, Tokens, by_length, model_inputs
from prefloop.training.errors import TrainingError

HEAD = "head.safetensors"
SHORT = 32
"""Up to about this many tokens the reward is a plain sum, so that no one word can earn it all."""


class RewardModel(torch.nn.Module):
    def __init__(self, body: Any, codec: Codec, tuning: Tuning) -> None:
        super().__init__()
        self.body, self.codec, self.tuning, self.config = body, codec, tuning, body.config
        self.config.num_labels = 1
        width = body.get_input_embeddings().embedding_dim
        self.head = torch.nn.Linear(2 * width, 1).requires_grad_(False)
        self.to(state().device).eval()

    def set_head(self, head: Head) -> None:
        self.head.load_state_dict({"weight": head.weights[None, :-1], "bias": head.weights[-1:]})

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, completion_mask: Tensor, **_: object
    ) -> SequenceClassifierOutput:
        """As TRL's RewardTrainer calls it."""
        earned = self._so_far(self._states(input_ids, attention_mask), completion_mask)
        return SequenceClassifierOutput(logits=earned[:, -1:])

    def token_rewards(self, batch: Batch) -> Tensor:
        """[rows, width], which add up to each response's reward."""
        states = self._states(batch.ids, batch.attended)[:, -batch.width :]
        earned = self._so_far(states, batch.responding)
        return earned.diff(dim=1, prepend=torch.zeros_like(earned[:, :1]))

    @torch.no_grad()
    def pool(self, rows: Sequence[Tokens]) -> Tensor:
        """[rows, columns], whose product with the head's weights and bias is the reward."""

        def of_part(part: Sequence[Tokens]) -> list[Tensor]:
            pooled = torch.zeros(len(part), self.head.in_features + 1)
            for chosen in by_length(part, 2 * self.tuning.batch_size * TOKENS_PER_ROW):
                batch = Batch.of([part[at] for at in chosen], state().device)
                states = self._states(batch.ids, batch.attended)[:, -batch.width :]
                count = batch.responding.sum(1, keepdim=True)
                total = torch.cat([(states * batch.responding[..., None]).sum(1), count], 1)
                pooled[chosen] = (total / (count + SHORT).sqrt()).cpu()
            return [pooled]

        nothing = torch.zeros(0, self.head.in_features + 1)
        return torch.cat([nothing, *spread(rows, of_part)]).to(state().device)

    def rewards(self, rows: Sequence[Tokens]) -> list[float]:
        return self.head_on(self.pool(rows)).tolist()

    def head_on(self, pooled: Tensor) -> Tensor:
        return pooled[:, :-1] @ self.head.weight[0] + pooled[:, -1] * self.head.bias

    def score(self, prompt: PromptText, responses: Sequence[str]) -> list[float]:
        """A gap of 1 between two rewards means winning 73% of decided votes."""
        return self.rewards(self.codec.encode(prompt, [Reply(text) for text in responses]))

    def save(self, target: Path, seen: Collection[str]) -> None:
        def write() -> None:
            with model_folder(target, seen) as folder:
                self.body.save_pretrained(folder)
                self.codec.tokenizer.save_pretrained(folder)
                GenerationConfig(eos_token_id=self.codec.stops).save_pretrained(folder)  # type: ignore[no-untyped-call]
                save_file(self.head.state_dict(), folder / HEAD)

        on_first(write)

    def add_model_tags(self, _: object) -> None:
        """TRL's trainers call it."""

    def _states(self, ids: Tensor, attended: Tensor) -> Tensor:
        hidden = self.body(**model_inputs(ids, attended)).last_hidden_state
        parts = (self.body.get_input_embeddings()(ids).float(), hidden.float())
        return torch.cat([torch.nn.functional.layer_norm(p, p.shape[-1:]) for p in parts], -1)

    def _so_far(self, states: Tensor, responding: Tensor) -> Tensor:
        """The reward of a response that ends at each token."""
        each: Tensor = self.head(states)[..., 0].float() * responding
        return each.cumsum(1) / (responding.cumsum(1) + SHORT).sqrt()


def new_reward_model(tuning: Tuning) -> RewardModel:
    allow_tf32()
    with loading(tuning.model):
        whole = AutoConfig.from_pretrained(tuning.model)
        config = whole.get_text_config()
        config.num_hidden_layers = (config.num_hidden_layers + 1) // 2
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
        body = text_part(load_weights(AutoModel, tuning.model, config=whole))
        return RewardModel(body, load_codec(body, tuning), tuning)


def load_reward_model(folder: str | Path, tuning: Tuning | None = None) -> RewardModel:
    """From the `reward` folder of a run."""
    if not Path(folder, HEAD).is_file():
        raise TrainingError(
            f"{folder} is no reward model; the step reward writes one to OUT/reward"
        )
    tuning = replace(tuning, model=str(folder)) if tuning else Tuning(str(folder))
    with loading(str(folder)):
        body = load_weights(AutoModel, str(folder))
        model = RewardModel(body, load_codec(body, tuning), tuning)
    model.head.load_state_dict(load_file(Path(folder, HEAD)))
    return model
