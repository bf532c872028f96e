from dataclasses import replace

import numpy as np
import pytest

from bench.synthetic import made_up_corpus
from prefloop.learning.features import build_features
from prefloop.learning.leaderboard import leaderboard
from prefloop.learning.observations import Outcome
from tests.learning.making import crowd_votes, fit, project, votes


def board(features, *batches):
    return leaderboard(features, fit(features, *batches), {"": batches})


def test_sources_come_in_their_true_order_with_intervals_that_hold_their_scores():
    features, noise, rng = project([3] * 80, sources=3)
    truth = noise / 3 + np.tile([-1, 1, 0], 80)
    result = board(features, crowd_votes(features, truth, 1000, rng))
    assert [row.source for row in result.sources] == ["model-b", "model-c", "model-a"]
    assert [row.head_to_head_rank for row in result.sources] == [1, 2, 3]
    for row, first in zip(result.sources, [1, 2, 0], strict=True):
        assert row.low - 0.1 < truth[first::3].mean() < row.high + 0.1
        assert row.high - row.low < 0.4
    assert result.wins.sum() == 1000
    assert not result.cycles


def test_control_for_style_takes_away_a_lead_that_is_only_length():
    rng = np.random.default_rng(0)
    corpus = made_up_corpus([2] * 300, rng, sources=2, length=60)
    texts = [text[: len(text) * 2 // 3] if n % 2 else text for n, text in enumerate(corpus.texts)]
    features = build_features(replace(corpus, texts=texts))
    truth = 3 * np.log([len(text) for text in texts])
    wordy = board(features, crowd_votes(features, truth, 2000, rng)).sources[0]
    assert wordy.source == "model-a"
    assert wordy.low > 0.4
    assert abs(wordy.controlled) < 0.15


def test_a_cycle_is_reported_only_when_the_votes_support_it():
    features = project([3], sources=3)[0]
    assert not board(features, votes([0, 1, 2] * 3, [1, 2, 0] * 3)).cycles
    assert board(features, votes([0, 1, 2] * 20, [1, 2, 0] * 20)).cycles == [
        ["model-a", "model-b", "model-c"]
    ]


def test_without_sources_the_board_is_empty_and_without_votes_it_is_level():
    assert not board(project([3])[0], votes(0, 1)).sources
    for row in board(project([3], sources=3)[0]).sources:
        assert row.low < row.score == 0 < row.high
        assert (row.votes, row.win_rate) == (0, 0.5)


def test_a_source_with_one_response_has_that_response_s_reward_and_interval():
    features = project([3], sources=3)[0]
    asked = votes([0, 0, 1, 2] * 5, [1, 2, 2, 0] * 5)
    fitted = fit(features, asked)
    rows = sorted(board(features, asked).sources, key=lambda row: row.source)
    expected = fitted.reward[:, None] + fitted.sd[:, None] * [-1.645, 0, 1.645]
    shown = np.array([[row.low, row.score, row.high] for row in rows])
    assert shown == pytest.approx(expected, abs=0.01)


def test_win_rates_count_a_tie_as_half_and_wins_follow_the_order_of_the_board():
    tied = votes(1, [0, 0], [Outcome.TIE, Outcome.BOTH_BAD])
    result = board(project([2], sources=2)[0], votes(1, [0] * 5), votes(0, 1), tied)
    records = [(row.source, row.votes, row.win_rate) for row in result.sources]
    assert records == [("model-b", 8, 0.75), ("model-a", 8, 0.25)]
    assert result.wins.tolist() == [[0, 6], [2, 0]]
