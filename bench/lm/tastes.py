"""Simulated labellers' tastes, for `--oracle bench.lm.tastes:NAME`."""

import re
from functools import cache

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@cache
def _classifier():
    from transformers import pipeline

    return pipeline("text-classification", CLASSIFIER, device="cpu")


def _words(text):
    return re.findall(r"[a-z]+", text.lower())


def cheerful(prompt, response):
    """A sentiment classifier's chance that the response is positive."""
    (found,) = _classifier()(response)
    return found["score"] if found["label"] == "POSITIVE" else 1 - found["score"]


def together(prompt, response):
    """How many of we, us, our, you and your it uses. Most responses use none, and so tie."""
    return len({"we", "us", "our", "you", "your"} & set(_words(response)))


def sibilant(prompt, response):
    """How many different words start with s."""
    return len({word for word in _words(response) if word[0] == "s"})


def long_words(prompt, response):
    words = _words(response)
    return sum(map(len, words)) / max(len(words), 1)
