"""What people say of a tuned model against its reference, beside what the reward model says."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from prefloop.learning.shares import wilson
from prefloop.schemas.common import Interval
from prefloop.schemas.runs import Chart
from prefloop.training.runs import Run

NOTE = "Blind pairs; ties count half. The bars are 90% intervals."
BY_TRAINING = Chart(title="Wins against the reference", x="labels trained on", note=NOTE)
BY_ANSWERS = Chart(title="Wins against the reference", x="pairs judged", note=NOTE)


def win_rate(prompts: Sequence[str], shares: Sequence[float]) -> Interval:
    """Pairs of one prompt tend to go the same way, and then count as fewer."""
    mean, deviations = float(np.mean(shares)), defaultdict[str, float](float)
    for prompt, share in zip(prompts, shares, strict=True):
        deviations[prompt] += share - mean
    variance = sum(total**2 for total in deviations.values()) / len(shares) ** 2
    effective = min(mean * (1 - mean) / variance, len(shares)) if variance else len(deviations)
    low, high = wilson(mean, effective)
    return Interval(value=mean, low=low, high=high, count=len(shares))


def record_wins(
    run: Run,
    chart: Chart,
    x: int,
    prompts: Sequence[str],
    shares: Sequence[float | None],
    reward_gaps: Sequence[float] | None,
) -> tuple[Interval | None, float | None]:
    """Plots and returns the labellers' win rate and the reward model's, on the pairs judged."""
    judged = {at: share for at, share in enumerate(shares) if share is not None}
    if not judged:
        return None, None
    people = win_rate([prompts[at] for at in judged], list(judged.values()))
    run.log(chart, x, {"labellers": people})
    if reward_gaps is None:
        return people, None
    model = float(np.heaviside([reward_gaps[at] for at in judged], 0.5).mean())
    run.log(chart, x, {"reward model": model})
    misled = model > people.high and people.low <= 0.5
    warning = (
        f"The reward has risen, but the labellers do not see it: the reward model prefers the "
        f"tuned model in {model:.0%} of {people.count} pairs, and they in {people.value:.0%}."
    )
    run.warn("disagreement", warning if misled else None)
    return people, model
