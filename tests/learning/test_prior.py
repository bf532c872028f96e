"""The learned scales, and what counts as a feature."""

import numpy as np

from prefloop.learning import prior
from prefloop.learning.features import build_features
from prefloop.learning.replay import replay
from prefloop.learning.simulated_crowd import SimulatedCrowd
from prefloop.learning.terms import rows_of
from tests.learning.making import corpus_of, crowd_votes, fit, project


def test_asking_close_pairs_does_not_inflate_the_rewards(monkeypatch):
    runs = []
    for seed in range(6):
        features, truth, rng = project([50], seed)
        (last,) = replay(features, SimulatedCrowd(truth, rng), "ranking", [120], rng)
        runs.append((features, last.votes, truth))

    def error():
        return np.mean([(fit(f, asked).reward - truth) ** 2 for f, asked, truth in runs])

    held = error()
    monkeypatch.setattr(prior, "TOTAL_WORTH", 0)
    assert held < error()


def test_a_labeller_who_never_errs_widens_the_rewards_past_the_usual():
    features, truth, rng = project([20])
    flawless = crowd_votes(features, truth, 190, rng, careful=1, noise=0)
    assert fit(features, flawless).reward.var() > 10 * prior.USUAL_TOTAL


def test_a_text_that_is_only_its_source_s_name_has_no_style():
    names = ["blur", "heavy noise", "sharpened"]
    features = build_features(corpus_of(names, names, sources=names * 2))
    assert set(features.featuriser.groups) == {"source", "quality"}
    assert not features.matrix[:, -1].any()


def test_a_labeller_who_never_errs_does_not_inflate_the_rewards_from_refit_to_refit():
    features, _, rng = project([4] * 40, sources=4)
    asked = crowd_votes(features, 1e4 * features.source, 1000, rng, careful=1, noise=0)
    latest, spread = None, {}
    for count in range(50, 1001, 50):
        latest = fit(features, rows_of(asked, np.arange(count)), warm=latest)
        spread[count] = latest.reward.std()
    assert spread[1000] < 1.25 * spread[300]
