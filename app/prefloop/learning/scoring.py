"""Rewards for text that is not in the corpus."""

import numpy as np

from prefloop.learning.arrays import Floats, Singles
from prefloop.learning.corpus import Corpus
from prefloop.learning.features import LEVEL, Features
from prefloop.learning.featuriser import featurise, read
from prefloop.learning.fit import Fit


def score(
    features: Features, fit: Fit, corpus: Corpus, embeddings: Singles | None = None
) -> tuple[Floats, Floats]:
    """The reward and sd of each response, from its features alone.

    Rewards are not centred, so that a lone response has one: 0 is the project's average response.
    Differences within one prompt mean what they do in a fit.
    """
    featuriser = features.featuriser
    rows = featurise(featuriser, corpus, read(corpus, featuriser.vocabulary), embeddings)
    columns, blocks = rows.shape[1], features.blocks
    own_cells = features.kernels[:LEVEL, blocks.row + blocks.position]
    typical = own_cells.sum(axis=1) / max(1, own_cells.shape[1])
    reward, variance = np.zeros((2, len(rows)))
    for name, posterior in fit.criteria.items():
        unseen = posterior.prior.scales[:LEVEL] @ typical
        unsure = ((rows @ posterior.weight_covariance[:columns, :columns]) * rows).sum(axis=1)
        reward += fit.shares[name] * (rows @ posterior.weights[:columns])
        variance += fit.shares[name] ** 2 * (unseen + unsure)
    return reward, np.sqrt(variance)
