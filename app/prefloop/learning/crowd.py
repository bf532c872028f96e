"""Each labeller's habits, learned from how well the other answers predict theirs.

A careful labeller has a slope on rewards and, in each family of terms, a bias and a width of
bounds, all shrunk toward the crowd's. A careless one presses keys without looking. `trust` is the
chance of being careful, and it weighs all that the labeller says.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from prefloop.learning.arrays import Floats, Ints, sum_by
from prefloop.learning.likelihoods import Interval, sigmoid
from prefloop.learning.observations import Rankings
from prefloop.learning.terms import IMPLIED, TIED, UNSIDED, VOTES, Terms

CAREFUL_ODDS = 20.0
SLOPE_SD = 0.2
SIDE_SD = 0.25  # of one labeller's side bias around the crowd's
CROWD_SIDE_SD = 0.15
OFFSET_SD = 0.7  # of one labeller's generosity in ratings and strengths
TIE_WIDTH_SD = 0.7  # on a log scale
CUT_WIDTH_SD = 0.3
MAX_STEP = 0.7


@dataclass(frozen=True)
class Crowd:
    """Habits by seat: seat 0 is unrecorded labellers, and seat n + 1 is labeller n."""

    trust: Floats  # [seats]
    slope: Floats  # [seats]
    bias: Floats  # [families, seats]
    log_width: Floats  # [families, seats]
    answers: Floats  # [seats]: how many each gave
    tie_width: float  # the typical threshold between a tie and a win
    side_bias: float  # the crowd's own

    @property
    def careless_share(self) -> float:
        """The expected share of the next answers that are given without looking."""
        return float((self.answers @ (1 - self.trust) + 1) / (self.answers.sum() + CAREFUL_ODDS))


def first_guess(
    terms: Terms, rankings: Sequence[Rankings], seats: int, earlier: Crowd | None
) -> Crowd:
    """Everyone is like the crowd, unless an earlier fit knew them."""
    families = int(terms.family.max(initial=VOTES)) + 1
    votes = terms.count * (terms.family == VOTES)
    tie_share = (votes @ (terms.answer == TIED) + 0.5) / (votes.sum() + 2)
    crowd = Crowd(
        trust=np.ones(seats),
        slope=np.ones(seats),
        bias=np.zeros((families, seats)),
        log_width=np.zeros((families, seats)),
        answers=sum_by(terms.seat, terms.count, seats)
        + sum(np.bincount(batch.labeller + 1, minlength=seats) for batch in rankings),
        tie_width=0.0,
        side_bias=0.0,
    )
    crowd.log_width[VOTES] = np.log(2.6 * np.arctanh(tie_share))
    if earlier is not None:
        known = np.flatnonzero(earlier.answers[:seats])
        shared = min(families, len(earlier.bias))
        crowd.trust[known], crowd.slope[known] = earlier.trust[known], earlier.slope[known]
        crowd.bias[:shared, known] = earlier.bias[:shared, known]
        crowd.log_width[:shared, known] = earlier.log_width[:shared, known]
    return crowd


def careless_evidence(terms: Terms, seats: int) -> Floats:
    """The log chance of each seat's answers if it pressed keys at unknown, fixed rates."""
    evidence = np.zeros(seats)
    for family in np.setdiff1d(terms.family, [IMPLIED]):
        mine = terms.family == family
        keys = int(terms.answer[mine].max()) + 1
        cell = terms.seat[mine] * keys + terms.answer[mine]
        counts = sum_by(cell, terms.count[mine], seats * keys).reshape(seats, keys)
        if family == VOTES and keys > UNSIDED:
            evidence -= np.log(2) * counts[:, UNSIDED]
        used = counts.sum(axis=0) > 0
        used[: 2 if family == VOTES and used[:2].any() else 0] = True
        total = used.sum()
        evidence += gammaln(total) - gammaln(total + counts.sum(axis=1))
        evidence += gammaln(1 + counts).sum(axis=1)
    return evidence


