"""Checkpoints that are more than a text decoder."""

import pytest
from transformers import AutoModelForCausalLM, Gemma3Config

from prefloop.lm.policy import load_policy
from prefloop.lm.reward_model import load_reward_model, new_reward_model
from prefloop.lm.settings import Tuning
from tests.lm.conftest import tokenizer_of


def test_of_a_multimodal_model_only_the_text_decoder_is_used(tmp_path):
    tokenizer = tokenizer_of(None)
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2}
    size |= {"num_attention_heads": 1}
    text = {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 8}
    vision = {"image_size": 28, "patch_size": 14}
    config = Gemma3Config(
        text_config=size | text, vision_config=size | vision, mm_tokens_per_image=4
    )
    whole = AutoModelForCausalLM.from_config(config)
    for part in (whole, tokenizer):
        part.save_pretrained(tmp_path / "both")

    tuning = Tuning(str(tmp_path / "both"))
    assert all("language_model.layers.1." in name for name in load_policy(tuning).trainable())
    scorer = new_reward_model(tuning)
    assert len(scorer.body.layers) == 1
    assert scorer.body.embed_tokens.weight.equal(whole.get_input_embeddings().weight)
    scorer.save(tmp_path / "reward", [])
    again = load_reward_model(tmp_path / "reward")
    assert again.score("Say", [" tea"]) == pytest.approx(scorer.score("Say", [" tea"]))
