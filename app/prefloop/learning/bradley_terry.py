"""Bradley-Terry with one free reward per item, by Newton's method on all prompts at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg
from scipy.special import expit

from prefloop.learning.arrays import Floats, Ints, sum_by
from prefloop.learning.blocks import arrange, transposed
from prefloop.learning.errors import NotConvergedError

PRIOR_SD = 2**0.5
MAX_STEPS = 200
DRAWS = 32  # from which the sd in a very large prompt is estimated
SMALL = 12  # up to this size, eliminating across all blocks at once beats LAPACK on each


@dataclass(frozen=True)
class Rewards:
    """Rewards, centred within each prompt, and their standard deviations."""

    reward: Floats
    sd: Floats


def bradley_terry(
    a: ArrayLike,
    b: ArrayLike,
    a_won: ArrayLike,
    prompt: ArrayLike | None = None,
    *,
    prior_sd: float = PRIOR_SD,
) -> Rewards:
    """Fit P(a beats b) = sigmoid(reward[a] - reward[b]) under a Gaussian prior.

    Each array has one entry per vote. Items are numbered from 0 across all prompts, and `a_won`
    is true, false, or 0.5 for a tie. The result is indexed by item number, and an item with no
    vote gets the prior.
    """
    first, second, won = _item_numbers(a), _item_numbers(b), np.asarray(a_won)
    if not first.shape == second.shape == won.shape:
        raise ValueError("a, b and a_won need one entry for each vote")
    if not 0 < prior_sd < np.inf:
        raise ValueError("prior_sd must be positive and finite")
    if not len(won):
        return Rewards(np.zeros(0), np.zeros(0))
    if won.dtype != bool and not 0 <= won.min() <= won.max() <= 1:
        raise ValueError("a_won must lie between 0 and 1")
    items = int(max(first.max(), second.max())) + 1
    if prompt is not None:
        group = _prompt_of_items(first, second, np.asarray(prompt), items)
        return maximise(group, first, second, won, prior_sd=prior_sd)
    return _without_prompts(first, second, won, items, prior_sd)


def _item_numbers(values: ArrayLike) -> Ints:
    numbers = np.asarray(values)
    if numbers.ndim != 1 or (
        numbers.size and (numbers.dtype.kind not in "iu" or numbers.min() < 0)
    ):
        raise ValueError("a and b must be one-dimensional arrays of item numbers, from 0")
    return numbers.astype(np.int64, copy=False)


def _prompt_of_items(a: Ints, b: Ints, prompt: Ints, items: int) -> Ints:
    """Each item's prompt. An item with no vote gets one of its own."""
    if prompt.shape != a.shape:
        raise ValueError("prompt needs one entry for each vote")
    if prompt.dtype.kind != "i" or prompt.min() < 0 or prompt.max() > items:
        prompt = np.unique(prompt, return_inverse=True)[1]
    group = np.arange(items) + int(prompt.max()) + 1
    group[a] = prompt
    group[b] = prompt
    if (group[a] != prompt).any() or (group[b] != prompt).any():
        raise ValueError("an item appears under two prompts: number items across all prompts")
    return group


def _without_prompts(a: Ints, b: Ints, won: Floats, items: int, prior_sd: float) -> Rewards:
    """Solve each connected group of items apart, then centre over all that have a vote."""
    if items**2 <= len(a):  # so many votes that adding them up comes first
        wins, losses = _add_up(a * items + b, items**2, won, None)
        table = (wins.reshape(items, items) + losses.reshape(items, items).T).ravel()
        a, b = np.divmod(np.flatnonzero(table), items)
        won, count = np.ones(len(a)), table[table > 0]
    else:
        count = None
    graph = sparse.coo_array((np.ones(len(a), dtype=bool), (a, b)), shape=(items, items))
    group = connected_components(graph, directed=False)[1].astype(np.int64)
    fitted = maximise(group, a, b, won, count, prior_sd=prior_sd)
    size = np.bincount(group)[group]
    voted = size > 1
    between = prior_sd**2 * (1 / size - 1 / max(1, int(voted.sum())))
    return Rewards(fitted.reward, np.sqrt(fitted.sd**2 + np.where(voted, between, 0)))


def maximise(
    group: Ints,
    a: Ints,
    b: Ints,
    a_won: Floats,
    count: Floats | None = None,
    *,
    prior_sd: float | None,
) -> Rewards:
    """The most probable rewards, and the Laplace sd of each after centring in its `group` [items].

    With no prior, the caller must have checked that the maximum is finite. With one, an item
    alone in its group gets the prior.
    """
    blocks = arrange(group)
    reward, sd = np.zeros(len(group)), np.full(len(group), prior_sd or 0.0)
    wins, losses = _add_up(blocks.cell(a, b), blocks.cells, a_won, count)
    for run in blocks.runs:
        if run.items.shape[1] > 1:
            table = (run.of(wins) + transposed(run.of(losses))).transpose(1, 2, 0)
            reward[run.items.T], sd[run.items.T] = _newton(np.ascontiguousarray(table), prior_sd)
    if blocks.cut.any():
        weight = np.ones(len(a)) if count is None else count
        won = blocks.between(a, b, weight * a_won) + blocks.between(b, a, weight * (1 - a_won))
        for large in np.unique(group[blocks.cut]):
            items = np.flatnonzero(group == large)
            reward[items], sd[items] = _sparse_newton(won[items][:, items].tocoo(), prior_sd)
    return Rewards(reward, sd)


