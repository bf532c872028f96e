from dataclasses import replace

import numpy as np
import pytest

from bench.synthetic import made_up_corpus
from prefloop.formats.dataset import load_dataset
from prefloop.learning import inference
from prefloop.learning.arrays import centred
from prefloop.learning.errors import NotConvergedError
from prefloop.learning.features import build_features, update_features
from prefloop.learning.fit import fit_rewards
from prefloop.learning.observations import Outcome
from prefloop.learning.scoring import score
from prefloop.learning.terms import rows_of
from tests.learning.making import corpus_of, correlation, crowd_votes, fit, project, votes


def test_no_votes_give_the_prior():
    fitted = fit_rewards(project([2, 5], sources=2)[0], {})
    assert not fitted.reward.any()
    assert not fitted.implied_reward.any()
    assert (fitted.sd > 0.5).all()


@pytest.mark.parametrize(
    "prompts", [[], [[]], [["alone"]], [["", ""]], [[None, None], []], [["a", None, "🙂"]]]
)
def test_a_corpus_with_next_to_nothing_still_fits(prompts):
    features = build_features(corpus_of(*prompts))
    count = len(features.prompt)
    fitted = fit(features, *([votes(0, 1)] if count > 1 else []))
    assert fitted.reward.shape == (count,)
    assert np.isfinite(fitted.sd).all()
    assert count < 2 or fitted.reward[0] > fitted.reward[1]


@pytest.mark.parametrize("sides_known", [False, True])
def test_nothing_but_ties_gives_equal_rewards(sides_known):
    tied = votes([0, 1, 2] * 5, [1, 2, 3] * 5, Outcome.TIE, sides_known=sides_known)
    assert fit(project([4])[0], tied).reward == pytest.approx(0, abs=1e-9)


def test_a_response_that_never_loses_is_finite_and_least_certain():
    rivals = votes([1, 2, 2, 3, 1, 3] * 10, [2, 1, 3, 2, 3, 1] * 10)
    fitted = fit(project([4])[0], rivals, votes(0, [1, 2, 3] * 10))
    assert 1 < fitted.reward[0] < 8
    assert 1 < fitted.implied_reward[0] < 8
    assert fitted.sd[0] > 1.3 * fitted.sd[1:].max()


def test_intervals_show_that_two_groups_were_never_compared():
    features = project([4])[0]
    within = votes([0, 1, 2, 3] * 100, [1, 0, 3, 2] * 100)
    apart, linked = fit(features, within), fit(features, within, votes([1, 2] * 100, [2, 1] * 100))
    assert apart.sd.min() > 2.5 * linked.sd.max()


def test_a_solver_that_does_not_settle_fails_in_plain_sight(monkeypatch):
    features, truth, rng = project([10])
    monkeypatch.setattr(inference, "MAX_STEPS", 2)
    with pytest.raises(NotConvergedError, match="still moving"):
        fit(features, crowd_votes(features, truth, 2000, rng))


def test_votes_on_equal_texts_count():
    fitted = fit(build_features(corpus_of(["same", "same", "other"])), votes(0, [1] * 30))
    assert fitted.reward[0] > fitted.reward[1] + 0.5


def test_votes_that_never_conflict_give_their_order():
    features, truth, _ = project([30])
    a, b = np.triu_indices(30, 1)
    fitted = fit(features, votes(a, b, truth[a] < truth[b]))
    assert (np.argsort(fitted.reward) == np.argsort(truth)).all()


@pytest.mark.parametrize("name", ["finegrained_qa", "llmfao", "pwcmp_lightfield"])
def test_every_vote_of_a_public_set_fits(shared, name):
    dataset = load_dataset(sorted((shared / "data" / name).iterdir()))
    fitted = fit_rewards(build_features(dataset.corpus), dataset.observations)
    assert correlation(fitted.reward, fitted.implied_reward) > 0.75


def test_a_warm_start_gives_the_same_rewards_in_fewer_steps():
    features, truth, rng = project([4] * 60)
    asked = crowd_votes(features, truth, 900, rng)
    cold = fit(features, asked)
    warm = fit(features, asked, warm=fit(features, rows_of(asked, np.arange(890))))
    assert np.abs(warm.reward - cold.reward).max() < 0.15
    assert warm.leading.steps < cold.leading.steps


