"""Drawing responses from a policy, from its whole distribution."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import (
    LogitsProcessor,
    LogitsProcessorList,
    StoppingCriteria,
    StoppingCriteriaList,
)

from prefloop.formats.records import PromptRecord
from prefloop.lm.hardware import on_gpu, room_beside
from prefloop.lm.policy import Policy
from prefloop.lm.processes import spread, state
from prefloop.lm.tokens import Batch, Codec, Reply, Tokens, by_length

ROOMIER, ROOMIER_ON_GPU = 4, 64
"""Sampling keeps one token's logits for each row, so its batches can be this much larger."""
LOGIT_BYTES = 24
"""Of the copies of one logit that a draw makes."""


class Sample(NamedTuple):
    tokens: Tokens
    log_probs: list[float]  # of each token, at temperature 1


class _Draw(LogitsProcessor):
    """Draws by the cumulative distribution, which on a CPU is 40 times as fast as `multinomial`."""

    def __init__(self, temperature: float) -> None:
        self.temperature = temperature
        self.log_probs: list[Tensor] = []

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        log_chances = scores.log_softmax(1)
        below = (log_chances / self.temperature).softmax(1).cumsum(1)
        share = 1 - torch.rand((len(scores), 1), device=scores.device)
        drawn = torch.searchsorted(below, share * below[:, -1:])
        self.log_probs.append(log_chances.gather(1, drawn))
        return scores.zero_().scatter_(1, drawn, 1)


class _Ends(StoppingCriteria):
    """Notes where each response ends: at an end token, or in a transcript at the next speaker."""

    def __init__(self, codec: Codec, prompts: Sequence[list[int]], start: int) -> None:
        self.codec, self.start = codec, start
        self.in_transcript = list(map(codec.is_transcript, prompts))
        self.lengths: list[int | None] = [None] * len(prompts)

    def __call__(self, input_ids: Tensor, scores: Any, **_: Any) -> Any:
        for at, response in enumerate(input_ids[:, self.start :].tolist()):
            if self.lengths[at] is None and (
                response[-1] in self.codec.stops
                or (self.in_transcript[at] and self.codec.begins_turn(response))
            ):
                self.lengths[at] = len(response)
        return torch.tensor([one is not None for one in self.lengths], device=input_ids.device)


def _batches(policy: Policy, rows: Sequence[Tokens], new_tokens: int) -> Iterator[list[int]]:
    """A GPU takes about as long over a step of a few rows as of hundreds, so it gets what fits."""
    if not on_gpu():
        return by_length(rows, ROOMIER * policy.batch_tokens, new_tokens)
    config = policy.model.config.get_text_config()
    # Each layer's key and value, and one layer's activations.
    token_bytes = (2 * config.num_hidden_layers + 16) * config.hidden_size
    token_bytes *= policy.model.dtype.itemsize
    tokens = min(ROOMIER_ON_GPU * policy.batch_tokens, room_beside(policy.model) / token_bytes)
    logits = LOGIT_BYTES * config.vocab_size // token_bytes
    return by_length(rows, int(tokens), new_tokens + logits)


def sample(
    policy: Policy, prompts: Sequence[list[int]], new_tokens: int, temperature: float = 1
) -> list[Sample]:
    """One response to each prompt, in this process.

    It includes the tokens that ended it, since to draw them was the policy's choice too.
    """
    rows, stops = [Tokens(prompt, []) for prompt in prompts], policy.codec.stops
    samples: dict[int, Sample] = {}
    for chosen in _batches(policy, rows, new_tokens):
        batch, draw = Batch.of([rows[at] for at in chosen], state().device), _Draw(temperature)
        ends = _Ends(policy.codec, [prompts[at] for at in chosen], batch.ids.shape[1])
        written = policy.model.generate(
            input_ids=batch.ids,
            attention_mask=batch.attended,
            max_new_tokens=new_tokens,
            logits_processor=LogitsProcessorList([draw]),
            stopping_criteria=StoppingCriteriaList([ends]),
            eos_token_id=stops,
            pad_token_id=stops[0],
            # A model's own decoding settings would make it another policy.
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
        )
        responses = written[:, batch.ids.shape[1] :].tolist()
        for at, response, chances, length in zip(
            chosen, responses, torch.cat(draw.log_probs, 1).tolist(), ends.lengths, strict=True
        ):
            samples[at] = Sample(Tokens(prompts[at], response[:length]), chances[:length])
    return [samples[at] for at in range(len(prompts))]


def replies(
    policy: Policy, prompts: Sequence[PromptRecord], new_tokens: int, temperature: float = 1
) -> list[Reply]:
    """One to each prompt, with the work shared among the processes."""

    def write(part: Sequence[PromptRecord]) -> list[Reply]:
        openings = [policy.codec.opening(one.prompt, new_tokens) for one in part]
        written = zip(part, sample(policy, openings, new_tokens, temperature), strict=True)
        return [policy.codec.decode(one.prompt, drawn.tokens.response) for one, drawn in written]

    return spread(prompts, write)
