"""The textbook fit and both policies, against the worked example and independent solvers."""

import choix
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import root
from scipy.special import expit, log_softmax, softmax

from prefloop.formats.dataset import load_dataset
from prefloop.learning.errors import NoFiniteFitError
from prefloop.learning.features import build_features
from prefloop.learning.observations import Outcome
from prefloop.learning.policies import policy, probabilities
from prefloop.learning.terms import votes_in
from tests.learning.making import corpus_of, fit, project, votes


@pytest.fixture(scope="module")
def example(shared):
    dataset = load_dataset(sorted((shared / "worked-example").glob("*.jsonl")))
    features = build_features(dataset.corpus)
    recorded = votes_in(dataset.observations[""])
    return features, recorded, fit(features, recorded, plain=True)


def test_the_worked_example_has_its_rewards(example):
    _, recorded, fitted = example
    assert fitted.reward == pytest.approx([1.071, 0.099, -0.349, -0.821], abs=5e-4)
    assert fitted.implied_reward == pytest.approx(fitted.reward, abs=1e-6)
    favours_a = fitted.reward[recorded.a] > fitted.reward[recorded.b]
    assert (favours_a == (recorded.outcome == Outcome.A)).sum() == 43


@pytest.mark.parametrize(
    ("beta", "expected"),
    [
        (4, [0.381, 0.249, 0.133, 0.237, 0.191, 0.018]),
        (1, [0.630, 0.199, 0.076, 0.095, 0.590, 0.261]),
        (0.1, [1.000, 0.000, 0.000, 0.000, 1.071, 1.203]),
    ],
)
def test_the_worked_example_has_its_policies(example, beta, expected):
    features, _, fitted = example
    rlhf = policy(fitted.reward, features.reference, beta)
    assert [*rlhf.probability, rlhf.expected_reward, rlhf.kl] == pytest.approx(expected, abs=5e-4)


@st.composite
def tournaments(draw):
    """Winners and losers. A ring of wins keeps the maximum finite."""
    size = draw(st.integers(2, 15))
    item = st.integers(0, size - 1)
    games = draw(st.lists(st.tuples(item, item).filter(lambda g: g[0] != g[1]), max_size=60))
    return size, np.array([*games, *((n, (n + 1) % size) for n in range(size))])


@settings(max_examples=25)
@given(tournaments())
def test_plain_agrees_with_choix(tournament):
    size, games = tournament
    expected = choix.ilsr_pairwise(size, games.tolist(), tol=1e-12, max_iter=5000)
    fitted = fit(project([size])[0], votes(*games.T), plain=True)
    assert fitted.reward == pytest.approx(expected - expected.mean(), abs=1e-6)


@settings(max_examples=25)
@given(tournaments(), st.floats(0.2, 4))
def test_dpo_by_its_own_loss_reaches_the_rlhf_optimum(tournament, beta):
    size, games = tournament
    features, _, rng = project([size])
    reference = rng.dirichlet(np.full(size, 3.0))
    gaps = np.eye(size)[games[:, 0]] - np.eye(size)[games[:, 1]]

    def loss_gradient(logits):
        margin = beta * gaps @ (log_softmax(logits) - np.log(reference))
        return -gaps.T @ expit(-margin) + logits.mean()

    trained = softmax(root(loss_gradient, np.log(reference), method="lm", tol=1e-14).x)
    fitted = fit(features, votes(*games.T), plain=True)
    for reward in (fitted.reward, fitted.implied_reward):
        assert policy(reward, reference, beta).probability == pytest.approx(trained, abs=1e-6)


def test_plain_counts_a_tie_as_half_a_win():
    features = build_features(corpus_of(["one", "two"]))
    fitted = fit(features, votes(0, 1, [Outcome.A, Outcome.TIE]), plain=True)
    assert fitted.reward[0] - fitted.reward[1] == pytest.approx(np.log(3))


@pytest.mark.parametrize(
    ("games", "cause"),
    [
        ([(2, 3), (3, 4), (4, 5), (5, 3)], "never loses"),
        ([(2, 3), (3, 2), (4, 5), (5, 4)], "never compared"),
    ],
)
def test_plain_names_the_prompt_that_has_no_finite_answer(games, cause):
    games = np.array([(0, 1), (1, 0), *games])
    with pytest.raises(NoFiniteFitError, match=f"'p1'.*{cause}"):
        fit(project([2, 4])[0], votes(*games.T), plain=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("beta", [1e-300, 0.001, 1, 1e300])
def test_no_beta_or_zero_reference_gives_nan(beta):
    result = policy(np.array([50.0, 3.0, -40.0]), np.array([0.0, 0.5, 0.5]), beta)
    assert result.probability[0] == 0
    assert result.probability.sum() == pytest.approx(1)
    assert 0 <= result.kl <= np.log(2) + 1e-12


def test_samples_weigh_the_same_within_each_prompt():
    reference = np.array([np.nan, np.nan, 0.1, 0.3])
    result = probabilities(np.zeros(4), reference, np.array([0, 0, 1, 1]), 1)
    assert result == pytest.approx([0.5, 0.5, 0.25, 0.75])


def test_a_sample_among_responses_of_known_probability_weighs_as_their_average():
    result = policy(np.zeros(3), np.array([0.01, 0.03, np.nan]), 1)
    assert result.probability == pytest.approx([1 / 6, 3 / 6, 2 / 6])
