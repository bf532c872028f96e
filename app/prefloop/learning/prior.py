"""The prior: reward = features @ weights + a part that is correlated within each prompt.

Each group of weights and each kernel has a variance, its scale, that is learned from the answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prefloop.learning.arrays import Floats, Ints, Singles, sum_by
from prefloop.learning.features import LEVEL

PROMPT_LEVEL_VARIANCE = 1.0  # comparisons cannot see a prompt's level, but ratings can
# How much variance of the rewards each part is expected to explain, and how many observed
# degrees of freedom that expectation is worth.
EXPECTED = {
    "residual": (0.7, 1.0),
    "similar words": (0.4, 1.5),
    "style by prompt": (0.15, 2.0),
    "source by prompt": (0.1, 2.0),
    "quality": (0.7, 8.0),
    "length": (0.2, 6.0),
    "style": (0.15, 4.0),
    "relation": (0.08, 4.0),
    "text": (0.05, 4.0),
    "embedding": (0.1, 2.0),
    "source": (0.7, 2.0),
    "name": (0.2, 4.0),
    "number": (0.25, 1.5),
    "score": (0.3, 2.0),
    "signal": (0.3, 2.0),
    "level": (PROMPT_LEVEL_VARIANCE, 1e9),  # of each cut prompt
}
PARTS = tuple(EXPECTED)
PRESUMED_GOOD = ("score", "signal")
PRESUMED_WEIGHT = 0.5
MAX_SCALE = 300.0  # answers that never conflict fit any scale, and would raise it with every refit
# Few answers, and close pairs above all, hardly tell wide rewards from narrow ones. So the sum of
# the scales is held near what people's votes usually show, while its shares stay free.
USUAL_TOTAL, TOTAL_WORTH = 3.0, 10.0


@dataclass(frozen=True)
class Prior:
    scales: Floats  # [PARTS], which start with the KERNELS before LEVEL
    part: Ints  # [columns]
    mean: Floats  # [columns]

    def weight_variance(self) -> Floats:
        return self.scales[self.part]

    def local_covariance(self, kernels: Singles) -> Floats:
        """The covariance within prompts, as a flat matrix."""
        covariance: Floats = PROMPT_LEVEL_VARIANCE * kernels[LEVEL].astype(np.float64)
        for scale, kernel in zip(self.scales, kernels[:LEVEL], strict=False):
            covariance += scale * kernel
        return covariance


def first_prior(groups: Sequence[str], earlier: Prior | None) -> Prior:
    """The prior for columns of the given groups, with an earlier fit's scales if there is one."""
    part = np.array([PARTS.index(group) for group in groups], dtype=np.int64)
    presumed = np.array([group in PRESUMED_GOOD for group in groups], dtype=bool)
    mean = presumed * PRESUMED_WEIGHT / np.sqrt(np.bincount(part)[part])
    expected = np.array([scale for scale, _ in EXPECTED.values()])
    return Prior(expected if earlier is None else earlier.scales, part, mean)


def learn_scales(
    prior: Prior,
    weights: Floats,
    weight_covariance: Floats,
    kernel_size: Floats,
    kernel_freedom: Floats,
    pace: float,
) -> Prior:
    """One step of MacKay's update toward the scales that make the answers most probable.

        scale <- (size + worth * expected) / (freedom + worth)

    `size` is the squared norm of what a part has fitted, and `freedom` is how many of its
    directions the answers have pinned down. The prior on the scales' sum adds to one side or the
    other.
    """
    size = sum_by(prior.part, (weights - prior.mean) ** 2, len(PARTS))
    pinned = 1 - np.diag(weight_covariance) / prior.weight_variance()
    freedom = sum_by(prior.part, pinned, len(PARTS))
    local = prior.scales[:LEVEL]
    size[:LEVEL], freedom[:LEVEL] = local**2 * kernel_size[:LEVEL], local * kernel_freedom[:LEVEL]
    expected, worth = np.array(list(EXPECTED.values())).T
    excess = _excess(prior.scales * (freedom > 1e-9) * (np.array(PARTS) != "level"))
    size = np.maximum(size, 0) + worth * expected + np.maximum(-excess, 0) * prior.scales
    target = size / (np.maximum(freedom, 0) + worth + np.maximum(excess, 0))
    scales = np.minimum(prior.scales * (target / prior.scales) ** pace, MAX_SCALE)
    return Prior(scales, prior.part, prior.mean)


def _excess(scales: Floats) -> Floats:
    """The pull toward USUAL_TOTAL on each log scale, in degrees of freedom; positive is down.

    It is log-normal nearby and lets go far away, since some labellers really never err.
    """
    total = scales.sum() or USUAL_TOTAL
    distance = np.log(total / USUAL_TOTAL)
    return np.asarray(TOTAL_WORTH * distance * np.exp(-(distance**2) / 2) * scales / total)
