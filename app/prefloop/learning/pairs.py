"""Answers as wins between pairs, which is all that DPO and the plain fit can use."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from prefloop.learning.arrays import Floats, Ints
from prefloop.learning.bradley_terry import PRIOR_SD, Rewards, maximise
from prefloop.learning.errors import NoFiniteFitError
from prefloop.learning.features import Features
from prefloop.learning.observations import Observations, Outcome, Rankings
from prefloop.learning.terms import of_type, votes_in


@dataclass(frozen=True)
class Pairs:
    a: Ints
    b: Ints
    a_won: Floats  # a tie is half a win
    count: Floats


def pairs_in(observations: Mapping[str, Observations], weights: Mapping[str, float]) -> Pairs:
    """The comparisons and the ordered pairs of rankings, counted by their criterion's weight."""
    votes = votes_in([])
    parts = [(votes.a, votes.b, np.zeros(0), np.zeros(0))]
    for criterion, weight in weights.items():
        batches = observations.get(criterion, [])
        votes = votes_in(batches)
        won = np.where(votes.outcome >= Outcome.TIE, 0.5, votes.outcome == Outcome.A)
        parts.append((votes.a, votes.b, won, np.full(len(won), weight)))
        for batch in of_type(batches, Rankings):
            row, better, worse = np.nonzero(batch.place[:, :, None] < batch.place[:, None, :])
            ones = np.ones(len(row))
            parts.append(
                (batch.response[row, better], batch.response[row, worse], ones, ones * weight)
            )
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def train_on_pairs(features: Features, pairs: Pairs, *, plain: bool) -> Rewards:
    """Minimise -sum log sigmoid(z[winner] - z[loser]), with one free z for each response.

    With z = beta * log(policy / reference) this is DPO's loss, and z is its implied reward. With
    z a reward it is the Bradley-Terry likelihood. Unless `plain`, z has a Gaussian prior.
    """
    if plain:
        _require_finite_maximum(features, pairs)
    prior_sd = None if plain else PRIOR_SD
    return maximise(features.prompt, pairs.a, pairs.b, pairs.a_won, pairs.count, prior_sd=prior_sd)


def _require_finite_maximum(features: Features, pairs: Pairs) -> None:
    """Ford's condition: a chain of wins must lead from every response to every other."""
    prompt, count = features.prompt, len(features.prompt)
    a, b = np.r_[pairs.a, pairs.b], np.r_[pairs.b, pairs.a]
    wins = np.r_[pairs.a_won * pairs.count, (1 - pairs.a_won) * pairs.count]
    won = wins > 0
    graph = sparse.coo_array((wins[won], (a[won], b[won])), shape=(count, count))
    linked = connected_components(graph, connection="weak")[1]
    mutual = connected_components(graph, connection="strong")[1]
    for group, cause in (
        (linked, "some of its responses are never compared with the others"),
        (mutual, "a response, or a group of them, never loses"),
    ):
        divided = np.bincount(prompt[np.unique(group, return_index=True)[1]]) > 1
        if divided.any():
            raise NoFiniteFitError(features.prompt_ids[int(divided.argmax())], cause)
