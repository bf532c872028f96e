"""From judgements to the observations that a fit takes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from prefloop.feedback.comparison import Comparison
from prefloop.feedback.kind import Occasions, Verdict
from prefloop.learning.arrays import Ints
from prefloop.learning.observations import UNRECORDED, Batch, Comparisons, Outcome

GOLD = "gold"
"""The rule of a task with a known answer, and of its judgements."""


@dataclass(frozen=True)
class Group:
    """Judgements with the same verdict on the same criterion."""

    criterion: str
    verdict: Verdict
    occasions: Occasions
    gold: bool = False  # on tasks that a researcher picked for their known answer

    @property
    def settles(self) -> bool:
        return isinstance(self.verdict, Comparison) and self.verdict.settles


def observe(groups: Iterable[Group]) -> dict[str, list[Batch]]:
    """The observations on each criterion, with researchers' rulings applied."""
    batches: dict[str, list[Batch]] = defaultdict(list)
    rulings = []
    for group in groups:
        batch = group.verdict.observe(group.occasions)
        if batch is not None:
            batches[group.criterion].append(batch)
        if group.settles and isinstance(batch, Comparisons):
            rulings.append((group.criterion, batch))
    for criterion, ruling in rulings:
        batches[criterion] = [
            _overrule(batch, ruling) if isinstance(batch, Comparisons) else batch
            for batch in batches[criterion]
        ]
    return dict(batches)


def _overrule(votes: Comparisons, ruling: Comparisons) -> Comparisons:
    """Turn each vote on a settled pair into the ruling, so that it weighs as much as they did.

    All pairs of `ruling` have one outcome.
    """
    settled = _pair_keys(ruling.a, ruling.b)
    along = np.isin(_pair_keys(votes.a, votes.b), settled)
    against = np.isin(_pair_keys(votes.b, votes.a), settled)
    outcome = ruling.outcome[0]
    mirrored = {Outcome.A: Outcome.B, Outcome.B: Outcome.A}.get(outcome, outcome)
    overruled = along | against
    return replace(
        votes,
        outcome=np.select([along, against], [outcome, mirrored], votes.outcome),
        strength=np.where(overruled, ruling.strength[0], votes.strength),
        sides_known=votes.sides_known & ~overruled,
        labeller=np.where(overruled, UNRECORDED, votes.labeller),
    )


def _pair_keys(a: Ints, b: Ints) -> Ints:
    return (a << 32) | b
