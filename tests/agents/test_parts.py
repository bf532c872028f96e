import io
import json

import av
import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from prefloop.agents.environments import check_env, clip_from, make_env, play
from prefloop.agents.episodes import Clip, Episode
from prefloop.agents.exploring import explore
from prefloop.agents.inputs import Inputs
from prefloop.agents.keyboard import Keyboard
from prefloop.agents.learner import Learner
from prefloop.agents.playing import Part, Try, read_played
from prefloop.agents.queries import cut_clips, disputed_sets
from prefloop.agents.reward import LOGITS_PER_REWARD, Ensemble
from prefloop.agents.saved import load_policy
from prefloop.agents.settings import Teaching
from prefloop.agents.video import Camera
from prefloop.training.errors import TrainingError
from prefloop.training.simulated import SimulatedLabeller
from tests.agents.worlds import Classroom, Corridor, idle, swing_up

CARTS = explore(make_env("CartPole-v1"), 300, np.random.default_rng(0))


def learner_of(algorithm, env="CartPole-v1"):
    episodes = explore(make_env(env), 300, np.random.default_rng(0))
    ensemble = Ensemble(Inputs.of(make_env(env), episodes), 3)
    learner = Learner(Teaching(env, algorithm, 1, 1000), ensemble, np.random.default_rng(0))
    return learner, ensemble, episodes


@given(st.integers(0, 99), st.integers(1, 60))
def test_clips_have_one_length_and_come_back_from_their_recipes(seed, length):
    env = make_env("CartPole-v1")
    for clip in cut_clips(CARTS, 3, length, np.random.default_rng(seed)):
        again = clip_from(env, json.loads(json.dumps(clip.recipe("CartPole-v1"))))
        assert (again.name, again.length) == (clip.name, length)
        assert np.array_equal(again.observations, clip.observations)


