"""Fitting the ensemble to what has been observed, by the likelihoods that text uses."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from prefloop.agents.episodes import Clip
from prefloop.agents.evidence import LEVEL_LOGITS, Between, Observed, Order
from prefloop.agents.reward import BRISK, Ensemble
from prefloop.learning.arrays import Floats, Ints
from prefloop.learning.likelihoods import interval, plackett_luce

RATE, DECAY = 5e-3, 0.1
BATCH_STEPS, LEAST_BATCH = 2400, 8
USUAL_STEPS = 200
OFFSET_SD = 3.0


class Table:
    """Observations as a sparse matrix from the steps' rewards to their sums."""

    def __init__(self, observed: Sequence[Observed], ensemble: Ensemble) -> None:
        sums = [[one.total] if isinstance(one, Between) else one.totals for one in observed]
        rows = [total for own in sums for total in own]
        clips: list[Clip] = [clip for total in rows for clip, _ in total]
        lived = [[w[: len(clip.actions)] for clip, w in total] for total in rows]
        self.steps = ensemble.inputs.of_clips(clips)
        self.matrix = sparse.csr_array(
            (
                np.concatenate([w for own in lived for w in own], dtype=np.float32),
                np.arange(len(self.steps)),
                np.cumsum([0, *(sum(map(len, own)) for own in lived)]),
            )
        )
        self.absorbed = torch.tensor(
            [sum(w[len(clip.actions) :].sum() for clip, w in total) for total in rows]
        ).float()
        self.first_row = np.cumsum([0, *map(len, sums)])
        self.sizes = np.diff(self.matrix.indptr[self.first_row])
        named = [one.scale if isinstance(one, Between) else None for one in observed]
        self.scales = list(dict.fromkeys([None, *named]))
        self.scale = torch.tensor(
            np.repeat(list(map(self.scales.index, named)), np.diff(self.first_row))
        )

    def rows_of(self, chosen: Ints) -> Ints:
        return np.concatenate([np.arange(*self.first_row[at : at + 2]) for at in chosen])


class Fitter:
    def __init__(self, ensemble: Ensemble, seed: int) -> None:
        self.ensemble, self._seed = ensemble, seed
        self.optimiser = torch.optim.AdamW(
            ensemble.parameters(), RATE, weight_decay=DECAY, fused=True
        )

    def fit(self, observed: Sequence[Observed], updates: int, rng: np.random.Generator) -> None:
        """Each member weighs the observations in its own way, as a bootstrap does."""
        ensemble, table = self.ensemble, Table(observed, self.ensemble)
        draws = np.random.default_rng(self._seed).exponential(
            size=(len(observed), ensemble.members)
        )
        weights = (0.3 + 0.7 * draws.T if ensemble.members > 1 else 1) * np.array(
            [[o.weight for o in observed]]
        )
        offsets = torch.zeros(ensemble.members, len(table.scales), requires_grad=True)
        offset_optimiser = torch.optim.Adam([offsets], 2 * BRISK * RATE)
        for update in range(updates):
            self.optimiser.param_groups[0]["lr"] = RATE * min(1, 3 * (1 - update / updates))
            order = rng.permutation(len(observed))
            fitting = np.searchsorted(np.cumsum(table.sizes[order]), BATCH_STEPS, side="right")
            chosen = order[: max(fitting, LEAST_BATCH)]
            rows = table.rows_of(chosen)
            part = table.matrix[rows]
            each = ensemble(table.steps[part.indices]) * torch.from_numpy(part.data)
            row = torch.from_numpy(np.repeat(np.arange(len(rows)), np.diff(part.indptr)))
            sums = (ensemble.absorbing[:, None] * table.absorbed[rows]).index_add(1, row, each)
            if len(table.scales) > 1:
                usual = ensemble(table.steps[rng.integers(len(table.steps), size=USUAL_STEPS)])
                zero = LEVEL_LOGITS * usual.mean(1, keepdim=True) + offsets[:, table.scale[rows]]
                sums = sums - zero * (table.scale[rows] > 0)

            slopes = _slopes([observed[at] for at in chosen], sums.detach().double().numpy())
            slopes *= np.repeat(weights[:, chosen], np.diff(table.first_row)[chosen], axis=1)
            self.optimiser.zero_grad()
            offsets.grad = offsets.detach() / OFFSET_SD**2 / len(observed)
            sums.backward(torch.from_numpy(-slopes / len(chosen)).float())  # type: ignore[no-untyped-call]
            self.optimiser.step()
            if len(table.scales) > 1:
                offset_optimiser.step()


def _slopes(observed: Sequence[Observed], sums: Floats) -> Floats:
    """The log likelihood's gradient in the sums. Both are [members, rows]."""
    slopes, row, single = np.zeros_like(sums), 0, []
    for one in observed:
        if isinstance(one, Order):
            own, row = slice(row, row + len(one.places)), row + len(one.places)
            slopes[:, own] = plackett_luce(
                sums[:, own], np.tile(one.places, (len(sums), 1))
            ).gradient
        else:
            single.append((row, one.low, one.high))
            row += 1
    if single:
        rows, low, high = map(np.array, zip(*single, strict=True))
        slopes[:, rows] = interval(sums[:, rows], low, high).gradient
    return slopes
