"""The steps that add to a project: a model's responses, and a reward model's scores."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from prefloop.formats.bundles import Bundle
from prefloop.lm.asking import PromptLine, response_line, with_responses
from prefloop.lm.examples import reply_of
from prefloop.lm.policy import load_policy
from prefloop.lm.processes import reseed
from prefloop.lm.reward_model import load_reward_model
from prefloop.lm.sampling import replies
from prefloop.lm.settings import Tuning
from prefloop.training.runs import record_behind

AT_ONCE = 256


def source_name(model: str) -> str:
    """A model that a run made is named after that run."""
    record = record_behind(Path(model))
    return record.id if record else model[-200:]


def sampled_lines(
    bundles: Sequence[Bundle],
    tuning: Tuning,
    source: str,
    each: int,
    new_tokens: int,
    temperature: float,
    say: Callable[[str], None],
) -> Iterator[list[PromptLine]]:
    """Batches of native lines that bring each prompt up to `each` responses of this source."""
    had = [sum(one.source == source for one in bundle.prompt.responses) for bundle in bundles]
    wanted = [
        (bundle.prompt, number)
        for bundle, count in zip(bundles, had, strict=True)
        for number in range(count, each)
    ]
    policy = load_policy(tuning, adapted=None)
    for start in range(0, len(wanted), AT_ONCE):
        part = wanted[start : start + AT_ONCE]
        reseed(tuning.seed, sum(had) + start)
        written = replies(policy, [prompt for prompt, _ in part], new_tokens, temperature)
        yield [
            with_responses(prompt, response_line(source, reply) | {"id": f"{source}-{number + 1}"})
            for (prompt, number), reply in zip(part, written, strict=True)
        ]
        say(f"Sampled {start + len(part):,} of {len(wanted):,} responses as {source}.")
    if cuts := policy.codec.cuts():
        say(f"Warning: {cuts}")


def scored_lines(
    bundles: Sequence[Bundle], folder: Path, tuning: Tuning, name: str
) -> list[PromptLine]:
    """Native lines that give each response a score of this name."""
    model = load_reward_model(folder, tuning)
    texts = [[one for one in b.prompt.responses if one.text is not None] for b in bundles]
    rows = [
        row
        for bundle, responses in zip(bundles, texts, strict=True)
        for row in model.codec.encode(bundle.prompt.prompt, list(map(reply_of, responses)))
    ]
    rewards = iter(model.rewards(rows))
    return [
        with_responses(
            bundle.prompt,
            *({"id": r.id, "text": r.text, "scores": {name: next(rewards)}} for r in responses),
        )
        for bundle, responses in zip(bundles, texts, strict=True)
    ]
