"""Each kind of feedback, alone, moves the reward toward a known truth."""

from collections import defaultdict

import numpy as np
import pytest

from prefloop.feedback.best import Best
from prefloop.feedback.comparison import Comparison
from prefloop.feedback.correction import Correction
from prefloop.feedback.critique import Critique
from prefloop.feedback.demonstration import Demonstration
from prefloop.feedback.good_bad import GoodBad
from prefloop.feedback.kind import OVERALL, Occasions
from prefloop.feedback.observing import Group, observe
from prefloop.feedback.ranking import Ranking
from prefloop.feedback.rating import Rating, RatingQuestion
from prefloop.feedback.registry import VERDICTS
from prefloop.feedback.signal import Signal
from prefloop.learning.fit import fit_rewards
from prefloop.learning.information import information
from tests.learning.making import correlation, project

PROMPTS, SIZE = 40, 4
WORDS = RatingQuestion(labels={"poor": -1, "fair": 0, "superb": 5})


def graded(felt):
    gap = felt[0] - felt[1]
    return Comparison(choice="ab"[int(gap < 0)], strength=("slight", "strong")[int(abs(gap) > 2)])


# From how good the four shown responses feel, to a verdict and the positions that it is about.
ANSWERS = {
    "comparison": lambda felt: (Comparison(choice="ab"[felt[:2].argmax()]), [0, 1]),
    "strength": lambda felt: (graded(felt), [0, 1]),
    "ranking": lambda felt: (Ranking(ranks=(-felt).argsort().argsort().tolist()), range(4)),
    "tiers": lambda felt: (Ranking(ranks=np.digitize(-felt, [-1, 1]).tolist()), range(4)),
    "best": lambda felt: (Best(best=int(felt.argmax())), range(4)),
    "good_bad": lambda felt: (GoodBad(good=bool(felt[0] > 0)), [0]),
    "rating": lambda felt: (
        Rating(value=int(np.digitize(felt[0], [-2, 0, 2])), scale=range(4)),
        [0],
    ),
    "labels": lambda felt: (
        WORDS.verdict({"label": [*WORDS.labels][np.digitize(felt[0], [-1, 1])]}),
        [0],
    ),
    "correction": lambda felt: (Correction(), felt[:2].argsort()),
    "demonstration": lambda felt: (Demonstration(), [felt.argmax()]),
    "critique": lambda felt: (Critique(good=bool(felt[0] > 0), read_by="a model"), [0]),
    "signal": lambda felt: (Signal(name="copied" if felt[0] > 0 else "regenerated"), [0]),
}


def groups_of(judgements):
    """From (verdict, responses, labeller) triples."""
    rows = defaultdict(list)
    for verdict, responses, labeller in judgements:
        rows[verdict].append([labeller, *responses])
    tables = {verdict: np.array(each) for verdict, each in rows.items()}
    return [Group(OVERALL, v, Occasions(t[:, 1:], t[:, 0], True)) for v, t in tables.items()]


def answered(kind, truth, rng, per_prompt):
    for prompt in np.repeat(np.arange(PROMPTS), per_prompt):
        shown = prompt * SIZE + rng.permutation(SIZE)
        verdict, positions = ANSWERS[kind](truth[shown] + rng.gumbel(-0.58, size=SIZE))
        yield verdict, shown[list(positions)], rng.integers(5)


def fitted(features, judgements):
    return fit_rewards(features, observe(groups_of(judgements)))


def test_every_kind_is_tried():
    of_texts = {kind for kind, verdict in VERDICTS.items() if "observe" in vars(verdict)}
    assert of_texts <= set(ANSWERS)


@pytest.mark.parametrize("kind", ANSWERS)
def test_one_kind_alone_moves_the_reward_toward_the_truth(kind):
    features, truth, rng = project([SIZE] * PROMPTS)
    writes = kind == "demonstration"
    reward = fitted(features, answered(kind, truth, rng, 1 if writes else 12)).reward
    assert correlation(reward, truth) > (0.4 if writes else 0.65)
    assert np.linalg.norm(reward - truth) < 0.93 * np.linalg.norm(truth)


def test_kinds_merged_in_one_fit_beat_each_alone():
    features, truth, rng = project([SIZE] * PROMPTS)
    parts = [list(answered(kind, truth, rng, 4)) for kind in ("comparison", "best", "rating")]
    merged = fitted(features, [judgement for part in parts for judgement in part])
    alone = [correlation(fitted(features, part).reward, truth) for part in parts]
    assert correlation(merged.reward, truth) > max(alone)


def test_intervals_from_rankings_cover_the_truth():
    features, truth, rng = project([SIZE] * PROMPTS)
    result = fitted(features, answered("ranking", truth, rng, 5))
    assert 0.82 < np.mean(np.abs(result.reward - truth) < 1.645 * result.sd) < 0.97


