"""A change to a corpus is taken in without reading all of it again."""

from dataclasses import replace

import numpy as np
import pytest

from bench.synthetic import made_up_corpus
from prefloop.learning import features as module
from prefloop.learning import style
from prefloop.learning.features import build_features, update_features
from prefloop.learning.featuriser import featurise, read


@pytest.fixture
def corpus():
    made = made_up_corpus([4] * 30, np.random.default_rng(0), sources=2)
    return replace(made, scores=[{"judge": number % 7} for number in range(120)])


def changed(corpus, field, *values):
    return replace(corpus, **{field: [*values, *getattr(corpus, field)[len(values) :]]})


@pytest.mark.parametrize(
    ("field", "value"), [("texts", None), ("texts", "Other words."), ("scores", {"judge": 9})]
)
def test_only_the_prompt_of_a_changed_response_is_read_again(corpus, field, value, monkeypatch):
    before, after, sizes = build_features(corpus), changed(corpus, field, value), []
    monkeypatch.setattr(module, "read", lambda c, v: sizes.append(len(c.texts)) or read(c, v))
    updated = update_features(before, after)
    whole = featurise(before.featuriser, after, read(after, before.featuriser.vocabulary), None)
    assert sizes == [4]
    assert updated.matrix == pytest.approx(whole, abs=1e-5)
    assert updated.matrix[0] != pytest.approx(before.matrix[0], abs=1e-3)


def test_a_new_source_or_score_gets_a_weight_at_once(corpus):
    before = build_features(corpus)
    sourced = update_features(before, changed(corpus, "sources", "newcomer", "newcomer"))
    scored = update_features(before, changed(corpus, "scores", {"rule": 1.0}, {"rule": 2.0}))
    assert "newcomer" in sourced.featuriser.names
    assert "score: rule" in scored.featuriser.names


@pytest.mark.parametrize("first", [5.0, 5.001])
def test_a_score_that_reaches_more_responses_is_scaled_afresh(corpus, first):
    early = replace(corpus, scores=[{"judge": 5.0}, {"judge": first}, *[None] * 118])
    later = changed(early, "scores", *early.scores[:2], *[{"judge": 1.0}, {"judge": 9.0}] * 4)
    updated = update_features(build_features(early), later)
    assert updated.matrix == pytest.approx(build_features(later).matrix)


def test_a_score_gets_a_weight_as_soon_as_it_varies(corpus):
    flat = replace(corpus, scores=[{"judge": 5.0}] * 120)
    updated = update_features(build_features(flat), changed(flat, "scores", {"judge": 1.0}))
    assert "score: judge" in updated.featuriser.names


def test_small_changes_add_up_to_learning_afresh(corpus):
    features, fresh = build_features(corpus), []
    for count in (10, 20, 30):
        features = update_features(features, changed(corpus, "texts", *["Hello."] * count))
        fresh.append(features.changes == 0)
    assert fresh == [False, False, True]


def test_an_accent_ends_no_word():
    texts = ["Tôi nói với người mới.", "ÉTATSUNIS", "So i said NO WAY."]
    measured = dict(zip(style.NAMES, style.measure(texts, [[]] * 3).T > 0, strict=True))
    assert measured["sloppy punctuation"].tolist() == [False, False, True]
    assert measured["shouting"].tolist() == [False, False, True]
