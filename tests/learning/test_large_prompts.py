"""A prompt past LARGEST_BLOCK is fitted at a cost in step with its size, and nearly as well."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.synthetic import made_up_corpus
from prefloop.learning import blocks
from prefloop.learning.bradley_terry import bradley_terry
from prefloop.learning.features import build_features
from prefloop.learning.gaussian import solve
from prefloop.learning.observations import Rankings, Ratings
from prefloop.learning.prior import first_prior
from prefloop.learning.selection import forecast
from prefloop.learning.shares import Z_90
from tests.learning.making import corpus_of, correlation, crowd_votes, fit, project


@settings(max_examples=10, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), count=st.integers(1, 400))
def test_the_means_of_a_cut_prompt_are_those_of_one_dense_solve(seed, count):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "LARGEST_BLOCK", 8)
        rng = np.random.default_rng(seed)
        texts = made_up_corpus([30], rng).texts
        features = build_features(corpus_of(rng.choice(texts, 30).tolist(), texts[:4], texts[:9]))
        truth = rng.normal(size=43)
        layout, size = features.blocks, len(truth)
    asked = crowd_votes(features, truth, count, rng)
    weight = rng.random(len(asked.a))
    a, b = np.r_[asked.a, asked.b, asked.a, asked.b], np.r_[asked.a, asked.b, asked.b, asked.a]
    entries = a, b, np.r_[weight, weight, -weight, -weight]
    prior, shift = first_prior(features.featuriser.groups, None), rng.normal(size=size)
    within, between = layout.within(*entries), layout.between(*entries)
    found = solve(layout, features.matrix, features.kernels, prior, within, shift, between)

    precision, covariance = np.zeros((2, size, size))
    np.add.at(precision, (a, b), entries[2])
    covariance[layout.pairs()] = prior.local_covariance(features.kernels)
    covariance += features.matrix * prior.weight_variance() @ features.matrix.T
    exact = np.linalg.solve(np.eye(size) + covariance @ precision, covariance @ shift)
    assert found.mean == pytest.approx(exact, abs=0.01)


def test_its_intervals_cover_the_truth_and_its_memory_is_linear():
    features, truth, rng = project([900, 4], length=8)
    fitted = fit(features, crowd_votes(features, truth, 4000, rng))
    assert features.blocks.cells == 900 + 16
    assert correlation(fitted.reward, truth) > 0.75
    assert 0.87 < (np.abs(fitted.reward - truth) < Z_90 * fitted.sd).mean() < 0.95
    ahead = forecast(features, fitted, rng=rng)
    assert 0.65 < ahead.accuracy_now <= ahead.accuracy_after < 0.85


def test_it_learns_from_rankings():
    features, truth, rng = project([600], length=8)
    shown = np.array([rng.choice(600, 4, replace=False) for _ in range(900)])
    place = np.argsort(np.argsort(-truth[shown] - rng.gumbel(size=shown.shape)))
    fitted = fit(features, Rankings(shown, place, np.zeros(900, dtype=np.int64)))
    assert correlation(fitted.reward, truth) > 0.85


def test_sparse_bradley_terry_agrees_with_the_dense_one(monkeypatch):
    features, truth, rng = project([120, 90, 3], length=3)
    asked = crowd_votes(features, truth, 900, rng)
    given = asked.a, asked.b, asked.outcome == 0, features.prompt[asked.a]
    dense = bradley_terry(*given)
    monkeypatch.setattr(blocks, "LARGEST_BLOCK", 50)
    sparse = bradley_terry(*given)
    assert sparse.reward == pytest.approx(dense.reward, abs=1e-3)
    assert sparse.sd == pytest.approx(dense.sd, rel=0.1)


def test_an_easy_prompt_lifts_its_unrated_responses_too():
    features = project([501, 501], length=3)[0]
    rated = np.r_[0:250, 501:751]
    level = np.where(rated < 501, 3, 0) + rated % 2
    marks = Ratings((1.0, 2.0, 3.0, 4.0, 5.0), rated, level, np.zeros(500, dtype=np.int64))
    reward = fit(features, marks).reward
    for start in (0, 501):
        own = rated[(rated >= start) & (rated < start + 501)]
        low, high = (reward[own[own % 2 == parity]].mean() for parity in (0, 1))
        assert low + 0.1 < reward[start + 250 : start + 501].mean() < high - 0.1


def test_equal_texts_share_their_votes():
    rng = np.random.default_rng(0)
    texts = made_up_corpus([50], rng, length=5).texts
    features, truth = build_features(corpus_of(texts * 12)), np.tile(rng.normal(0, 1.5, 50), 12)
    assert correlation(fit(features, crowd_votes(features, truth, 600, rng)).reward, truth) > 0.88
