import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import LlamaConfig

import prefloop
from prefloop.formats.loading import load_bundles
from prefloop.formats.options import AS_RECOGNISED, ExportOptions
from prefloop.lm.dpo import Dpo
from prefloop.lm.examples import pairs_in
from prefloop.lm.head import informative_pairs, solve_head
from prefloop.lm.policy import load_policy, log_probs
from prefloop.lm.ppo import Ppo, generalised_advantages
from prefloop.lm.processes import state
from prefloop.lm.reward_model import new_reward_model
from prefloop.lm.sampling import sample
from prefloop.lm.settings import PpoSettings, Tuning
from prefloop.lm.tokens import Batch, Tokens
from prefloop.lm.verdict import win_rate
from prefloop.training.runs import Run, open_record
from tests.lm.conftest import make_model, tokenizer_of

NAMES = ["helpful", "curt", "refusal", "confident-wrong"]
REFERENCE, AT_BETA_1 = [0.3, 0.25, 0.15, 0.3], [0.630, 0.199, 0.076, 0.095]
AT_BETA_4 = [0.381, 0.249, 0.133, 0.237]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A model whose response is one of four letters, by the worked example's reference."""
    tokenizer = tokenizer_of(None)
    size = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, eos_token_id=0, **size)
    asked = tokenizer.encode("?")
    chances = dict(zip("abcd", REFERENCE, strict=True))
    folder = tmp_path_factory.mktemp("toy")
    make_model(folder, config, tokenizer, lambda: torch.tensor([asked]), chances, steps=300)
    return str(folder), {
        n: Tokens(asked, tokenizer.encode(x)) for n, x in zip(NAMES, "abcd", strict=True)
    }


@pytest.fixture
def run(tmp_path):
    return Run(open_record(tmp_path, "test", {}), None, None)


@pytest.mark.parametrize(("beta", "optimum"), [(1, AT_BETA_1), (4, AT_BETA_4)])
def test_dpo_reaches_the_policy_of_the_worked_example(toy, shared, run, tmp_path, beta, optimum):
    model, rows = toy
    bundles = load_bundles(shared.glob("worked-example/*.jsonl"), AS_RECOGNISED, ExportOptions())
    pairs = [(rows[pair.chosen.id], rows[pair.rejected.id]) for pair in pairs_in(bundles)]
    policy = load_policy(Tuning(model, batch_size=60, learning_rate=0.01))
    assert np.exp(log_probs(policy, [*rows.values()])) == pytest.approx(REFERENCE, abs=0.002)
    dpo = Dpo(policy, beta)
    for epochs in (10, 90):  # the second pass must keep the same reference
        dpo.train(pairs, epochs, tmp_path, run, run.advance)
    assert np.exp(log_probs(policy, [*rows.values()])) == pytest.approx(optimum, abs=0.005)


@pytest.mark.parametrize(("beta", "optimum"), [(1, AT_BETA_1), (4, AT_BETA_4)])
def test_ppo_reaches_the_policy_of_the_worked_example(toy, shared, run, beta, optimum):
    model, rows = toy
    policy = load_policy(Tuning(model, batch_size=128, learning_rate=0.001))
    reward = torch.full((len(policy.codec.tokenizer),), -5.0, device=state().device)
    for one in prefloop.fit(*shared.glob("worked-example/*.jsonl"), plain=True).responses:
        reward[rows[one["id"]].response] = one["reward"]
    ppo = Ppo(policy, PpoSettings(max_new_tokens=1, beta=beta, rollouts=256))
    prompts = [rows["curt"].prompt]
    ppo.train(prompts, lambda batch: reward[batch.ids[:, -1:]], range(16_000), run, run.advance)
    assert np.exp(log_probs(policy, [*rows.values()])) == pytest.approx(optimum, abs=0.006)


