"""How far a tuned policy has left its reference: in KL, and in repeating itself."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from prefloop.formats.records import PromptRecord
from prefloop.lm.policy import Policy, log_probs
from prefloop.lm.processes import reseed, spread
from prefloop.lm.sampling import Sample, replies, sample
from prefloop.training.runs import Run

SAMPLES = 32
LEAST_WORDS = 8
"""A shorter response is no evidence of repetition."""
MOST_REPETITION = 0.2
"""Beyond the reference's own."""


def some_of(prompts: Sequence[PromptRecord], seed: int) -> list[PromptRecord]:
    """The prompts for one measurement. It seeds the sampling too."""
    order = reseed(seed, 0, 2).permutation(len(prompts))
    return [prompts[at] for at in np.resize(order, SAMPLES).tolist()]


def sampled_kl(
    policy: Policy, openings: Sequence[list[int]], new_tokens: int
) -> tuple[float, list[Sample]]:
    """The mean of log policy - log reference over new samples, and those samples."""
    samples = spread(openings, partial(sample, policy, new_tokens=new_tokens))
    with policy.model.disable_adapter():
        before = log_probs(policy, [one.tokens for one in samples])
    return (sum(sum(one.log_probs) for one in samples) - sum(before)) / len(samples), samples


def check_drift(
    policy: Policy, prompts: Sequence[PromptRecord], new_tokens: int, run: Run
) -> float:
    """Samples a finished policy, warns if it repeats itself, and returns its KL."""
    asked, codec = some_of(prompts, policy.tuning.seed), policy.codec
    openings = [codec.opening(one.prompt, new_tokens) for one in asked]
    kl, samples = sampled_kl(policy, openings, new_tokens)
    written = zip(asked, samples, strict=True)
    tuned = [codec.decode(one.prompt, drawn.tokens.response).text for one, drawn in written]
    reference = []
    if repetition(tuned) > MOST_REPETITION:
        with policy.model.disable_adapter():
            reference = [one.text for one in replies(policy, asked, new_tokens)]
    warn_of_repetition(run, tuned, reference)
    return max(kl, 0)


def repetition(texts: Iterable[str]) -> float:
    """The share of word pairs that their own text has used before."""
    worded = (re.findall(r"\w+|\S", text) for text in texts)
    pairs = [list(pairwise(words)) for words in worded if len(words) >= LEAST_WORDS]
    return sum(len(own) - len(set(own)) for own in pairs) / max(sum(map(len, pairs)), 1)


def warn_of_repetition(run: Run, tuned: Iterable[str], reference: Iterable[str]) -> None:
    """A reward that counts good words is won this way, so a win rate can hide it."""
    now, before = repetition(tuned), repetition(reference)
    warning = (
        f"The tuned model repeats itself: {now:.0%} of its word pairs came earlier in the same "
        f"response, and {before:.0%} of the reference's. Read its samples, and train with a "
        f"lower --target-kl and no --beta."
    )
    run.warn("repetition", warning if now > before + MOST_REPETITION else None)
