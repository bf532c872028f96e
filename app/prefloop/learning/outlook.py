"""What the rewards' covariance will be once answers that are on their way have arrived."""

from dataclasses import dataclass

import numpy as np

from prefloop.learning.arrays import Floats, Ints
from prefloop.learning.blocks import Blocks
from prefloop.learning.features import Features
from prefloop.learning.likelihoods import moderation, sigmoid
from prefloop.learning.posterior import Posterior, design_of, factored

RATING_PRECISION = 0.25


@dataclass(frozen=True)
class Outlook:
    """Some responses' rewards: their covariance is local + shared @ shared'."""

    responses: Ints
    blocks: Blocks
    mean: Floats  # [responses]
    local: Floats  # flat
    shared: Floats  # [responses, columns]
    within: Floats  # flat: the whole covariance inside each block

    def gap_variance(self, a: Ints, b: Ints) -> Floats:
        """Of any pairs within prompts, by their positions in `responses`."""
        shared: Floats = ((self.shared[a] - self.shared[b]) ** 2).sum(axis=1)
        return np.maximum(self.blocks.gap_form(self.local, a, b) + shared, 0)


def chances(
    gap: Floats, variance: Floats, tie_width: float, careless: float = 0
) -> tuple[Floats, Floats]:
    """The chances that a labeller prefers a, and b, when the gap is Gaussian.

    A share `careless` of the answers are coin tosses, and the rest are a typical labeller's.
    """
    a, b = sigmoid(moderation(variance) * (np.array([gap, -gap]) - tie_width))
    return (1 - careless) * a + careless / 2, (1 - careless) * b + careless / 2


def vote_precision(gap: Floats, variance: Floats, tie_width: float) -> Floats:
    """The precision w that one vote is expected to add to a gap; p(1 - p) when it is known."""
    a, b = chances(gap, variance, tie_width)
    fisher = (a * (1 - a) * (1 - b) + b * (1 - b) * (1 - a)) * moderation(variance) ** 2
    return np.asarray(fisher / np.maximum(1 - variance * fisher, 0.2))


def outlook(
    features: Features, posterior: Posterior, responses: Ints, coming: Ints, repeats: Floats
) -> Outlook:
    """`responses` ascend. `coming` is [questions, 2], with -1 second for a rating.

    Each question will get `repeats` answers. They lower the local part exactly. They lower the
    weights' covariance as if each were its prompt's first, so other prompts need no solving.
    """
    a, b = coming.T
    paired = b >= 0
    gap, variance = posterior.reward[a] - posterior.reward[b], (posterior.sd[coming] ** 2).sum(1)
    single = np.where(
        paired, vote_precision(gap, variance, posterior.crowd.tie_width), RATING_PRECISION
    )
    precision = single * repeats
    part = factored(features, posterior, responses, (a, b, precision))

    def prior(a: Ints, b: Ints) -> Floats:
        return posterior.prior.local_covariance(features.blocks.at(features.kernels, a, b))

    other = np.where(paired, b, a)
    noise = prior(a, a) + paired * (prior(other, other) - 2 * prior(a, other)) + 1 / precision
    rows = design_of(features, posterior.signals, a).astype(float)
    rows -= paired[:, None] * design_of(features, posterior.signals, other)
    weight_precision = np.linalg.inv(posterior.weight_covariance) + (rows.T / noise) @ rows
    root = np.linalg.inv(np.linalg.cholesky(weight_precision))
    shared = part.shared @ root.T
    within = part.local + part.blocks.outer(shared, shared)
    return Outlook(responses, part.blocks, posterior.reward[responses], part.local, shared, within)
