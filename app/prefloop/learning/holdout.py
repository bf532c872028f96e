"""Scores of rewards on votes that they never saw, and the baseline that they are held against."""

from dataclasses import dataclass

import numpy as np

from prefloop.learning.arrays import Floats, Ints
from prefloop.learning.bradley_terry import Rewards, maximise
from prefloop.learning.features import Features
from prefloop.learning.observations import Comparisons, Outcome
from prefloop.learning.outlook import chances
from prefloop.learning.posterior import Posterior, gap_variance
from prefloop.learning.terms import rows_of

BASELINE_PRIOR_SD = 1.0
EQUAL = 1e-7  # rewards this close name no favourite


@dataclass(frozen=True)
class Score:
    accuracy: float  # with half a point where the rewards are equal
    log_loss: float  # in nats; a coin gives 0.693


def split(
    votes: Comparisons, share: float, rng: np.random.Generator
) -> tuple[Comparisons, Comparisons]:
    """The votes that may be asked, and a random `share` of all that is held out."""
    order = rng.permutation(len(votes.a))
    held = round(share * len(order))
    return rows_of(votes, order[held:]), rows_of(votes, order[:held])


def decisive(votes: Comparisons) -> Comparisons:
    return rows_of(votes, np.flatnonzero(votes.outcome < Outcome.TIE))


def _score(
    votes: Comparisons, gap: Floats, variance: Floats, tie_width: float, careless: float
) -> Score:
    """Score a Gaussian belief in each decisive vote's gap, reward[a] - reward[b].

    The log loss is that of the winner, given that the vote is no tie.
    """
    lead = np.where(votes.outcome == Outcome.A, gap, -gap)
    right, wrong = chances(lead, variance, tie_width, careless)
    return Score(
        accuracy=float(np.where(np.abs(lead) < EQUAL, 0.5, lead > 0).mean()),
        log_loss=float(np.log1p(wrong / right).mean()),
    )


def score_posterior(votes: Comparisons, features: Features, posterior: Posterior) -> Score:
    gap = posterior.reward[votes.a] - posterior.reward[votes.b]
    variance = gap_variance(features, posterior, votes.a, votes.b)
    return _score(votes, gap, variance, posterior.crowd.tie_width, posterior.crowd.careless_share)


def score_rewards(votes: Comparisons, rewards: Rewards) -> Score:
    variance = rewards.sd[votes.a] ** 2 + rewards.sd[votes.b] ** 2
    return _score(votes, rewards.reward[votes.a] - rewards.reward[votes.b], variance, 0, 0)


def baselines(features: Features, votes: Comparisons) -> dict[str, Rewards]:
    """Bradley-Terry with a Gaussian prior: a reward per response, and one per source."""
    own = np.arange(len(features.prompt))
    fitted = {"response": _bradley_terry(votes, own, features.prompt)}
    if len(features.source_names) > 1:
        source = features.source + 1  # responses without a source share one
        fitted["source"] = _bradley_terry(votes, source, np.zeros(source.max() + 1, np.int64))
    return fitted


def _bradley_terry(votes: Comparisons, item: Ints, group: Ints) -> Rewards:
    """`item` [responses] says whose reward each response takes; `group` [items] who can meet."""
    won = np.where(votes.outcome >= Outcome.TIE, 0.5, votes.outcome == Outcome.A)
    fitted = maximise(group, item[votes.a], item[votes.b], won, prior_sd=BASELINE_PRIOR_SD)
    return Rewards(fitted.reward[item], fitted.sd[item])