def test_much_better_opens_a_wider_gap_than_slightly_better():
    features = project([2, 2])[0]
    strong, slight = (Comparison(choice="a", strength=word) for word in ("strong", "slight"))
    reward = fitted(features, [(strong, [0, 1], 0), (slight, [2, 3], 0)] * 5).reward
    assert reward[0] > reward[2] + 0.2 > 0.2


def test_both_bad_lowers_both_where_a_tie_does_not():
    features = project([4])[0]
    tie, bad = (
        fitted(features, [(Comparison(choice=choice), [0, 1], 0)] * 5).reward
        for choice in ("tie", "both_bad")
    )
    assert tie == pytest.approx(0, abs=1e-9)
    assert bad[:2].max() < min(bad[2:].min(), -0.1)


def test_a_generous_rater_does_not_lift_what_they_happen_to_rate():
    features = project([12])[0]
    mark = [Rating(value=value, scale=range(1, 6)) for value in range(1, 6)]
    both = [(mark[n % 3 + 2 * kind], [n], kind) for n in range(10) for kind in (0, 1)]
    # Each rater's middle mark, on a response that the other never saw.
    reward = fitted(features, [*both, (mark[1], [10], 0), (mark[3], [11], 1)] * 3).reward
    assert abs(reward[11] - reward[10]) < 0.4 * (reward[2] - reward[0])


def test_a_signal_that_says_nothing_fades_against_explicit_answers():
    features, truth, rng = project([SIZE] * PROMPTS)
    useful = [(Signal(name="copied"), [n], 0) for n in np.flatnonzero(truth > 0.5)]
    useless = [(Signal(name="hovered"), [n], 0) for n in rng.choice(len(truth), 60)]
    likes = fitted(features, [*useful, *useless, *answered("comparison", truth, rng, 15)]).likes
    assert likes["signal: copied"] > 4 * abs(likes["signal: hovered"])


def test_a_ruling_overrules_the_votes_on_its_pair():
    for_first = [(Comparison(choice="a"), [0, 1], 0), (Comparison(choice="b"), [1, 0], 1)] * 4
    ruling = (Comparison(choice="b", settles=True), [0, 1], -1)
    assert fitted(project([2])[0], [*for_first, ruling]).reward[1] > 0.5


def test_a_ranking_teaches_more_bits_than_a_comparison_and_that_more_than_nothing():
    features, truth, rng = project([SIZE] * PROMPTS)
    parts = [list(answered(kind, truth, rng, 2)) for kind in ("ranking", "best", "comparison")]
    whole = fitted(features, [judgement for part in parts for judgement in part])
    ranking, best, comparison = (
        information(features, whole, observe(groups_of(part))[OVERALL]) / np.log(2) / len(part)
        for part in parts
    )
    assert np.log2(24) > ranking > best > comparison > 0.05
    assert comparison < 1
    assert information(features, whole, []) == pytest.approx(0, abs=1e-6)


def test_dpo_learns_from_a_ranking_as_from_its_pairs_and_nothing_from_a_tie_in_it():
    features = project([4])[0]
    ranked = fitted(features, [(Ranking(ranks=(1, 0, 2, 1)), range(4), 0)])
    wins = [[1, 0], [1, 2], [1, 3], [0, 2], [3, 2]]
    compared = fitted(features, [(Comparison(choice="a"), pair, 0) for pair in wins])
    assert ranked.implied_reward == pytest.approx(compared.implied_reward, abs=1e-6)
    assert ranked.implied_reward.argmax() == 1


def test_the_rankings_of_someone_who_compares_at_random_do_not_count():
    features, truth, rng = project([SIZE] * PROMPTS)

    def at_random(kind):
        return [(verdict, shown, 5) for verdict, shown, _ in answered(kind, 0 * truth, rng, 4)]

    compared = [*answered("comparison", truth, rng, 20), *at_random("comparison")]
    before, after = fitted(features, compared), fitted(features, compared + at_random("ranking"))
    assert before.reliability[5] < 0.1
    assert after.reward == pytest.approx(before.reward, abs=0.1)


@pytest.mark.parametrize("kind", ["ranking", "best"])
def test_someone_who_only_ranks_and_at_random_does_not_count(kind):
    features, truth, rng = project([SIZE] * PROMPTS)
    careful = list(answered(kind, truth, rng, 12))
    careless = [(verdict, shown, 5) for verdict, shown, _ in answered(kind, 0 * truth, rng, 4)]
    before, after = fitted(features, careful), fitted(features, careful + careless)
    assert after.reliability == pytest.approx([1, 1, 1, 1, 1, 0], abs=0.05)
    assert after.reward == pytest.approx(before.reward, abs=0.1)
