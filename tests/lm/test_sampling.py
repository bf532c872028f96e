"""Where a sample ends, in the transcript that stands in for a chat template."""

import pytest
import torch

from prefloop.formats.records import Message, PromptRecord
from prefloop.lm.policy import load_policy
from prefloop.lm.ppo import Ppo
from prefloop.lm.sampling import replies
from prefloop.lm.settings import PpoSettings, Tuning
from prefloop.lm.tokens import Reply

CHAT = [Message(role="user", content="Tea?")]
RUNS_ON = " good tea\n\nHuman: rain\nHuman: sun"


def scripted(model, *texts):
    """A policy whose rows write these texts, and then only the word cat."""
    policy = load_policy(Tuning(model))
    scripts = [policy.codec.tokenizer.encode(text + " cat" * 30)[:30] for text in texts]
    steps = iter(torch.tensor(scripts).T)

    def steer(_, __, logits):
        if logits.shape[1] == 1:
            logits[range(len(texts)), 0, next(steps)] += 99

    policy.model.get_output_embeddings().register_forward_hook(steer)
    return policy


@pytest.mark.parametrize(
    ("written", "said"),
    [(RUNS_ON, "good tea"), (" sun \nAssistant: tea", "sun"), ("\n\nHuman: tea", "")],
)
def test_a_reply_ends_where_the_next_speaker_begins(base_model, written, said):
    prompt = PromptRecord(id="p", prompt=CHAT, responses=[])
    assert replies(scripted(base_model, written), [prompt], 30) == [Reply(said, cut_off=False)]


def test_after_a_plain_prompt_a_speakers_name_is_only_text(base_model):
    prompt = PromptRecord(id="p", prompt="A play.", responses=[])
    (reply,) = replies(scripted(base_model, RUNS_ON), [prompt], 30)
    assert reply.text.startswith(RUNS_ON)


def test_ppo_trains_the_tokens_that_end_a_turn_and_scores_what_labellers_see(base_model):
    policy, scored = scripted(base_model, RUNS_ON, " sun<end>"), []
    codec = policy.codec

    def reward(batch):
        rows = zip(batch.ids[:, -batch.width :], batch.responding, strict=True)
        scored.extend(ids[own].tolist() for ids, own in rows)
        return batch.responding.float()

    ppo = Ppo(policy, PpoSettings(max_new_tokens=30))
    (rollout,) = ppo._roll_out([codec.opening(CHAT, 30)] * 2, reward)
    assert scored == [one.response for one in codec.encode(CHAT, [Reply("good tea"), Reply("sun")])]
    drawn = len(codec.tokenizer.encode(" good tea\n\nHuman:"))
    assert rollout.batch.responding.sum(1).tolist() == [drawn, 2]
    assert (rollout.scores * rollout.batch.responding).sum(1).tolist() == [3, 2]
