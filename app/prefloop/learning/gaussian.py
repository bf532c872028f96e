"""The Gaussian posterior of rewards, with each prompt eliminated on its own.

Rewards are r = Xw + e, where w is shared and e ~ N(0, K) is block diagonal by prompt. Answers
act as a Gaussian factor exp(h'r - r'Lr / 2), with L block diagonal too. With T = (I + KL)^-1:

    covariance of w    C = (prior precision + X'LTX)^-1
    covariance of r    S = TK + (TX) C (TX)'
    mean of r              T (X mean(w) + Kh)

The cost is linear in prompts. K is never inverted, so it may be singular.

In a prompt that is cut, L has entries B between blocks. The means are exact: they are those of
the shift h - B mean. The covariances allow for B only through `doubt_about_rivals`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres

from prefloop.learning.arrays import Floats, Singles
from prefloop.learning.blocks import Blocks, transposed
from prefloop.learning.errors import NotConvergedError
from prefloop.learning.prior import Prior

SPARSE_BELOW = 0.02  # the share of a block's cells that hold an answer
SPARSE_FROM = 200  # responses


@dataclass(frozen=True)
class Gaussian:
    weights: Floats  # [columns]
    weight_covariance: Floats  # [columns, columns]
    mean: Floats  # [responses]
    covariance: Floats  # flat: the blocks of S
    kernel_size: Floats  # [kernels]: a'Ka for each kernel K, where a = h - L mean
    kernel_freedom: Floats  # [kernels]: trace(K (L - LSL))


@dataclass(frozen=True)
class Eliminated:
    """One run of blocks if the weights were known: each is [blocks, size, size]."""

    covariance: Floats  # TK
    transfer: Floats  # T: how much of a change in the prior mean the answers let through
    through: Floats  # LT


def eliminate(blocks: Blocks, local: Floats, precision: Floats) -> list[Eliminated]:
    """One solve for each block: TK solves (I + KL) TK = K, and then T = I - TKL."""
    eliminated = []
    for run in blocks.runs:
        identity, times_precision = np.eye(run.items.shape[1]), _multiplier(run.of(precision))
        system = identity + transposed(times_precision(run.of(local)))
        covariance = np.asarray(np.linalg.solve(system, run.of(local)), dtype=np.float64)
        transfer = identity - transposed(times_precision(covariance))
        eliminated.append(Eliminated(covariance, transfer, times_precision(transfer)))
    return eliminated


def solve(
    blocks: Blocks,
    design: Singles,
    kernels: Singles,
    prior: Prior,
    precision: Floats,
    shift: Floats,
    between: sparse.csr_array | None = None,
) -> Gaussian:
    """`design` is X [responses, columns], `precision` is L (flat) and `shift` is h [responses]."""
    local = prior.local_covariance(kernels)
    if between is not None and between.nnz:
        doubt = doubt_about_rivals(blocks, local, precision, between)
        precision = precision - blocks.from_diagonal(doubt)
        between = between + sparse.diags_array(doubt)
    parts = eliminate(blocks, local, precision)
    weight_precision = np.diag(1 / prior.weight_variance())
    pull = prior.mean / prior.weight_variance()
    for run, part in zip(blocks.runs, parts, strict=True):
        rows = design[run.items].astype(float)
        weight_precision += _stacked(rows).T @ _stacked(part.through @ rows)
        pull += (shift[run.items][:, None, :] @ part.transfer).ravel() @ _stacked(rows)
    weight_covariance = _inverse((weight_precision + weight_precision.T) / 2)
    weights = weight_covariance @ pull
    if between is not None and between.nnz:
        cut = np.flatnonzero(blocks.cut)
        own = blocks.of_cut(np.concatenate([p.covariance.ravel() for p in parts]))
        shared = design[cut] - own @ (blocks.of_cut(precision) @ design[cut])
        alone = shared @ weights + own @ shift[cut]
        pushed = _push_of_rivals(alone, own, shared, weight_covariance, between[cut][:, cut])
        weights = weights + weight_covariance @ (pushed @ shared)
        shift = shift.copy()
        shift[cut] += pushed

    mean, covariance = np.empty(len(shift)), np.empty(blocks.cells)
    size, freedom = np.zeros((2, len(kernels)))
    for run, part in zip(blocks.runs, parts, strict=True):
        rows = design[run.items].astype(float)
        pushed = shift[run.items][:, :, None]
        centre = part.transfer @ ((rows @ weights)[:, :, None] + run.of(local) @ pushed)
        mean[run.items] = centre[:, :, 0]
        spread = (_stacked(rows) @ weight_covariance).reshape(rows.shape)
        shared, explained = _sandwiches(spread, rows, part.transfer, part.through)
        run.of(covariance)[:] = part.covariance + shared
        slack = pushed - run.of(precision) @ centre
        size += kernels[:, run.cells] @ (slack * transposed(slack)).ravel()
        freedom += kernels[:, run.cells] @ (part.through - explained).ravel()
    return Gaussian(weights, weight_covariance, mean, covariance, size, freedom)


def doubt_about_rivals(
    blocks: Blocks, local: Floats, precision: Floats, between: sparse.csr_array
) -> Floats:
    """What each response's precision loses because its rivals in other blocks are not known:

    sum over rivals b of B_ab^2 / (L_bb + 1 / K_bb)
    """
    return np.asarray(between**2 @ (1 / (blocks.diagonal(precision) + 1 / blocks.diagonal(local))))


def _push_of_rivals(
    alone: Floats,
    own: sparse.csr_array,
    shared: Floats,
    weight_covariance: Floats,
    between: sparse.csr_array,
) -> Floats:
    """-B mean, for the responses of cut prompts. Without B, they have the mean `alone` and

    S = own + shared C shared',   so that   (I + SB) mean = alone
    """

    def system(mean: Floats) -> Floats:
        push = between @ mean
        return np.asarray(mean + own @ push + shared @ (weight_covariance @ (push @ shared)))

    operator = LinearOperator(between.shape, system, dtype=float)  # type: ignore[call-overload]
    mean, unsolved = gmres(operator, alone, rtol=1e-5, restart=60, maxiter=20)
    if unsolved:
        raise NotConvergedError("the rewards of a very large prompt did not settle")
    return np.asarray(-(between @ mean))


def _multiplier(matrices: Floats) -> Callable[[Floats], Floats]:
    """Multiplication by these matrices. Few of a large prompt's pairs are ever asked."""
    if matrices.shape[1] < SPARSE_FROM or np.count_nonzero(matrices) > SPARSE_BELOW * matrices.size:
        return lambda others: matrices @ others
    each = [sparse.csr_array(matrix) for matrix in matrices]
    return lambda others: np.stack([one @ other for one, other in zip(each, others, strict=True)])


def _inverse(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrices), dtype=np.float64)


def _stacked(rows: Floats) -> Floats:
    return rows.reshape(rows.shape[0] * rows.shape[1], rows.shape[2])


def _sandwiches(left: Floats, right: Floats, *outers: Floats) -> list[Floats]:
    """M left right' M' for each M, multiplied in the cheaper order."""
    if left.shape[1] > left.shape[2]:
        return [(outer @ left) @ transposed(outer @ right) for outer in outers]
    inner = left @ transposed(right)
    return [outer @ inner @ transposed(outer) for outer in outers]
