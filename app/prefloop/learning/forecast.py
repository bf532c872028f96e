"""How well the model expects to predict votes, now and once more answers have arrived."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from prefloop.learning.arrays import Floats, Ints
from prefloop.learning.candidates import NO_PAIRS, draw_pairs
from prefloop.learning.features import Features
from prefloop.learning.outlook import chances, outlook
from prefloop.learning.posterior import Posterior

SAMPLED_PAIRS = 1000
_QUANTILES = ndtri((np.arange(64) + 0.5) / 64)[:, None]


@dataclass(frozen=True)
class Forecast:
    """Expected agreement with a vote that is not a tie, on a random pair."""

    accuracy_now: float
    accuracy_after: float


def expected_accuracy(
    features: Features, posterior: Posterior, planned: Ints, labels: int, rng: np.random.Generator
) -> Forecast:
    """The forecast if `labels` answers are spread over the `planned` pairs.

    The variance that they take from a gap is the variance by which its estimate will move.
    """
    pairs = draw_pairs(features, SAMPLED_PAIRS, rng)
    if not len(pairs):
        return Forecast(0.5, 0.5)
    responses = np.flatnonzero(np.isin(features.prompt, features.prompt[pairs]))
    a, b = np.searchsorted(responses, pairs.T)

    def variance(coming: Ints) -> Floats:
        repeats = np.full(len(coming), labels / max(1, len(coming)))
        return outlook(features, posterior, responses, coming, repeats).gap_variance(a, b)

    gap = posterior.reward[pairs[:, 0]] - posterior.reward[pairs[:, 1]]
    now, crowd = variance(NO_PAIRS), posterior.crowd

    def accuracy(left: Floats) -> float:
        moved = gap + _QUANTILES * np.sqrt(now - left)
        a_wins, b_wins = chances(moved, left, crowd.tie_width, crowd.careless_share)
        return float(np.maximum(a_wins, b_wins).sum() / (a_wins + b_wins).sum())

    present = accuracy(now)
    return Forecast(present, max(present, accuracy(np.minimum(variance(planned), now))))
