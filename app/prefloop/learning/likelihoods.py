"""The two likelihoods behind every kind of answer, as functions of utilities.

Each gives its logarithm, its gradient and its curvature (minus the second derivative). They know
nothing of features or priors, so any model of the utilities can use them.
"""

from dataclasses import dataclass

import numpy as np

from prefloop.learning.arrays import Floats, Ints

FAR = 1e9  # stands for an open end, without the NaN that infinity times 0 would give


def sigmoid(x: Floats) -> Floats:
    """1 / (1 + exp(-x)), by NumPy's vectorised exp."""
    return np.asarray(1 / (1 + np.exp(np.clip(-x, -60, 60))))


def moderation(variance: Floats) -> Floats:
    """k such that the mean of sigmoid(x) is near sigmoid(k * mean) for a Gaussian x."""
    return np.asarray(1 / np.sqrt(1 + np.pi / 8 * variance))


@dataclass(frozen=True)
class Interval:
    """An answer's log likelihood and its derivatives, each [answers]."""

    value: Floats
    gradient: Floats  # in the utility
    curvature: Floats
    stretch: Floats  # the derivative in the logarithm of a factor on both bounds


def interval(utility: Floats, low: Floats, high: Floats) -> Interval:
    """The chance that a utility plus logistic noise falls between two bounds.

        P = sigmoid(utility - low) - sigmoid(utility - high)

    A Bradley-Terry win is a reward gap in (0, FAR). With a tie threshold t, a win is (t, FAR) and
    a tie is (-t, t). A rating is a reward between two cut points.
    """
    above, below = sigmoid(utility - low), sigmoid(high - utility)
    span = np.minimum(high - low, 60)
    inside = -np.expm1(-span)
    return Interval(
        value=np.log(above * below * inside),
        gradient=below - above,
        curvature=above * (1 - above) + below * (1 - below),
        stretch=(1 - below) * high - (1 - above) * low + span * (1 - inside) / inside,
    )


def vote(gap: Floats, side: Floats, tie_width: float) -> Interval:
    """Bradley-Terry with ties. `side` is 1 where the first won, -1 where it lost, and else 0."""
    low = np.select([side > 0, side < 0], [tie_width, -FAR], -tie_width)
    return interval(gap, low, np.select([side > 0, side < 0], [FAR, -tie_width], tie_width))


def tie_width(gap: Floats, side: Floats) -> float:
    """The threshold under which these votes are likeliest, among 40 from 0.01 to 10."""
    widths = np.geomspace(0.01, 10, 40)
    return float(max(widths, key=lambda width: vote(gap, side, width).value.sum()))


@dataclass(frozen=True)
class Order:
    """A ranking's log likelihood and its derivatives in the utilities."""

    value: Floats  # [rankings]
    gradient: Floats  # [rankings, size]
    curvature: Floats  # [rankings, size, size]


def plackett_luce(utility: Floats, place: Ints) -> Order:
    """The chance of an order with ties; both arguments are [rankings, size].

        P = product over i of exp(u_i) / (exp(u_i) + sum of exp(u_j) over j placed below i)

    Without ties this is Plackett-Luce. Tied responses each beat those below them and say nothing
    of each other, so picking the best of several is one softmax.
    """
    itself = np.eye(place.shape[1], dtype=bool)
    rivals = (place[:, None, :] > place[:, :, None]) | itself  # [rankings, chosen, rival]
    logits = np.where(rivals, utility[:, None, :], -np.inf)
    logits = logits - logits.max(axis=2, keepdims=True)
    odds = np.exp(logits)
    total = odds.sum(axis=2, keepdims=True)
    chance = odds / total
    expected = chance.sum(axis=1)
    return Order(
        value=(logits - np.log(total))[:, itself].sum(axis=1),
        gradient=1 - expected,
        curvature=expected[:, :, None] * itself - chance.swapaxes(1, 2) @ chance,
    )
