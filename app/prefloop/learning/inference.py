"""Expectation propagation: one criterion's answers to a posterior.

Each term has a Gaussian stand-in, its site. A step solves the Gaussian model, takes each site out
to see what the other answers believe (the cavity), and refits the site to what its answer adds to
that belief. The prior's scales and the labellers' habits take one step alongside.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from prefloop.learning.arrays import Floats, Ints, Singles, centred, find, sum_by
from prefloop.learning.blocks import Blocks, centred_both_ways
from prefloop.learning.crowd import Crowd, careless_evidence, first_guess, learn_habits
from prefloop.learning.errors import NotConvergedError
from prefloop.learning.features import Features
from prefloop.learning.gaussian import Gaussian, solve
from prefloop.learning.likelihoods import FAR, Interval, interval, moderation
from prefloop.learning.observations import Observations, Rankings, Signals
from prefloop.learning.posterior import (
    Posterior,
    Sites,
    design_of,
    entries_on,
    links_of,
    numbered,
)
from prefloop.learning.prior import first_prior, learn_scales
from prefloop.learning.rankings import ranking_sites
from prefloop.learning.terms import Terms, labellers_in, of_type, terms_of

TOLERANCE = 0.01  # the largest change of a reward in one step, in standard deviations
ACCEPTABLE = 0.25  # the same, once the steps have run out
LEARNING_STEPS = 40  # answers that never conflict would raise the scales for ever
MAX_STEPS = 120
REFIT_WORK, FEWEST_LEARNING_STEPS = 300_000, 3  # terms times steps


def infer(
    features: Features,
    observations: Observations,
    warm: Posterior | None,
    *,
    labellers: int = 0,
    hold_scales: bool = False,
) -> Posterior:
    """The posterior of one criterion, started from `warm` where that still applies."""
    total = len(features.prompt)
    terms = terms_of(observations, features.prompt)
    keys = terms.keys()
    rankings = of_type(observations, Rankings)
    # Responses without an answer affect nothing, so the steps leave them out.
    answered = [terms.first, terms.second, *(batch.response.ravel() for batch in rankings)]
    judged = np.flatnonzero(np.bincount(np.concatenate(answered), minlength=total))
    number = numbered(judged, total)
    levels = _level_columns(features, terms)
    terms = replace(terms, first=number[terms.first], second=number[terms.second])
    rankings = [replace(batch, response=number[batch.response]) for batch in rankings]
    blocks, kernels = features.part(judged)
    signal_names, signals = _signal_columns(observations, total)
    signals = np.hstack([signals, levels])
    design = design_of(features, signals, judged)
    groups = features.featuriser.groups + ("signal",) * len(signal_names)
    groups += ("level",) * levels.shape[1]

    prior = first_prior(groups, warm.prior if warm else None)
    seats = max(labellers, labellers_in(observations)) + 1
    crowd = first_guess(terms, rankings, seats, warm.crowd if warm else None)
    answers = _Answers.of(terms, blocks, crowd)
    site = _first_sites(answers, crowd, keys, warm.sites if warm else None)
    mean, sd = _first_rewards(judged, warm)
    covariance = blocks.from_diagonal(sd**2)
    pace, change, learning_steps = 1.0, np.inf, _learning_steps(keys, warm)
    for step in range(1, MAX_STEPS + 1):
        precision, between, shift = answers.factor(site, crowd)
        orders = [ranking_sites(batch, blocks, mean, covariance, crowd) for batch in rankings]
        for more in (sites.factor() for sites in orders):
            precision, between, shift = precision + more[0], between + more[1], shift + more[2]
        gaussian = solve(blocks, design, kernels, prior, precision, shift, between)
        moved = gaussian.mean - mean
        sd = _centred_sd(blocks, gaussian.covariance)
        scale = np.where(blocks.size > 1, sd, np.sqrt(blocks.diagonal(gaussian.covariance)))
        last, change = change, float((np.abs(moved) / (scale + 0.01)).max(initial=0))
        if not np.isfinite(change) or (step == MAX_STEPS and change > ACCEPTABLE):
            raise NotConvergedError(f"the rewards were still moving after {step} steps")
        if step == MAX_STEPS or (step > 1 and change < TOLERANCE * pace):
            break
        pace = max(0.1, pace * 0.6) if change > last and step > 3 else min(1, pace * 1.15)
        mean = mean + pace * moved
        covariance += pace * (gaussian.covariance - covariance)
        learning = pace * (step <= learning_steps)
        care = sum((sites.evidence_of_care(gaussian, seats) for sites in orders), np.zeros(seats))
        site, crowd = answers.refit(site, crowd, gaussian, care, pace, learning)
        prior = learn_scales(
            prior,
            gaussian.weights,
            gaussian.weight_covariance,
            gaussian.kernel_size,
            gaussian.kernel_freedom,
            0 if hold_scales else learning,
        )

    links = links_of(blocks, precision, between, judged)
    if len(judged) < total:
        everyone = np.arange(total)
        design = design_of(features, signals, everyone)
        blocks, entries = features.blocks, entries_on(links, everyone)
        precision, between = blocks.within(*entries), blocks.between(*entries)
        shift = sum_by(judged, shift, total)
        gaussian = solve(blocks, design, features.kernels, prior, precision, shift, between)
    reward = centred(gaussian.mean, features.prompt)
    level = np.zeros(len(features.prompt_ids))
    level[features.prompt] = gaussian.mean - reward
    return Posterior(
        reward=reward,
        sd=_centred_sd(blocks, gaussian.covariance),
        level=level,
        weights=gaussian.weights,
        weight_covariance=gaussian.weight_covariance,
        signal_names=signal_names,
        signals=signals,
        prior=prior,
        crowd=crowd,
        links=links,
        sites=Sites(keys, *site.astype(np.float32)),
        steps=step,
    )


@dataclass(frozen=True)
class _Answers:
    """The terms, with what every step needs of them. A `site` is [2, terms]: precision, shift."""

    terms: Terms
    blocks: Blocks
    paired: Floats
    apart: Ints  # the terms whose responses are in different blocks
    cells: Ints  # [4, terms]: first and second with themselves, then with each other
    slot: Ints
    careless: Floats

    @staticmethod
    def of(terms: Terms, blocks: Blocks, crowd: Crowd) -> "_Answers":
        a, b, seats = terms.first, terms.second, len(crowd.trust)
        cells = blocks.cell(np.array([a, b, a, b]), np.array([a, b, b, a]))
        slot = terms.family * seats + terms.seat
        apart, careless = np.flatnonzero(blocks.apart(a, b)), careless_evidence(terms, seats)
        return _Answers(terms, blocks, (a != b) * 1.0, apart, cells, slot, careless)

    def factor(self, site: Floats, crowd: Crowd) -> tuple[Floats, sparse.csr_array, Floats]:
        """The product of all sites: its precision within and between blocks, and its shift."""
        terms, count = self.terms, len(self.blocks.row)
        precision, shift = site * (terms.count * crowd.trust[terms.seat])
        on_second = precision * self.paired
        values = np.array([precision, on_second, -on_second, -on_second])
        a, b, across = terms.first[self.apart], terms.second[self.apart], values[2:, self.apart]
        values[2:, self.apart] = 0
        return (
            sum_by(self.cells.ravel(), values.ravel(), self.blocks.cells),
            self.blocks.between(np.r_[a, b], np.r_[b, a], across.ravel()),
            sum_by(terms.first, shift, count) - sum_by(terms.second, shift * self.paired, count),
        )

    def refit(
        self,
        site: Floats,
        crowd: Crowd,
        gaussian: Gaussian,
        care: Floats,
        pace: float,
        learning: float,
    ) -> tuple[Floats, Crowd]:
        """`care` [seats] is the evidence from answers that are no terms."""
        terms, covariance = self.terms, gaussian.covariance[self.cells[:3]]
        covariance[2, self.apart] = 0
        mean = gaussian.mean[terms.first] - self.paired * gaussian.mean[terms.second]
        variance = np.maximum(covariance[0] + self.paired * (covariance[1] - 2 * covariance[2]), 0)
        own = site * (np.minimum(terms.count, 1) * crowd.trust[terms.seat])
        left = np.maximum(1 - variance * own[0], 1e-3)
        gap, gap_variance = (mean - variance * own[1]) / left, variance / left
        fitted, predicted, softening = self.match(crowd, gap, gap_variance)
        crowd = learn_habits(
            crowd,
            terms,
            self.slot,
            predicted,
            softening,
            gap,
            gap_variance,
            self.careless - care,
            learning,
        )
        return site + pace * (fitted - site), crowd

    def match(self, crowd: Crowd, gap: Floats, variance: Floats) -> tuple[Floats, Interval, Floats]:
        """The site that moves each cavity as its answer would, from the answer's log chance Z:

        precision = -Z'' / (1 + variance * Z'')
        shift = gap * precision + Z' (1 + variance * precision)
        """
        terms = self.terms
        slope, width = crowd.slope[terms.seat], np.exp(crowd.log_width).ravel()[self.slot]
        softening = moderation(slope**2 * variance)
        utility = slope * gap + terms.side * crowd.bias.ravel()[self.slot]
        width *= softening
        predicted = interval(utility * softening, terms.low * width, terms.high * width)
        gradient = predicted.gradient * softening * slope
        curvature = predicted.curvature * (softening * slope) ** 2
        # No site is sharper than its likelihood: a quarter for each finite bound.
        sharpest = slope**2 * np.where((terms.low > -FAR) & (terms.high < FAR), 0.5, 0.25)
        precision = np.minimum(curvature / np.maximum(1 - variance * curvature, 1e-6), sharpest)
        shift = gap * precision + gradient * (1 + variance * precision)
        return np.array([precision, shift]), predicted, softening


def _learning_steps(keys: Ints, warm: Posterior | None) -> int:
    """With many answers, scales can creep along a ridge for ever while rewards hardly move.

    A large refit of nearly the same answers takes a few steps, and the next goes on from there.
    """
    if warm is None or not len(keys):
        return LEARNING_STEPS
    shared = np.count_nonzero(find(warm.sites.keys, keys) >= 0)
    if shared < 0.9 * max(len(keys), len(warm.sites.keys)):
        return LEARNING_STEPS
    return int(np.clip(REFIT_WORK // len(keys), FEWEST_LEARNING_STEPS, LEARNING_STEPS))


def _first_sites(answers: _Answers, crowd: Crowd, keys: Ints, earlier: Sites | None) -> Floats:
    site = answers.match(crowd, np.zeros(len(keys)), np.full(len(keys), 2.0))[0]
    if earlier is not None:
        at = find(earlier.keys, keys)
        site[:, at >= 0] = earlier.precision[at[at >= 0]], earlier.shift[at[at >= 0]]
    return site


def _first_rewards(judged: Ints, warm: Posterior | None) -> tuple[Floats, Floats]:
    mean, sd = np.zeros(len(judged)), np.ones(len(judged))
    if warm is not None:
        known = judged[judged < len(warm.reward)]
        mean[: len(known)], sd[: len(known)] = warm.reward[known], warm.sd[known]
    return mean, sd


def _centred_sd(blocks: Blocks, covariance: Floats) -> Floats:
    variance = np.empty(len(blocks.row))
    for run in blocks.runs:
        variance[run.items] = np.diagonal(centred_both_ways(run.of(covariance)), axis1=1, axis2=2)
    # Among so many, centring hardly changes a variance.
    return np.sqrt(np.maximum(np.where(blocks.cut, blocks.diagonal(covariance), variance), 0))


def _level_columns(features: Features, terms: Terms) -> Singles:
    """One for each cut prompt whose level a rating can see. Its blocks cannot share it."""
    rated = terms.first[terms.first == terms.second]
    prompts = np.unique(features.prompt[rated[features.blocks.cut[rated]]])
    return np.asarray(features.prompt[:, None] == prompts, dtype=np.float32)


def _signal_columns(observations: Observations, total: int) -> tuple[tuple[str, ...], Singles]:
    """One column for each name: a response's events added up, and damped around a typical sum."""
    sums: dict[str, Floats] = {}
    for batch in observations:
        if isinstance(batch, Signals) and len(batch.response):
            sums[batch.name] = sums.get(batch.name, 0) + sum_by(batch.response, batch.value, total)
    names = tuple(sorted(name for name, values in sums.items() if values.any()))
    columns = np.empty((total, len(names)), dtype=np.float32)
    for column, name in enumerate(names):
        values = sums[name]
        columns[:, column] = np.arcsinh(values / np.median(np.abs(values[values != 0])))
    return names, columns