@given(st.integers(0, 99), st.integers(1, 20), st.integers(1, 5), st.integers(1, 4))
def test_no_clip_is_in_two_queries(seed, count, size, members):
    utilities = np.random.default_rng(seed).normal(size=(40, members))
    sets = disputed_sets(utilities, count, size)
    assert len(sets) == min(count, 40 // max(size, 2))
    assert len({at for one in sets for at in one}) == size * len(sets)


def test_the_pair_asked_is_the_one_that_the_members_dispute():
    utilities = np.array([[9, 9], [1, -1], [-9, -9], [-1, 1]], dtype=float)
    assert sorted(disputed_sets(utilities, 1, 2)[0]) == [1, 3]


def test_a_clips_utility_is_its_discounted_sum_with_the_end_absorbing():
    _, ensemble, (episode, *_) = learner_of("ppo")
    clip = Clip(episode, len(episode) - 2, 5)
    with torch.no_grad():
        lived, absorbed = ensemble(ensemble.inputs.of_clips([clip])), ensemble.absorbing
    each = torch.cat([lived, absorbed[:, None].expand(-1, 3)], 1) - absorbed[:, None]
    expected = LOGITS_PER_REWARD * each.numpy() @ 0.9 ** np.arange(5)
    assert ensemble.utilities([clip], 0.9)[0] == pytest.approx(expected, abs=1e-6)


def test_the_replay_buffer_is_relabelled_after_a_refit():
    learner, ensemble, episodes = learner_of("dqn")
    learner.remember(episodes)
    learner.follow_reward(episodes)
    learner.train(256, 0)
    buffer = learner.model.replay_buffer
    before = buffer.rewards[: buffer.size()].copy()
    for weights in (ensemble.weights[-1], ensemble.biases[-1]):
        weights.data *= -1
    learner.follow_reward(episodes)
    assert buffer.rewards[: buffer.size()] == pytest.approx(-before, abs=1e-5)
    assert np.abs(before).min() > 0


@pytest.mark.parametrize(
    ("algorithm", "env"), [("ppo", "Pendulum-v1"), ("dqn", "MountainCar-v0"), ("dqn", "Taxi-v4")]
)
def test_a_saved_policy_acts_on_plain_observations_as_it_did_in_training(tmp_path, algorithm, env):
    learner, _, episodes = learner_of(algorithm, env)
    learner.imitate(episodes, [], np.random.default_rng(0))
    learner.export(learner.weights(), tmp_path / "policy.zip")
    seen = np.concatenate([one.observations for one in episodes])[::7]
    acted = load_policy(tmp_path / "policy.zip", algorithm)(seen)
    assert acted == pytest.approx(learner.frozen()(seen), abs=1e-3)
    assert len(np.unique(acted)) > 1


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_demonstrations_start_the_policy(algorithm):
    learner, _, _ = learner_of(algorithm)
    attempt = Try(make_env("CartPole-v1"), Part("CartPole-v1", 0))
    while not attempt.over:
        attempt.move(2 if attempt.observation[2] + attempt.observation[3] / 2 > 0 else 1)
    episode = read_played(make_env("CartPole-v1"), "CartPole-v1", attempt.text())[0].episode
    learner.imitate([episode], CARTS, np.random.default_rng(0))
    assert (learner.frozen()(episode.observations) == episode.actions).mean() > 0.8


def test_a_takeover_is_set_against_what_the_agent_would_have_done():
    env = make_env("Pendulum-v1")
    attempt = Try(env, Part("Pendulum-v1", 3, None, idle, horizon=6))
    for move in [0, 0, 2, 2, 0, 0, 0, 0, 0, 1, 0]:
        attempt.move(move)
    played, rivals = read_played(env, "Pendulum-v1", attempt.text())
    assert played.actions.ravel().tolist() == [0, 0, 2, 2, 0, 0, 0, 0, 0, -2, 0]
    assert [(one.start, one.length, one.actions.any()) for one in rivals] == [(2, 6, 0), (9, 2, 0)]
    assert np.array_equal(rivals[1].observations[0], played.observations[9])


def test_keys_combine_and_a_space_without_keys_says_so():
    keyboard = Keyboard.of(spaces.Box(np.float32([-1, 0]), np.float32([1, 4])))
    assert keyboard.action(0b1001, None).tolist() == [-1, 4]
    assert keyboard.action(0, None).tolist() == [0, 2]
    with pytest.raises(TrainingError, match="no keys"):
        Keyboard.of(spaces.Discrete(40))


@pytest.mark.parametrize(
    ("role", "space", "remedy"),
    [
        ("action", spaces.Discrete(3, start=-1), "counts them from 0"),
        ("action", spaces.MultiDiscrete([2, 2], start=[0, 1]), "counts them from 0"),
        ("action", spaces.Box(0, np.inf, (1,)), "finite bounds"),
        ("action", spaces.MultiDiscrete([[2, 2], [2, 2]]), "one dimension"),
        ("action", spaces.MultiBinary([2, 2]), r"MultiBinary\(4\)"),
        ("observation", spaces.Discrete(3, start=1), "counts them from 0"),
        ("observation", spaces.MultiDiscrete([[2, 2], [2, 2]]), "one dimension"),
        ("observation", spaces.Box(-1, 1, ()), "one dimension"),
    ],
)
def test_a_space_that_the_learner_cannot_use_is_refused(monkeypatch, role, space, remedy):
    monkeypatch.setattr(Corridor, f"{role}_space", space)
    with pytest.raises(TrainingError, match=f"(?s)the {role}s of Stay-v0 are .*{remedy}"):
        check_env("Stay-v0", "ppo", drawn=False)


def test_a_clip_that_ends_early_is_filmed_as_long_as_any_other():
    film = Camera("CartPole-v1").film(Clip(CARTS[0], len(CARTS[0]) - 3, 20))
    assert len(list(av.open(io.BytesIO(film)).decode(video=0))) == 20


@pytest.mark.parametrize(
    ("temperament", "right", "tied"),
    [
        ({}, (1, 1), (0, 0)),
        ({"noise": 300}, (0.3, 0.85), (0, 0)),
        ({"discount": 0.3}, (0.5, 0.97), (0, 0)),
        ({"indifference": 60}, (0.2, 0.85), (0.15, 0.8)),
    ],
)
def test_the_simulated_labeller_can_be_noisy_short_sighted_or_undecided(
    sqlite_service, tmp_path, temperament, right, tied
):
    room = Classroom(sqlite_service, tmp_path, [{"kind": "comparison"}], **temperament)
    room.ask(40)
    SimulatedLabeller(room.project, room.oracle.answer).answer(40)
    votes = room.project.judgements()
    worth = {name: room.truth.of_clip(clip).sum() for name, clip in room.desk.clips.items()}
    hits = [one.winner == ("a" if worth[one.a] > worth[one.b] else "b") for one in votes]
    assert right[0] <= np.mean(hits) <= right[1]
    assert tied[0] <= np.mean([one.winner == "tie" for one in votes]) <= tied[1]


def test_a_demonstration_leaves_the_policy_undecided_where_it_never_went():
    learner, _, random_play = learner_of("ppo", "Pendulum-v1")
    (episode,) = play([make_env("Pendulum-v1")], [0], swing_up)
    balancing = Episode(0, episode.observations[100:], np.sign(episode.actions[100:]) * 2, False)
    learner.imitate([balancing], random_play, np.random.default_rng(0))
    seen = np.concatenate([one.observations for one in random_play])
    assert np.abs(learner.frozen()(seen[seen[:, 0] < 0])).mean() < 1
