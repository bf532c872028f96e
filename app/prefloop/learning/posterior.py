"""What a fit believes of one criterion's rewards, and its covariance on any part of the corpus."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from prefloop.learning.arrays import Floats, Ints, Singles, sum_by
from prefloop.learning.blocks import Blocks
from prefloop.learning.crowd import Crowd
from prefloop.learning.features import Features
from prefloop.learning.gaussian import doubt_about_rivals, eliminate
from prefloop.learning.prior import Prior

PAIRS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Sites:
    """Each term's Gaussian stand-in, kept to start the next fit from."""

    keys: Ints  # [terms], ascending
    precision: Singles
    shift: Singles


@dataclass(frozen=True)
class Links:
    """The answers' precision on rewards (L in gaussian.py): its cells with a <= b."""

    pairs: NDArray[np.int32]  # [2, cells]
    precision: Floats  # [cells]


@dataclass(frozen=True)
class Posterior:
    reward: Floats  # [responses], centred within each prompt
    sd: Floats  # [responses]
    level: Floats  # [prompts]: the mean that centring took away
    weights: Floats  # [columns]: the features', the signals', then any levels'
    weight_covariance: Floats
    signal_names: tuple[str, ...]
    signals: Singles  # [responses, signals and levels]
    prior: Prior
    crowd: Crowd
    links: Links
    sites: Sites
    steps: int


@dataclass(frozen=True)
class Factored:
    """The covariance of some responses' rewards: local + shared @ weight covariance @ shared'."""

    blocks: Blocks
    local: Floats  # flat
    shared: Floats  # [responses, columns]


def design_of(features: Features, signals: Singles, responses: Ints) -> Singles:
    rows = features.matrix[responses]
    return np.hstack([rows, signals[responses]]) if signals.shape[1] else rows


def links_of(
    blocks: Blocks, precision: Floats, between: sparse.csr_array, responses: Ints
) -> Links:
    apart = between.tocoo()
    a, b = np.hstack([blocks.pairs(), apart.coords])
    value = np.r_[precision, apart.data]
    kept = (a <= b) & (value != 0)
    return Links(responses[np.array([a[kept], b[kept]])].astype(np.int32), value[kept])


def entries_on(links: Links, number: Ints) -> tuple[Ints, Ints, Floats]:
    """L on a part of the corpus; `number` is each response's number in the part, or -1."""
    a, b = number[links.pairs]
    inside = (a >= 0) & (b >= 0)
    a, b, value = a[inside], b[inside], links.precision[inside]
    return np.r_[a, b], np.r_[b, a], np.r_[value, value * (a != b)]


def numbered(responses: Ints, total: int) -> Ints:
    """Each of `total` responses' position in `responses`, or -1. Index -1 gives -1 too."""
    number = np.full(total + 1, -1)
    number[responses] = np.arange(len(responses))
    return number


def gap_variance(features: Features, posterior: Posterior, a: Ints, b: Ints) -> Floats:
    """The variance of reward[a] - reward[b], for pairs within prompts."""
    responses = np.flatnonzero(np.isin(features.prompt, features.prompt[a]))
    part = factored(features, posterior, responses)
    a, b = np.searchsorted(responses, [a, b])
    variance = part.blocks.gap_form(part.local, a, b)
    for start in range(0, len(a), PAIRS_AT_ONCE):
        some = slice(start, start + PAIRS_AT_ONCE)
        rows = part.shared[a[some]] - part.shared[b[some]]
        variance[some] += (rows @ posterior.weight_covariance * rows).sum(axis=1)
    return np.maximum(variance, 0)


def factored(
    features: Features,
    posterior: Posterior,
    responses: Ints,
    expected: tuple[Ints, Ints, Floats] | None = None,
) -> Factored:
    """The covariance of `responses` (ascending), given the rest of their prompts.

    `expected` adds answers that have not arrived: a, b and the precision of each. Where b is -1,
    the answer is on a alone. They lower the local part only.
    """
    blocks, kernels = features.part(responses)
    number = numbered(responses, len(features.prompt))
    entries, local = entries_on(posterior.links, number), posterior.prior.local_covariance(kernels)
    precision = blocks.within(*entries)
    doubt = doubt_about_rivals(blocks, local, precision, blocks.between(*entries))
    precision -= blocks.from_diagonal(doubt)
    if expected is not None:
        a, b, weight = number[expected[0]], number[expected[1]], expected[2]
        both = (a >= 0) & (b >= 0)
        precision += blocks.laplacian(a[both], b[both], weight[both])
        one = (a >= 0) != (b >= 0)
        alone = np.maximum(a, b)[one]
        precision += sum_by(blocks.cell(alone, alone), weight[one], blocks.cells)
    shared = design_of(features, posterior.signals, responses).astype(float)
    for run, part in zip(blocks.runs, eliminate(blocks, local, precision), strict=True):
        run.of(local)[:] = part.covariance
        shared[run.items] = part.transfer @ shared[run.items]
    return Factored(blocks, local, shared)
