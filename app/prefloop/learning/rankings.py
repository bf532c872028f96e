"""Rankings as a Gaussian factor on rewards: Plackett-Luce, averaged over what is still unknown."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import hadamard
from scipy.special import log_expit

from prefloop.learning.arrays import Floats, Ints, sum_by
from prefloop.learning.blocks import Blocks, centred_both_ways, transposed
from prefloop.learning.crowd import Crowd
from prefloop.learning.gaussian import Gaussian
from prefloop.learning.likelihoods import moderation, plackett_luce
from prefloop.learning.observations import Rankings

MOST_OWN = 0.95  # of what is known in any direction, the share that one ranking can have taught


@dataclass(frozen=True)
class RankingSites:
    """Each ranking's Gaussian stand-in."""

    batch: Rankings
    blocks: Blocks
    precision: Floats  # [rankings, size, size]
    shift: Floats  # [rankings, size]

    def factor(self) -> tuple[Floats, sparse.csr_array, Floats]:
        """Their product: its precision within and between blocks, and its shift [responses]."""
        response = self.batch.response
        a, b = _pairs(response)
        entries = a.ravel(), b.ravel(), self.precision.ravel()
        shift = sum_by(response.ravel(), self.shift.ravel(), len(self.blocks.row))
        return self.blocks.within(*entries), self.blocks.between(*entries), shift

    def evidence_of_care(self, gaussian: Gaussian, seats: int) -> Floats:
        """The log odds [seats] by which all other answers foresee a seat's orders, over chance.

        A ranking's ordered pairs count as many votes as it has responses, less one.
        """
        response, place = self.batch.response, self.batch.place
        mean, root = gaussian.mean[response], _root(self.blocks, gaussian.covariance, response)
        own, directions = np.linalg.eigh(transposed(root) @ self.precision @ root)
        widened = root @ directions / np.sqrt(1 - np.minimum(own, MOST_OWN))[:, None, :]
        cavity = widened @ transposed(widened)
        mean = mean + _times(cavity, _times(self.precision, mean) - self.shift)
        spread = np.diagonal(cavity, axis1=1, axis2=2)
        variance = spread[:, :, None] + spread[:, None, :] - 2 * cavity
        foreseen = log_expit((mean[:, :, None] - mean[:, None, :]) * moderation(variance))
        beats = place[:, :, None] < place[:, None, :]
        gain = ((foreseen + np.log(2)) * beats).sum(axis=(1, 2))
        gain *= (response.shape[1] - 1) / np.maximum(beats.sum(axis=(1, 2)), 1)
        return sum_by(self.batch.labeller + 1, gain, seats)


def ranking_sites(
    batch: Rankings, blocks: Blocks, mean: Floats, covariance: Floats, crowd: Crowd
) -> RankingSites:
    """The variational update:

        precision = E[curvature],  shift = precision @ mean + E[gradient]

    The expectation is over rewards ~ N(mean, covariance), at a few fixed points that have that
    mean and covariance. An expansion at the mean alone gives intervals that are too narrow.
    """
    response, seat = batch.response, batch.labeller + 1
    size, slope = response.shape[1], crowd.slope[seat, None]
    root = _root(blocks, covariance, response)
    signs = hadamard(1 << (size - 1).bit_length())[:, :size]
    gradient, curvature = np.zeros(response.shape), np.zeros(root.shape)
    for point in (*signs, *-signs):
        order = plackett_luce((mean[response] + root @ point) * slope, batch.place)
        gradient += order.gradient
        curvature += order.curvature
    weight = crowd.trust[seat, None] * slope / (2 * len(signs))
    curvature *= (weight * slope)[:, :, None]
    shift = gradient * weight + _times(curvature, mean[response])
    return RankingSites(batch, blocks, curvature, shift)


def _pairs(response: Ints) -> tuple[Ints, ...]:
    return np.broadcast_arrays(response[:, :, None], response[:, None, :])


def _root(blocks: Blocks, covariance: Floats, response: Ints) -> Floats:
    """A square root of the covariance of each ranking's centred rewards."""
    centred = centred_both_ways(blocks.at(covariance, *_pairs(response)))
    return np.asarray(np.linalg.cholesky(centred + 1e-3 * np.eye(response.shape[1])), np.float64)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]
