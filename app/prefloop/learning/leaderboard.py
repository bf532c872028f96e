"""Sources in order: by reward, by reward at equal style, and by head-to-head wins."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.special import bdtrc

from prefloop.learning.arrays import Bools, Floats, Ints, centred, sum_by
from prefloop.learning.features import Features
from prefloop.learning.featuriser import MAX_SOURCES
from prefloop.learning.fit import Fit
from prefloop.learning.observations import Observations
from prefloop.learning.pairs import pairs_in
from prefloop.learning.posterior import factored
from prefloop.learning.shares import Z_90

STYLE = ("length", "lines", "list items", "headings and bold")
CYCLE_LEVEL = 0.05
RESPONSES_AT_ONCE = 50_000


@dataclass(frozen=True)
class SourceScore:
    source: str
    score: float
    low: float
    high: float
    controlled: float
    controlled_low: float
    controlled_high: float
    votes: int
    win_rate: float  # against other sources, with a tie as half; 0.5 with no votes
    head_to_head_rank: int  # from 1, by how many sources it beats; equal records share a rank


@dataclass(frozen=True)
class Leaderboard:
    sources: list[SourceScore]
    wins: Floats  # [sources, sources]: how often the row beat the column, with a tie as half
    cycles: list[list[str]]  # each beats the next, and the last beats the first


def leaderboard(
    features: Features, fit: Fit, observations: Mapping[str, Observations]
) -> Leaderboard:
    """Score the MAX_SOURCES most used sources, with 90% intervals, on the project's prompts."""
    names = features.source_names[:MAX_SOURCES]
    count = len(names)
    if not count:
        return Leaderboard([], np.zeros((0, 0)), [])
    source = np.where(features.source < count, features.source, -1)
    (score, sd), (controlled, controlled_sd) = _scores(features, fit, source, count)

    pairs = pairs_in(observations, {name: 1 for name, share in fit.shares.items() if share})
    a, b = source[pairs.a], source[pairs.b]
    rival = (a >= 0) & (b >= 0) & (a != b)
    a, b, won = a[rival], b[rival], pairs.a_won[rival]
    wins = sum_by(np.r_[a * count + b, b * count + a], np.r_[won, 1 - won], count**2)
    ties = sum_by(np.r_[a * count + b, b * count + a], np.tile(won == 0.5, 2) / 2, count**2)
    wins, ties = wins.reshape(count, count), ties.reshape(count, count)
    votes = (wins + wins.T).sum(axis=1)
    record = np.sign(wins - wins.T).sum(axis=1)
    order = np.argsort(-score, kind="stable")
    rows = [
        SourceScore(
            source=names[n],
            score=float(score[n]),
            low=float(score[n] - Z_90 * sd[n]),
            high=float(score[n] + Z_90 * sd[n]),
            controlled=float(controlled[n]),
            controlled_low=float(controlled[n] - Z_90 * controlled_sd[n]),
            controlled_high=float(controlled[n] + Z_90 * controlled_sd[n]),
            votes=round(votes[n]),
            win_rate=float(wins[n].sum() / votes[n]) if votes[n] else 0.5,
            head_to_head_rank=1 + int((record > record[n]).sum()),
        )
        for n in order
    ]
    cycles = [[names[n] for n in cycle] for cycle in _cycles(np.rint(wins - ties).astype(np.int64))]
    return Leaderboard(rows, wins[np.ix_(order, order)], cycles)


def _scores(features: Features, fit: Fit, source: Ints, count: int) -> list[tuple[Floats, Floats]]:
    """Regress the rewards on sources within prompts, without and then with style.

    With Z the centred regressors, the scores are (Z'Z)^-1 Z'r. They are linear in the rewards,
    so the posterior covariance S gives theirs through Z'SZ.
    """
    style = [n for n, name in enumerate(features.featuriser.names) if name in STYLE]
    style = [n for n in style if features.featuriser.groups[n] in ("length", "style")]
    width = count + len(style)
    gram, covariance = np.zeros((2, width, width))
    moment = np.zeros(width)
    through = {name: np.zeros((width, len(one.weights))) for name, one in fit.criteria.items()}
    batch = (np.cumsum(np.bincount(features.prompt)) // RESPONSES_AT_ONCE)[features.prompt]
    for number in np.unique(batch):
        responses = np.flatnonzero(batch == number)
        columns = [
            source[responses, None] == np.arange(count),
            features.matrix[responses][:, style],
        ]
        regressors = centred(np.hstack(columns).astype(float), features.prompt[responses])
        gram += regressors.T @ regressors
        moment += regressors.T @ fit.reward[responses]
        for name, posterior in fit.criteria.items():
            part = factored(features, posterior, responses)
            local = regressors.T @ part.blocks.times(part.local, regressors)
            covariance += fit.shares[name] ** 2 * local
            through[name] += fit.shares[name] * regressors.T @ part.shared
    for name, posterior in fit.criteria.items():
        covariance += through[name] @ posterior.weight_covariance @ through[name].T

    results = []
    for used in (count, width):
        # A slight ridge settles what the prompts cannot, such as sources that never meet.
        ridge = np.diag(np.where(np.arange(used) < count, 1e-3, 0.05))
        inverse = np.linalg.inv(gram[:used, :used] + ridge)[:count]
        inverse -= inverse.mean(axis=0)
        unsettled = 1e-3 * (inverse[:, :count] * 1e-3 * inverse[:, :count]).sum(axis=1)
        variance = ((inverse @ covariance[:used, :used]) * inverse).sum(axis=1) + 2 * unsettled
        results.append((inverse @ moment[:used], np.sqrt(np.maximum(variance, 0))))
    return results


def _cycles(wins: Ints) -> list[list[int]]:
    """One short cycle from each tangle of sources whose every link passes a sign test.

    The level is shared among all pairs that have met, as many pairs give cycles by chance.
    """
    games = wins + wins.T
    beats: Bools = bdtrc(wins - 1, games, 0.5) < CYCLE_LEVEL / max(1, np.count_nonzero(games) / 2)
    graph = sparse.csr_array(beats.astype(np.int8))
    tangle = connected_components(graph, connection="strong")[1]
    cycles = []
    for label in np.flatnonzero(np.bincount(tangle) > 1):
        start = int(np.flatnonzero(tangle == label)[0])
        reached, before = breadth_first_order(graph, start)
        cycle = [int(reached[beats[reached, start]][0])]
        while cycle[-1] != start:
            cycle.append(int(before[cycle[-1]]))
        cycles.append(cycle[::-1])
    return cycles
