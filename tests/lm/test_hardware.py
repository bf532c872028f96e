"""The choices that depend on a GPU. Those tests that are not marked only pretend to have one."""

from itertools import product

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from prefloop.lm import hardware, sampling, trainers
from prefloop.lm.drift import sampled_kl
from prefloop.lm.policy import load_policy, save_policy
from prefloop.lm.reward_model import new_reward_model
from prefloop.lm.settings import Tuning
from prefloop.lm.tokens import Tokens
from tests.lm.conftest import WORDS, good_share
from tests.support.corpus import write_lines


def stored_as(dtype, model, folder, offset=0):
    """`offset` is added to every logit, which changes no chance."""
    copy = AutoModelForCausalLM.from_pretrained(model)
    with torch.no_grad():
        copy.transformer.ln_f.weight[0], copy.transformer.ln_f.bias[0] = 0, 1
        copy.lm_head.weight[:, 0] = offset
    copy.to(dtype).save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)
    return Tuning(str(folder))


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("is_fast", [True, False])
def test_only_weights_made_for_bfloat16_get_it(base_model, tmp_path, monkeypatch, stored, is_fast):
    monkeypatch.setattr(hardware, "on_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: is_fast)
    monkeypatch.setattr(trainers, "room_beside", lambda _: 1e9)
    tuning = stored_as(stored, base_model, tmp_path / "start")
    policy, is_short = load_policy(tuning), is_fast and stored == torch.bfloat16
    expected = torch.bfloat16 if is_short else torch.float32
    assert policy.model.dtype == new_reward_model(tuning).body.dtype == expected
    assert {weights.dtype for weights in policy.trainable().values()} == {torch.float32}
    assert (
        trainers.arguments(policy.model, tuning, [{"length": 9}], tmp_path, 2)["bf16"] == is_short
    )
    save_policy(policy, tmp_path / "tuned", [])
    assert load_policy(Tuning(str(tmp_path / "tuned"))).model.dtype == torch.float32


def test_every_step_runs_in_bfloat16(command, base_model, tmp_path, monkeypatch):
    monkeypatch.setattr("prefloop.lm.policy.number_type", lambda _: torch.bfloat16)
    rows = [
        {
            "prompt": f"Say {n}",
            "chosen": f" good {one} good good",
            "rejected": f" {other} {one}" * 2,
        }
        for n, (one, other) in enumerate([*product(WORDS[1:], repeat=2)] * 2)
    ]
    given = [write_lines(tmp_path / "pairs.jsonl", rows), "--model", base_model]
    brief = ["--max-new-tokens", 5, "--learning-rate", 0.02]
    for step, more in {
        "sft": ["--preferred", "--learning-rate", 0.02],
        "reward": [],
        "dpo": brief,
        "ppo": [*brief, "--reward", tmp_path / "reward" / "reward", "--episodes", 512],
    }.items():
        command("lm", step, *given, *more, "--out", tmp_path / step)
    assert all(good_share(tmp_path / step / "policy") > 0.35 for step in ("sft", "dpo", "ppo"))


def test_batches_follow_the_gpus_memory(base_model, tmp_path, monkeypatch):
    policy, rows = load_policy(Tuning(base_model)), [Tokens([5] * 40, [])] * 500
    monkeypatch.setattr(sampling, "on_gpu", lambda: True)

    def with_room(room):
        for module in (sampling, trainers):
            monkeypatch.setattr(module, "room_beside", lambda _: room)
        given = trainers.arguments(policy.model, policy.tuning, [{"length": 64}], tmp_path, 2)
        return max(map(len, sampling._batches(policy, rows, 20))), given["activation_checkpointing"]

    assert with_room(1e9) == (500, False)
    assert with_room(2e6) == (12, True)
    assert with_room(0) == (1, True)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_model_with_logits_like_gpt_2s_has_no_kl_from_itself(base_model, tmp_path):
    policy = load_policy(stored_as(torch.float32, base_model, tmp_path, offset=-100))
    kl, samples = sampled_kl(policy, [[5] * (1 + n % 9) for n in range(200)], 48)
    assert abs(kl) < 0.02
    assert len({tuple(one.tokens.response) for one in samples}) > 190