def test_intervals_cover_nine_in_ten_true_rewards():
    features, truth, rng = project([4] * 200, sources=4)
    fitted = fit(features, crowd_votes(features, truth, 4000, rng))
    assert 0.85 < np.mean(np.abs(fitted.reward - truth) < 1.645 * fitted.sd) < 0.95


def driven_by(driver):
    """A corpus whose true rewards follow one feature, and votes on its first 100 prompts."""
    rng = np.random.default_rng(0)
    corpus = made_up_corpus([4] * 150, rng, sources=4)
    embeddings = rng.normal(size=(600, 8)).astype(np.float32)
    cause = {
        "length": np.log([len(text) for text in corpus.texts]),
        "source": np.arange(600) % 4 * 1.0,
        "embedding": embeddings[:, 0].astype(float),
        "score": rng.normal(size=600),
    }[driver]
    if driver == "score":  # against the presumption that a higher score is better
        corpus = replace(corpus, scores=[{"judge": -value} for value in cause])
    features = build_features(corpus, embeddings if driver == "embedding" else None)
    truth = 1.5 * centred(cause, corpus.prompt) / cause.std()
    asked = crowd_votes(features, truth, 450, rng)
    fitted = fit(features, rows_of(asked, np.flatnonzero(asked.a < 400)))
    return corpus, embeddings, features, truth, fitted


@pytest.mark.parametrize("driver", ["length", "source", "embedding", "score"])
def test_features_score_responses_that_nobody_judged_and_new_text(driver):
    corpus, embeddings, features, truth, fitted = driven_by(driver)
    assert correlation(fitted.reward[400:], truth[400:]) > 0.85
    reward, sd = score(features, fitted, corpus, embeddings)
    assert centred(reward, corpus.prompt)[400:] == pytest.approx(fitted.reward[400:], abs=1e-3)
    assert (sd > 0).all()


def test_likes_name_the_feature_that_matters_with_its_sign():
    likes = driven_by("score")[-1].likes
    assert next(iter(likes)) == "score: judge"
    assert likes["score: judge"] == pytest.approx(-1.5, abs=0.5)


def test_useless_features_fade():
    features, truth, rng = project([4] * 300, sources=4)
    asked = crowd_votes(features, truth, 4000, rng)
    fitted = fit(features, rows_of(asked, np.flatnonzero(asked.a < 1000)))
    assert fitted.reward[1000:].std() < 0.25 * fitted.reward[:1000].std()


def test_appended_responses_join_a_fit_without_moving_the_others():
    rng = np.random.default_rng(0)
    before = made_up_corpus([3] * 20, rng)
    after = replace(
        before,
        prompt=np.append(before.prompt, 0),
        texts=[*before.texts, before.texts[0]],
        sources=[*before.sources, "newcomer"],
        scores=[*before.scores, None],
        reference=np.append(before.reference, np.nan),
    )
    old = build_features(before)
    asked = crowd_votes(old, rng.normal(size=60), 200, rng)
    earlier = fit(old, asked)
    later = fit(update_features(old, after), asked, warm=earlier)
    assert later.reward[3:60] == pytest.approx(earlier.reward[3:], abs=0.1)
    assert later.reward[60] == pytest.approx(later.reward[0], abs=0.2)


def test_criteria_get_a_reward_each_and_are_weighed():
    features = project([2])[0]
    opposed = {"helpful": [votes(0, [1] * 9)], "safe": [votes(1, [0] * 9)]}
    fitted = fit_rewards(features, opposed, weights={"helpful": 1, "safe": 3})
    helpful, safe = (fitted.criteria[name].reward for name in opposed)
    assert helpful[0] > 0 > safe[0]
    assert fitted.reward == pytest.approx(0.25 * helpful + 0.75 * safe)
    assert fitted.implied_reward[1] > 0


def test_two_criteria_of_equal_weight_and_doubt_halve_the_reward_s_variance():
    features, asked = project([2])[0], votes([0, 0, 1], [1, 1, 0])
    both = fit_rewards(features, {"helpful": [asked], "safe": [asked]})
    assert both.sd**2 == pytest.approx(fit(features, asked).sd ** 2 / 2)
