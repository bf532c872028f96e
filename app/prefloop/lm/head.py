"""The reward model's scalar head as Bayesian logistic regression, and the pairs that teach it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from prefloop.learning.arrays import Floats
from prefloop.learning.likelihoods import tie_width, vote

NEWTON_STEPS = 10


@dataclass(frozen=True)
class Head:
    """reward = pooled @ weights. In `pooled`, the last column is the one that the bias meets."""

    weights: Tensor  # [columns]
    root: Tensor  # [columns, columns]: root @ root.T is the weights' posterior covariance


def solve_head(pooled: Tensor, pairs: Tensor, side: Floats) -> Head:
    """The most probable weights under the Bradley-Terry loss.

    `pooled` is [responses, columns], `pairs` [pairs, 2] names its rows, and `side` [pairs] is 1
    where the first won and 0 for a tie. The embeddings, the hidden states and the length each
    have a prior variance of their own, which MacKay's rule learns from the votes.
    """
    pooled, columns = pooled.double(), pooled.shape[1]
    group = torch.arange(columns, device=pooled.device) // (columns // 2)
    sizes = torch.bincount(group)
    # Takes the mean token out of each state, and gives each group a variance of 1.
    standard = torch.eye(columns, dtype=pooled.dtype, device=pooled.device)
    standard[-1, :-1] = -pooled[:, :-1].sum(0) / pooled[:, -1].sum()
    sd = (pooled @ standard).std(0, correction=0)
    # Among few distinct responses, some columns barely vary by chance, and must not be blown up.
    for part in sd[:-1].view(2, -1):
        part.clamp_(min=part.median() / 2)
    # Where most responses are cut at one length, a few short ones must not decide what empty earns.
    sd[-1] = max(sd[-1], pooled[:, -1].mean() / 3)
    standard /= (sd + 0.01 * sd.mean() + 1e-9) * sizes[group].sqrt()
    gaps = (pooled[pairs[:, 0]] - pooled[pairs[:, 1]]) @ standard

    weights, variance = gaps.new_zeros(columns), gaps.new_ones(len(sizes))
    for step in range(NEWTON_STEPS):
        gap = (gaps @ weights).cpu().numpy()
        votes = vote(gap, side, tie_width(gap, side))
        slope, curvature = (gaps.new_tensor(part) for part in (votes.gradient, votes.curvature))
        precision = (gaps.T * curvature) @ gaps + torch.diag(1 / variance[group])
        factor = torch.linalg.cholesky(precision)
        gradient = gaps.T @ slope - weights / variance[group]
        weights = weights + torch.cholesky_solve(gradient[:, None], factor)[:, 0]
        if step % 2 and step < NEWTON_STEPS - 2:
            determined = 1 - torch.cholesky_inverse(factor).diagonal() / variance[group]
            variance = (group.bincount(weights.square()) + 1) / (group.bincount(determined) + 1)
    root = torch.linalg.solve_triangular(factor.T, standard, upper=True, left=False)
    return Head((standard @ weights).float(), root.float())


def informative_pairs(
    head: Head, pooled: Tensor, groups: Sequence[Sequence[int]], count: int, *, contrast: bool
) -> list[tuple[int, int]]:
    """Pairs within `groups` of rows whose gap is least certain, with no row in two.

    After each pick the covariance is lowered as if it had been answered. With `contrast` it is the
    expected square of the gap that counts: DPO learns most from pairs that are far apart.
    """
    pairs = np.array([pair for group in groups for pair in combinations(group, 2)]).reshape(-1, 2)
    spread = pooled @ head.root
    gaps = spread[pairs[:, 0]] - spread[pairs[:, 1]]
    expected = (pooled @ head.weights)[pairs].diff()[:, 0].square() * contrast
    picks: list[tuple[int, int]] = []
    while len(picks) < count and len(pairs):
        variance = gaps.square().sum(1)
        best = int((variance + expected).argmax())
        picks.append((int(pairs[best, 0]), int(pairs[best, 1])))
        along = gaps[best] / variance[best].sqrt().clamp(min=1e-9)
        kept = (1 + variance[best] / 4).rsqrt()  # an even vote has a precision of 1/4
        free = np.flatnonzero(~np.isin(pairs, pairs[best]).any(axis=1))
        pairs, gaps, expected = pairs[free], gaps[free], expected[free]
        gaps = gaps - (1 - kept) * torch.outer(gaps @ along, along)
    return picks
