"""How much a set of answers has taught about the rewards."""

import numpy as np

from prefloop.learning.features import LEVEL, Features
from prefloop.learning.fit import Fit
from prefloop.learning.gaussian import eliminate
from prefloop.learning.inference import infer
from prefloop.learning.observations import Observations
from prefloop.learning.posterior import entries_on, numbered
from prefloop.learning.prior import PROMPT_LEVEL_VARIANCE


def information(features: Features, fit: Fit, observations: Observations) -> float:
    """The nats by which these answers alone narrow the prior, at the fit's scales.

    With L the answers' precision, that is log det(I + prior covariance @ L) / 2, less what they
    say of each prompt's level, which no policy depends on. Signals are features, and give 0.
    """
    posterior = infer(features, observations, fit.leading, hold_scales=True)
    judged = np.unique(posterior.links.pairs).astype(np.int64)
    blocks, kernels = features.part(judged)
    precision = blocks.within(*entries_on(posterior.links, numbered(judged, len(features.prompt))))
    local = posterior.prior.local_covariance(kernels)
    nats = np.log(posterior.prior.weight_variance()).sum()
    nats -= np.linalg.slogdet(posterior.weight_covariance)[1]
    for run, part in zip(blocks.runs, eliminate(blocks, local, precision), strict=True):
        nats -= np.linalg.slogdet(part.transfer)[1].sum()
        on_level = (run.of(precision) * run.of(kernels[LEVEL])).sum(axis=(1, 2))
        nats -= np.log1p(PROMPT_LEVEL_VARIANCE * on_level).sum()
    return max(0.0, float(nats / 2))
