"""What the fit job works out besides rewards, so that no request has to."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict

from prefloop.feedback.observing import Group, observe
from prefloop.learning.agreement import agreement
from prefloop.learning.arrays import Floats
from prefloop.learning.features import Features
from prefloop.learning.fit import Fit
from prefloop.learning.information import information
from prefloop.learning.leaderboard import leaderboard
from prefloop.schemas.fits import Dispute, Insights, KindYield, Leaderboard, SourceScore

WIN_MATRIX_SOURCES = 100


def find_insights(
    features: Features,
    fit: Fit,
    timed_groups: Sequence[tuple[Group, float | None]],
    keys_of: Callable[[Collection[int]], Mapping[int, str]],
) -> tuple[Insights, Floats]:
    """Also returns each labeller's agreement with the others. `keys_of` names responses."""
    groups = [group for group, _ in timed_groups]
    board = leaderboard(features, fit, observe(group for group in groups if not group.gold))
    leading = max(fit.shares, key=fit.shares.__getitem__)
    agreed = agreement(observe(group for group in groups if not group.settles).get(leading, []))
    settled = {
        frozenset(pair)
        for group in groups
        if group.settles
        for pair in group.occasions.responses.tolist()
    }
    disputed = [row for row in agreed.disputed if frozenset(row[:2]) not in settled]
    keys = keys_of({number for row in disputed for number in row[:2]})
    insights = Insights(
        leaderboard=Leaderboard(
            items=[SourceScore(**asdict(source)) for source in board.sources],
            wins=board.wins[:WIN_MATRIX_SOURCES, :WIN_MATRIX_SOURCES].tolist(),
            cycles=board.cycles,
        ),
        likes=dict(fit.likes),
        kinds=_yields(features, fit, timed_groups),
        alpha=agreed.alpha,
        disputed=[
            Dispute(
                prompt_id=features.prompt_ids[features.prompt[a]],
                a=keys[a],
                b=keys[b],
                criterion=leading or None,
                a_wins=a_wins,
                b_wins=b_wins,
                ties=ties,
            )
            for a, b, a_wins, b_wins, ties in disputed
        ],
    )
    return insights, agreed.per_labeller


def _yields(
    features: Features, fit: Fit, timed_groups: Sequence[tuple[Group, float | None]]
) -> list[KindYield]:
    def bits(groups: list[Group]) -> float:
        nats = sum(information(features, fit, batches) for batches in observe(groups).values())
        return nats / math.log(2)

    by_kind, minutes = defaultdict(list), defaultdict[str, float](float)
    for group, seconds in timed_groups:
        if seconds:
            by_kind[group.verdict.kind].append(group)
            minutes[group.verdict.kind] += seconds / 60
    return [
        KindYield(
            kind=kind,
            minutes=minutes[kind],
            bits_per_minute=bits(groups) / minutes[kind],
        )
        for kind, groups in sorted(by_kind.items())
    ]