def learn_habits(
    crowd: Crowd,
    terms: Terms,
    slot: Ints,
    predicted: Interval,
    softening: Floats,
    gap: Floats,
    gap_variance: Floats,
    careless: Floats,
    pace: float,
) -> Crowd:
    """One Newton step on every habit.

    `gap` and `gap_variance` are what the other answers believe of each term's reward gap, and
    `predicted` is the term's likelihood under that belief, whose utility and bounds were
    multiplied by `softening`. `slot` is each term's index in the flattened bias.
    """
    families, seats = crowd.bias.shape
    count = terms.count * (terms.family != IMPLIED)
    gradient, curvature = predicted.gradient * softening, predicted.curvature * softening**2

    def by_slot(values: Floats) -> Floats:
        return sum_by(slot, count * values, families * seats).reshape(families, seats)

    def by_seat(values: Floats) -> Floats:
        return sum_by(terms.seat, count * values, seats)

    is_votes = (np.arange(families) == VOTES)[:, None]
    bias = _shrink(
        crowd.bias,
        by_slot(gradient * terms.side),
        by_slot(curvature * terms.side**2),
        crowd.trust,
        sd=np.where(is_votes, SIDE_SD, OFFSET_SD),
        crowd_sd=np.where(is_votes, CROWD_SIDE_SD, 1.0),
    )
    width = _shrink(
        crowd.log_width,
        by_slot(predicted.stretch),
        by_slot(np.maximum(predicted.stretch**2, np.abs(predicted.stretch) / 2)),
        crowd.trust,
        sd=np.where(is_votes, TIE_WIDTH_SD, CUT_WIDTH_SD),
        crowd_sd=np.where(is_votes, 2.0, 0.3),
    )
    # A steeper slope also magnifies what is unknown of the gap, which softens the prediction.
    slope_now = crowd.slope[terms.seat]
    spread = slope_now * gap_variance * (gradient**2 - curvature)
    slope = _shrink(
        crowd.slope[None] - 1,
        by_seat(gradient * gap + spread)[None],
        by_seat(curvature * gap**2 + np.abs(spread) / 2)[None],
        crowd.trust,
        sd=np.array([[SLOPE_SD]]),
        crowd_sd=np.array([[1.0]]),
        recentred=True,
    )
    careful = by_seat(predicted.value) - bias.cost - width.cost - slope.cost
    trust = sigmoid(np.log(CAREFUL_ODDS) + careful - careless)
    # Rewards are on the scale of the careful crowd, and somebody is always believed.
    trust = np.minimum(1, trust / trust[crowd.answers > 0].max(initial=1e-30))
    slopes = np.maximum(1 + slope.value[0], 0.05)
    tied = bool((terms.answer[terms.family == VOTES] == TIED).any())

    def toward(old: Floats, new: Floats) -> Floats:
        return old + pace * np.clip(new - old, -MAX_STEP, MAX_STEP)

    return Crowd(
        trust=toward(crowd.trust, np.where(crowd.answers > 0, trust, 1)),
        slope=toward(crowd.slope, slopes),
        bias=toward(crowd.bias, bias.value),
        log_width=toward(crowd.log_width, width.value),
        answers=crowd.answers,
        tie_width=float(np.exp(min(width.mean[VOTES, 0], 3))) * tied,
        side_bias=float(bias.mean[VOTES, 0]),
    )


@dataclass(frozen=True)
class _Shrunk:
    value: Floats  # [families, seats]
    mean: Floats  # [families, 1]
    cost: Floats  # [seats]: what fitting the habit takes from the seat's log evidence


def _shrink(
    value: Floats,
    gradient: Floats,
    curvature: Floats,
    trust: Floats,
    sd: Floats,
    crowd_sd: Floats,
    recentred: bool = False,
) -> _Shrunk:
    """A Newton step under value ~ N(mean, sd^2) and mean ~ N(0, crowd_sd^2), row by row.

    `recentred` values come and go as distances from the mean, which the rewards' scale takes up.
    """
    pull = curvature * value + gradient
    damping = 1 + curvature * sd**2
    mean = (trust * pull / damping).sum(axis=1, keepdims=True) / (
        (trust * curvature / damping).sum(axis=1, keepdims=True) + crowd_sd**-2
    )
    apart = value if recentred else value - mean
    cost = (apart / sd) ** 2 * (curvature > 0) + np.log(damping)
    return _Shrunk((mean + pull * sd**2) / damping - recentred * mean, mean, cost.sum(axis=0) / 2)
