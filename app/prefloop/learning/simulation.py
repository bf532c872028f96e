"""Learning curves of a selection rule beside the baseline's, and the labels that it saves."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression

from prefloop.learning.arrays import Floats
from prefloop.learning.features import Features
from prefloop.learning.holdout import (
    Score,
    baselines,
    decisive,
    score_posterior,
    score_rewards,
    split,
)
from prefloop.learning.observations import Comparisons
from prefloop.learning.replay import Checkpoint, Labellers, Recording, random_votes, replay
from prefloop.learning.shares import Z_90
from prefloop.learning.simulated_crowd import SimulatedCrowd, draw_truth
from prefloop.learning.terms import rows_of

MOST_SAVED = 16
BASELINE_DRAWS = 4  # in each trial; they are cheap, and the saving hangs on their mean
SIMULATED_HELD_OUT = 10_000


@dataclass(frozen=True)
class Trial:
    """Who can be asked, and what the result is scored on."""

    labellers: Callable[[np.random.Generator], Labellers]  # a fresh start on each call
    held_out: Comparisons  # none is a tie; empty for an unscored trial
    rng: np.random.Generator
    truth: Floats | None = None


@dataclass(frozen=True)
class Point:
    """Means over the trials at one budget."""

    budget: int
    first: Checkpoint  # the first trial's
    score: Score | None
    baseline: Score | None
    baseline_per: str | None  # "response" or "source", whichever scored better
    error: float | None  # the root mean square, against a known truth
    coverage: float | None  # the share of true rewards inside their 90% interval


@dataclass(frozen=True)
class Saving:
    """The baseline's accuracy from `baseline_labels`, and the labels that matched it."""

    accuracy: float
    baseline_labels: int
    labels: float | None  # None if the curve never got there
    at_least: bool  # it was matched at the first point already

    @property
    def factor(self) -> float | None:
        return self.labels and min(self.baseline_labels / self.labels, MOST_SAVED)


def recorded_trials(votes: Comparisons, holdout: float, count: int, seed: int) -> list[Trial]:
    """Random splits of the votes into those that may be asked and those that score."""
    trials = []
    for rng in np.random.default_rng(seed).spawn(count):
        askable, held_out = split(votes, holdout, rng)
        trials.append(Trial(partial(Recording, askable), decisive(held_out), rng))
    return trials


def simulated_trials(
    features: Features, careful: int, careless: int, one_sided: int, count: int, seed: int
) -> list[Trial]:
    """Each has a truth of its own, and is scored on further votes by careful labellers."""
    trials = []
    for rng in np.random.default_rng(seed).spawn(count):
        truth = draw_truth(features.prompt, rng)
        crowd = partial(
            SimulatedCrowd, truth, careful=careful, careless=careless, one_sided=one_sided
        )
        held_out = random_votes(features, SimulatedCrowd(truth, rng), SIMULATED_HELD_OUT, rng)
        trials.append(Trial(crowd, held_out, rng, truth))
    return trials


def saving_budgets(budget: int) -> list[int]:
    """Enough points below a budget to find where a curve reaches the baseline's score there."""
    steps = np.geomspace(budget / MOST_SAVED, budget, 9)
    return sorted({max(1, int(step + 1e-6)) for step in steps})


def learning_curve(
    features: Features, trials: Sequence[Trial], rule: str, budgets: Sequence[int]
) -> list[Point]:
    """Run the loop in every trial. `budgets` ascend."""
    first: list[Checkpoint] = []
    scores: dict[tuple[int, str], list[Score]] = defaultdict(list)
    against_truth: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for trial in trials:
        asking, blind = trial.rng.spawn(2)
        checkpoints = replay(features, trial.labellers(asking), rule, budgets, asking)
        for budget, checkpoint in zip(budgets, checkpoints, strict=True):
            fit = checkpoint.fit
            if trial is trials[0]:
                first.append(checkpoint)
            if len(trial.held_out.a):
                scores[budget, ""].append(score_posterior(trial.held_out, features, fit.leading))
            if trial.truth is not None:
                miss = np.abs(fit.reward - trial.truth)
                against_truth[budget].append(
                    ((miss**2).mean(), (miss <= Z_90 * fit.sd + 1e-9).mean())
                )
        for budget, per, score in _baseline_scores(features, replace(trial, rng=blind), budgets):
            scores[budget, per].append(score)

    means = {key: mean_score(each) for key, each in scores.items()}
    points = []
    for budget, checkpoint in zip(budgets, first, strict=True):
        rivals = {per: score for (at, per), score in means.items() if per and at == budget}
        better = max(rivals, key=lambda per: rivals[per].accuracy, default=None)
        known = np.mean(against_truth[budget], axis=0).tolist() if against_truth else None
        points.append(
            Point(
                budget=budget,
                first=checkpoint,
                score=means.get((budget, "")),
                baseline=rivals[better] if better else None,
                baseline_per=better,
                error=known[0] ** 0.5 if known else None,
                coverage=known[1] if known else None,
            )
        )
    return points


def mean_score(scores: Sequence[Score]) -> Score:
    return Score(*np.mean([(one.accuracy, one.log_loss) for one in scores], axis=0).tolist())


def labels_saved(curve: Sequence[Point], at: Point) -> Saving | None:
    """Where the curve reaches the baseline's accuracy `at` one point. None if it is unscored."""
    scored = {point.first.labels: point.score.accuracy for point in curve if point.score}
    if not scored or at.baseline is None or not at.first.labels:
        return None
    return saving_of(list(scored), list(scored.values()), at.baseline.accuracy, at.first.labels)


def saving_of(
    labels: Sequence[int], accuracy: Sequence[float], target: float, baseline_labels: int
) -> Saving:
    """Interpolate in log labels, on the nearest rising curve: a lucky spike does not count."""
    rising = isotonic_regression(accuracy).x
    reached = int(np.searchsorted(rising, target))
    if reached in (0, len(labels)):
        return Saving(target, baseline_labels, None if reached else labels[0], not reached)
    around = slice(reached - 1, reached + 1)
    needed = np.exp(np.interp(target, rising[around], np.log(labels[around])))
    return Saving(target, baseline_labels, float(needed), False)


def _baseline_scores(
    features: Features, trial: Trial, budgets: Sequence[int]
) -> Iterator[tuple[int, str, Score]]:
    for _ in range(BASELINE_DRAWS if len(trial.held_out.a) else 0):
        votes = random_votes(features, trial.labellers(trial.rng), budgets[-1], trial.rng)
        for budget in budgets:
            asked = rows_of(votes, np.arange(min(budget, len(votes.a))))
            for per, rewards in baselines(features, asked).items():
                yield budget, per, score_rewards(trial.held_out, rewards)