def test_an_adaptive_beta_holds_the_kl_near_its_target(base_model, run):
    policy = load_policy(Tuning(base_model, batch_size=32, learning_rate=0.02))
    good = policy.codec.tokenizer.encode(" good")[0]

    def reward(batch):
        return 50.0 * (batch.ids[:, -batch.width :] == good)

    ppo = Ppo(policy, PpoSettings(max_new_tokens=6, target_kl=1.5))
    ppo.train([[5, 6]], reward, range(2500), run, run.advance)
    (kl,) = (chart.lines["policy"] for chart in run.report.charts if chart.title.startswith("KL f"))
    assert np.mean([point.y for point in kl[-25:]]) == pytest.approx(1.5, abs=0.6)


@given(st.integers(0, 99), st.floats(0, 1))
def test_gae_is_the_decayed_sum_of_later_surprises(seed, decay):
    rewards, values = np.random.default_rng(seed).normal(size=(2, 5))
    surprise = rewards + np.append(values[1:], 0) - values
    expected = [surprise[at:] @ decay ** np.arange(5 - at) for at in range(5)]
    found = generalised_advantages(torch.tensor(rewards[None]), torch.tensor(values[None]), decay)
    assert found[0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("model", ["base_model", "chat_model"])
def test_padding_changes_no_chance_and_no_reward(request, model):
    tuning = Tuning(request.getfixturevalue(model))
    policy, scorer = load_policy(tuning), new_reward_model(tuning)
    samples = sample(policy, [[5], [9, 8, 7, 6, 5], [4, 4]], 6)
    rows = [
        Tokens(one.tokens.prompt, one.tokens.response[: 6 - at]) for at, one in enumerate(samples)
    ]
    drawn = [sum(one.log_probs[: 6 - at]) for at, one in enumerate(samples)]
    assert log_probs(policy, rows) == pytest.approx(drawn, abs=1e-3)
    alone = [scorer.rewards([row])[0] for row in rows]
    by_token = scorer.token_rewards(Batch.of(rows, state().device))
    assert by_token.sum(1).tolist() == pytest.approx(alone, abs=1e-4)


def test_the_head_finds_the_weights_behind_the_votes_and_asks_what_it_does_not_know():
    rng = np.random.default_rng(0)
    pooled, truth = rng.normal(size=(3000, 9)), np.array([1, -1, 0.5, 0, 0, 2, 0, 0, 0])
    pooled[:, -1], pooled[:-4, 7] = 3, 0
    pairs = np.arange(2990).reshape(-1, 2)
    gap = (pooled[pairs[:, 0]] - pooled[pairs[:, 1]]) @ truth + rng.logistic(size=len(pairs))
    head = solve_head(torch.tensor(pooled), torch.tensor(pairs), np.sign(gap) * (abs(gap) > 0.5))
    assert head.weights[:7].tolist() == pytest.approx(truth[:7], abs=0.15)
    groups = [[0, 1, 2], [3, 2998, 2999]]
    (pick,) = informative_pairs(head, torch.tensor(pooled).float(), groups, 1, contrast=False)
    assert max(pick) >= 2998


@pytest.mark.parametrize("seed", range(5))
def test_votes_on_two_responses_say_little_of_a_third(seed):
    pooled = np.random.default_rng(seed).normal(size=(22, 257))
    pooled[:, -1] = 1
    head = solve_head(torch.tensor(pooled[:2]), torch.tensor([[0, 1]] * 50), np.ones(50))
    rewards = pooled @ head.weights.numpy()
    assert (rewards.argmax(), rewards.argmin()) == (0, 1)


def test_pairs_on_few_prompts_give_a_wider_interval():
    shares = [1] * 60 + [0] * 40
    apart = win_rate([str(n) for n in range(100)], shares)
    together = win_rate([str(n // 20) for n in range(100)], shares)
    assert (apart.value, apart.low) == pytest.approx((0.6, 0.518), abs=0.001)
    assert together.low < 0.3
