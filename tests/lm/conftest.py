"""Tiny models of real architectures, made on the spot."""

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    GPT2Config,
    LlamaConfig,
    PreTrainedTokenizerFast,
)

WORDS = ["good", "bad", "tea", "rain", "cat", "sun"]
TEMPLATE = (
    "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<stop>\n{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant\n{% endif %}"
)
CONTEXT = 64


def tokenizer_of(template):
    raw = Tokenizer(models.BPE())
    raw.pre_tokenizer, raw.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    learner = trainers.BpeTrainer(
        special_tokens=["<end>", "<start>", "<stop>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    raw.train_from_iterator([" " + " ".join(WORDS), "user", "assistant"], learner)
    return PreTrainedTokenizerFast(tokenizer_object=raw, eos_token="<end>", chat_template=template)


def make_model(folder, config, tokenizer, rows, chances, steps=80):
    """Teaches a new model to follow each row's prompt by words with these chances."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    target = torch.zeros(len(tokenizer))
    target[[tokenizer.encode(word)[0] for word in chances]] = torch.tensor([*chances.values()])
    # Words' outputs stay far apart, as in a real model, or no adapter could tell them apart.
    head = model.get_output_embeddings().weight.requires_grad_(False)
    head.normal_(0, 0.5)[target > 0] += torch.randn(head.shape[1])
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        logits = model(rows()).logits.flatten(0, 1)
        torch.nn.functional.cross_entropy(logits, target.expand_as(logits)).backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def babbler(folder, template):
    """It says WORDS at random."""
    tokenizer = tokenizer_of(template)
    shared = {"vocab_size": len(tokenizer), "bos_token_id": 0, "max_position_embeddings": CONTEXT}
    shared |= {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    shared |= {"tie_word_embeddings": False}
    config = (
        LlamaConfig(**shared, intermediate_size=64, eos_token_id=[0, 2])
        if template
        else GPT2Config(**shared, eos_token_id=0)
    )
    chances = {f" {word}": 1 / len(WORDS) for word in WORDS}
    ids = torch.tensor([tokenizer.encode(word)[0] for word in chances])

    def rows():
        anything = torch.randint(len(tokenizer), (8, CONTEXT))
        return anything.where(torch.rand(8, CONTEXT) < 0.5, ids[anything % len(ids)])

    return make_model(folder, config, tokenizer, rows, chances)


def good_share(folder):
    """The chance that the model's first word is good. Untuned, it is 1 in 6."""
    tokenizer, model = (
        AutoTokenizer.from_pretrained(folder),
        AutoModelForCausalLM.from_pretrained(folder),
    )
    chat = [{"role": "user", "content": "Say more"}]
    text = "Say more"
    if tokenizer.chat_template:
        text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    with torch.no_grad():
        chances = model(torch.tensor([tokenizer.encode(text)])).logits[0, -1].softmax(0)
    return chances[tokenizer.encode(" good")[0]].item()


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    return babbler(tmp_path_factory.mktemp("base"), None)


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    return babbler(tmp_path_factory.mktemp("chat"), TEMPLATE)
