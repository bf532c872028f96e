"""Answers to rewards: the one entry point of the service, `prefloop fit` and the simulator."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prefloop.learning.arrays import Floats
from prefloop.learning.errors import NotConvergedError
from prefloop.learning.features import Features
from prefloop.learning.featuriser import WRITING
from prefloop.learning.inference import infer
from prefloop.learning.observations import Batch, Observations, Readings, Signals
from prefloop.learning.pairs import pairs_in, train_on_pairs
from prefloop.learning.posterior import Posterior
from prefloop.learning.terms import VOTES, labellers_in

READABLE = (*WRITING, "score")


@dataclass(frozen=True)
class Fit:
    reward: Floats  # [responses], centred within each prompt
    sd: Floats  # [responses]
    implied_reward: Floats  # [responses]: DPO's
    criteria: Mapping[str, Posterior]
    shares: Mapping[str, float]  # each criterion's weight; they add up to 1
    reliability: Floats  # [labellers]: 1 is the crowd's, 0 is answering at random
    side_bias: Floats  # [labellers]: log odds toward the left, beyond the crowd's
    crowd_side_bias: float
    likes: Mapping[str, float]  # reward per standard deviation of a feature, largest first

    @property
    def leading(self) -> Posterior:
        """The criterion that weighs most. It decides what to ask next."""
        return self.criteria[max(self.shares, key=self.shares.__getitem__)]


def fit_rewards(
    features: Features,
    observations: Mapping[str, Observations],
    *,
    weights: Mapping[str, float] | None = None,
    plain: bool = False,
    warm: Fit | None = None,
) -> Fit:
    """Fit a reward for each criterion, and combine them by `weights` (1 where missing).

    `plain` gives the maximum-likelihood Bradley-Terry rewards of the pairs. `warm` is any earlier
    fit of the project, and only makes this one faster.
    """
    answered = {name: batches for name, batches in observations.items() if any(map(_size, batches))}
    answered = answered or {"": []}
    shares = _shares({name: (weights or {}).get(name, 1.0) for name in answered})
    labellers = max(map(labellers_in, answered.values()))
    criteria = {}
    for name, batches in answered.items():
        earlier = warm.criteria.get(name) if warm else None
        seated = [_seated(batch, labellers) for batch in batches]
        criteria[name] = settled_posterior(features, seated, earlier, labellers)
        if plain:
            textbook = train_on_pairs(features, pairs_in(answered, {name: 1}), plain=True)
            criteria[name] = replace(criteria[name], reward=textbook.reward, sd=textbook.sd)
    counts = {name: share / max(shares.values()) for name, share in shares.items()}
    crowds = [posterior.crowd for posterior in criteria.values()]
    answers = np.array([crowd.answers[1 : labellers + 1] + 1e-9 for crowd in crowds])

    def over_criteria(values: list[Floats]) -> Floats:
        of_people = np.array([one[1 : labellers + 1] for one in values])
        return np.asarray((answers * of_people).sum(axis=0) / answers.sum(axis=0))

    return Fit(
        reward=np.sum([shares[name] * one.reward for name, one in criteria.items()], axis=0),
        sd=np.linalg.norm([shares[name] * one.sd for name, one in criteria.items()], axis=0),
        implied_reward=train_on_pairs(features, pairs_in(answered, counts), plain=plain).reward,
        criteria=criteria,
        shares=shares,
        reliability=over_criteria([crowd.trust * crowd.slope for crowd in crowds]),
        side_bias=over_criteria([crowd.bias[VOTES] - crowd.side_bias for crowd in crowds]),
        crowd_side_bias=sum(shares[name] * one.crowd.side_bias for name, one in criteria.items()),
        likes={} if plain else _likes(features, criteria, shares),
    )


def settled_posterior(
    features: Features, observations: Observations, warm: Posterior | None, labellers: int = 0
) -> Posterior:
    """A start that the new answers contradict is worse than none, so a failure is tried cold."""
    try:
        return infer(features, observations, warm, labellers=labellers)
    except np.linalg.LinAlgError as error:
        if warm is None:
            raise NotConvergedError("the solver met a singular matrix") from error
    except NotConvergedError:
        if warm is None:
            raise
    return settled_posterior(features, observations, None, labellers)


def _seated(batch: Batch, labellers: int) -> Batch:
    """The reader of comments counts as one more labeller, so that its errors are nobody else's."""
    if not isinstance(batch, Readings):
        return batch
    return replace(batch, labeller=np.full_like(batch.labeller, labellers))


def _size(batch: Batch) -> int:
    return len(batch.response if isinstance(batch, Signals) else batch.labeller)


def _shares(weights: Mapping[str, float]) -> Mapping[str, float]:
    if not all(0 <= weight < np.inf for weight in weights.values()):
        raise ValueError("the weights of criteria must be finite and not negative")
    total = sum(weights.values())
    return {name: weight / total if total else 1 / len(weights) for name, weight in weights.items()}


def _likes(
    features: Features, criteria: Mapping[str, Posterior], shares: Mapping[str, float]
) -> Mapping[str, float]:
    featuriser = features.featuriser
    likes: dict[str, float] = {}
    for criterion, posterior in criteria.items():
        measured = len(featuriser.blend)
        whole = posterior.weights[:measured] + posterior.weights[measured] * featuriser.blend
        named = {
            featuriser.names[column]: whole[column]
            / featuriser.groups.count(featuriser.groups[column]) ** 0.5
            for column in featuriser.columns(*READABLE)
        }
        of_signals = zip(
            posterior.signal_names, posterior.weights[len(featuriser.names) :], strict=False
        )
        named |= {f"signal: {name}": weight for name, weight in of_signals}
        for name, weight in named.items():
            likes[name] = likes.get(name, 0) + shares[criterion] * float(weight)
    return dict(sorted(likes.items(), key=lambda item: -abs(item[1])))