def _add_up(cell: Ints, cells: int, a_won: Floats, count: Floats | None) -> tuple[Floats, Floats]:
    """The wins and the losses in each cell. `cell` is overwritten."""
    if count is None and a_won.dtype.kind == "b":
        cell *= 2
        cell += a_won.view(np.bool_)
        losses, wins = np.bincount(cell, minlength=2 * cells).reshape(-1, 2).T.astype(float)
        return wins, losses
    weight = np.ones(len(cell)) if count is None else count
    return sum_by(cell, weight * a_won, cells), sum_by(cell, weight * (1 - a_won), cells)


def _newton(wins: Floats, prior_sd: float | None) -> tuple[Floats, Floats]:
    """Solve blocks of one size. Blocks are the last axis: `wins` is [size, size, blocks]."""
    size = len(wins)
    precision, tolerance = (prior_sd**-2, 1e-3) if prior_sd else (0.0, 1e-7)
    own = np.arange(size)
    wins[own, own] = 0
    games, won = wins + wins.swapaxes(0, 1), wins.sum(axis=1)
    reward = np.zeros(won.shape)
    for _ in range(MAX_STEPS):
        strength = np.exp(np.clip(reward, -300, 300))
        chance = strength[:, None] / (strength[:, None] + strength)
        expected = games * chance
        gradient = won - expected.sum(axis=1) - precision * reward
        hessian = expected * -chance.swapaxes(0, 1)
        hessian[own, own] = precision - hessian.sum(axis=1)
        hessian += 1 / size  # pins the block's mean, which votes leave free
        covariance = _inverse(hessian)
        step = (covariance * gradient).sum(axis=1)
        if _advance(reward, step) < tolerance:
            variance = covariance[own, own] - 1 / (size * (1 + precision))
            return reward, np.sqrt(np.maximum(variance, 0))
    raise NotConvergedError(f"Bradley-Terry did not converge in {MAX_STEPS} steps")


def _sparse_newton(wins: sparse.coo_array, prior_sd: float | None) -> tuple[Floats, Floats]:
    """Solve one large group, at a cost in step with its votes. `wins` is [winners, losers].

    With H the Hessian and x a draw of covariance H^-1, an item's variance is what is left once
    the others are known, plus that of what they say of it: 1 / H_ii + E (x_i - (Hx)_i / H_ii)^2.
    """
    size, rows = wins.shape[0], np.arange(wins.nnz)
    precision, tolerance = (prior_sd**-2, 1e-3) if prior_sd else (0.0, 1e-5)
    signs = np.repeat([1.0, -1.0], wins.nnz)
    gaps = sparse.csr_array((signs, (np.r_[rows, rows], np.hstack(wins.coords))), (wins.nnz, size))
    reward = np.zeros(size)

    def solved(hessian: sparse.csr_array, target: Floats) -> Floats:
        scaling = sparse.diags_array(1 / hessian.diagonal())
        found, unsolved = cg(hessian, target - target.mean(), rtol=1e-4, M=scaling)
        if unsolved:
            raise NotConvergedError("Bradley-Terry did not converge on a very large prompt")
        return np.asarray(found - found.mean())

    for _ in range(MAX_STEPS):
        upset = expit(-(gaps @ reward))
        curvature = wins.data * upset * (1 - upset)
        hessian = (gaps.T * curvature @ gaps + precision * sparse.eye_array(size)).tocsr()
        step = solved(hessian, gaps.T @ (wins.data * upset) - precision * reward)
        if _advance(reward, step) < tolerance:
            rng, own, told = np.random.default_rng(0), hessian.diagonal(), np.zeros(size)
            for _ in range(DRAWS):
                noise = gaps.T @ rng.normal(0, curvature**0.5) + rng.normal(0, precision**0.5, size)
                told += (solved(hessian, noise) - noise / own) ** 2 / DRAWS
            return reward, np.sqrt(1 / own + told)
    raise NotConvergedError(f"Bradley-Terry did not converge in {MAX_STEPS} steps")


def _advance(reward: Floats, step: Floats) -> float:
    """Take a Newton step in place, and return the most that it would move a gap.

    Curvature changes by at most e^x when a gap moves by x, so a long step is shortened.
    """
    reach = step.max(axis=0) - step.min(axis=0)
    reward += step * np.where(
        reach > 2, (2 + np.log(np.maximum(reach, 2) - 1)) / (reach + 1e-300), 1
    )
    return float(reach.max())


def _inverse(matrices: Floats) -> Floats:
    """Invert positive definite [size, size, blocks] matrices, overwriting them."""
    if len(matrices) > SMALL:
        return np.asarray(np.linalg.inv(matrices.transpose(2, 0, 1)).transpose(1, 2, 0), float)
    for pivot in range(len(matrices)):  # Gauss-Jordan
        scale = 1 / matrices[pivot, pivot]
        column = matrices[:, pivot].copy()
        matrices[:, pivot] = 0
        matrices[pivot, pivot] = 1
        row = matrices[pivot] * scale
        matrices -= column[:, None] * row
        matrices[pivot] = row
    return matrices
