"""A tuned model against the starting one on unseen prompts, with none of Prefloop's code."""

from functools import cache

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.lm.openings import UNSEEN, openings

START, READER = "distilbert/distilgpt2", "openai-community/gpt2"
EACH, TOKENS = 6, 24
PROMPTS = openings(UNSEEN)


def samples(model_name):
    """For each prompt, responses at temperature 1 from the whole distribution."""
    tokenizer = AutoTokenizer.from_pretrained(START, padding_side="left", pad_token="<|endoftext|>")
    model = AutoModelForCausalLM.from_pretrained(model_name).eval()
    asked = tokenizer(PROMPTS * EACH, return_tensors="pt", padding=True)
    torch.manual_seed(model_name != START)
    written = model.generate(
        **asked, do_sample=True, top_k=0, max_new_tokens=TOKENS, pad_token_id=tokenizer.pad_token_id
    )
    texts = tokenizer.batch_decode(written[:, -TOKENS:], skip_special_tokens=True)
    return [texts[at :: len(PROMPTS)] for at in range(len(PROMPTS))]


@cache
def starting_samples():
    return samples(START)


def win_rate(responses, taste):
    """Over all pairs within each prompt, with the standard error between prompts."""
    tuned, start = (
        np.array([[taste(p, text) for text in own] for p, own in zip(PROMPTS, side, strict=True)])
        for side in (responses, starting_samples())
    )
    wins = np.heaviside(tuned[:, :, None] - start[:, None, :], 0.5).mean(axis=(1, 2))
    return wins.mean(), wins.std(ddof=1) / len(wins) ** 0.5


@torch.no_grad()
def fluency(responses):
    """Perplexity to a larger model, and the share of a response's word pairs that are new in it."""
    tokenizer, model = (
        AutoTokenizer.from_pretrained(READER),
        AutoModelForCausalLM.from_pretrained(READER),
    )
    tokenizer.pad_token = tokenizer.eos_token
    losses, fresh = [], []
    for prompt, own in zip(PROMPTS, responses, strict=True):
        read = tokenizer([prompt + text for text in own[:3]], return_tensors="pt", padding=True)
        labels = read.input_ids.masked_fill(read.attention_mask == 0, -100)
        labels[:, : len(tokenizer(prompt).input_ids)] = -100
        losses.append(model(**read, labels=labels).loss.item())
        pairs = [list(zip(text.split(), text.split()[1:], strict=False)) for text in own]
        fresh += [len(set(some)) / len(some) for some in pairs if some]
    return float(np.exp(np.mean(losses))), float(np.mean(fresh))
