"""Turns responses into columns of numbers, in the same way for the corpus and for new text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from prefloop.learning import style
from prefloop.learning.arrays import Floats, Ints, Singles, centred, sum_by
from prefloop.learning.corpus import Corpus
from prefloop.learning.vocabulary import (
    RELATIONS,
    Vocabulary,
    by_prompt,
    hashed,
    learn_vocabulary,
    relations,
    unit_vectors,
)

MAX_SOURCES = 256
MAX_NAME_PARTS = 48
MAX_SCORES = 64
TEXT_COMPONENTS = 32
EMBEDDING_COMPONENTS = 48
SAMPLE = 10_000  # responses from which components are learned
READ_AT_ONCE = 500
CLIP = 4.0  # standard deviations
# Traits that tend to rise and fall together in people's esteem. Their blend is one more column, so
# a dozen votes can learn the lot. Its weight starts at 0 and may take either sign, like any other.
QUALITY = {
    "distinct words": 1.0,
    "agreement with other responses": 0.7,
    "agreement on key words": 0.35,
    "words shared with other responses": 0.35,
    "finished ending": 0.25,
    "capital at the start": 0.15,
    "long words": 0.15,
    "commas": 0.15,
    "very long": -0.25,
    "repetition": -0.25,
    "apology": -0.25,
}
_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9})?")
WRITING = ("length", "style", "relation")
Columns = NDArray[np.floating[Any]]
_SCALED_SINGLY = (*WRITING, "number", "score")


@dataclass(frozen=True)
class Featuriser:
    """What was learned from a corpus's texts, before any vote."""

    vocabulary: Vocabulary
    text_axes: Singles  # [words, components]
    embedding_axes: Singles  # [dimensions, components]
    sources: tuple[str, ...]
    name_parts: tuple[str, ...]  # words that the names of several sources share
    scores: tuple[str, ...]
    names: tuple[str, ...]  # [columns]: the measured ones, then their blend
    groups: tuple[str, ...]  # [columns]
    kept: Ints  # [measured]: which raw columns vary at all
    centre: Floats  # [measured]
    spread: Floats  # [measured]
    blend: Floats  # [measured]

    def columns(self, *groups: str) -> Ints:
        return np.flatnonzero([group in groups for group in self.groups])


@dataclass(frozen=True)
class Reading:
    """A corpus's texts, read once."""

    style: Floats  # [responses, style.NAMES]
    vocabulary: Vocabulary
    vectors: sparse.csr_array  # [responses, BUCKETS]
    local: sparse.csr_array  # the same, by prompt


def read(corpus: Corpus, vocabulary: Vocabulary | None = None) -> Reading:
    # A name that stands for an image or a sound has no style.
    given = zip(corpus.texts, corpus.sources, strict=True)
    texts = [None if text == source else text for text, source in given]
    measures = np.empty((len(texts), len(style.NAMES)))

    def documents() -> Iterator[list[str]]:
        for start in range(0, len(texts), READ_AT_ONCE):
            some = [text or "" for text in texts[start : start + READ_AT_ONCE]]
            words = list(map(style.words_of, some))
            measures[start : start + len(some)] = style.measure(some, words)
            yield from words

    counts = hashed(documents())
    measures[[text is None for text in texts]] = np.nan
    vocabulary = vocabulary or learn_vocabulary(counts)
    vectors = unit_vectors(vocabulary, counts)
    return Reading(measures, vocabulary, vectors, by_prompt(vectors, corpus.prompt))


def most_used_sources(corpus: Corpus) -> tuple[str, ...]:
    """Those that get a column."""
    uses = Counter(source for source in corpus.sources if source is not None)
    return tuple(name for name, count in uses.most_common(MAX_SOURCES) if count > 1)


def learn_featuriser(
    corpus: Corpus, reading: Reading, embeddings: Singles | None
) -> tuple[Featuriser, Singles]:
    """The featuriser, and the corpus's own [responses, columns] matrix."""
    named = [source for source in dict.fromkeys(corpus.sources) if source is not None]
    parts = Counter(part for name in named for part in _name_parts(name))
    scores = Counter(name for given in corpus.scores for name in given or ())
    sample = np.argsort(corpus.prompt, kind="stable")
    sample = sample[corpus.prompt[sample] % (len(sample) // SAMPLE + 1) == 0][: 2 * SAMPLE]
    words = reading.vectors[sample][:, reading.vocabulary.buckets]
    nothing = np.zeros(0)
    draft = Featuriser(
        vocabulary=reading.vocabulary,
        text_axes=_axes(words, corpus.prompt[sample], TEXT_COMPONENTS),
        embedding_axes=np.zeros((0, 0), dtype=np.float32)
        if embeddings is None
        else _axes(embeddings[sample], corpus.prompt[sample], EMBEDDING_COMPONENTS),
        sources=most_used_sources(corpus),
        name_parts=tuple(
            part for part, n in parts.most_common(MAX_NAME_PARTS) if 1 < n < len(named)
        ),
        scores=tuple(name for name, _ in scores.most_common(MAX_SCORES)),
        names=(),
        groups=(),
        kept=nothing.astype(np.int64),
        centre=nothing,
        spread=nothing,
        blend=nothing,
    )
    raw = list(_raw_columns(draft, corpus, reading, embeddings))
    names = [name for _, of_group, _ in raw for name in of_group]
    groups = [group for group, of_group, _ in raw for _ in of_group]
    centre, spread = np.hstack([_moments(group, values, corpus.prompt) for group, _, values in raw])
    kept = np.flatnonzero(spread > 0)
    featuriser = replace(
        draft,
        names=(*(names[column] for column in kept), "quality"),
        groups=(*(groups[column] for column in kept), "quality"),
        kept=kept,
        centre=centre[kept],
        spread=spread[kept],
        blend=_blend([(groups[column], names[column]) for column in kept]),
    )
    matrix = _standardised(featuriser, [values for _, _, values in raw], corpus.prompt)
    blend_spread = _moments("quality", matrix[:, -1:].astype(float), corpus.prompt)[1, 0] or 1
    matrix[:, -1] /= blend_spread
    return replace(featuriser, blend=featuriser.blend / blend_spread), matrix


def featurise(
    featuriser: Featuriser, corpus: Corpus, reading: Reading, embeddings: Singles | None
) -> Singles:
    """[responses, columns] for any responses."""
    raw = [values for _, _, values in _raw_columns(featuriser, corpus, reading, embeddings)]
    return _standardised(featuriser, raw, corpus.prompt)


def _raw_columns(
    featuriser: Featuriser, corpus: Corpus, reading: Reading, embeddings: Singles | None
) -> Iterator[tuple[str, Sequence[str], Columns]]:
    """Each group's name, its columns' names and their values, with NaN where one is unknown."""
    vocabulary = featuriser.vocabulary
    textless = np.where(np.isnan(reading.style[:, :1]), np.nan, 0)
    yield "length", style.NAMES[:2], reading.style[:, :2]
    yield "style", style.NAMES[2:], reading.style[:, 2:]

    asked = unit_vectors(vocabulary, hashed(map(style.words_of, corpus.prompt_texts)))
    related = relations(
        vocabulary, reading.vectors, reading.local, asked[corpus.prompt], corpus.prompt
    )
    yield "relation", RELATIONS, related + textless

    topics = reading.vectors[:, vocabulary.buckets] @ featuriser.text_axes
    yield "text", [f"text {n}" for n in range(topics.shape[1])], topics + textless

    dimensions, components = featuriser.embedding_axes.shape
    if embeddings is None or embeddings.shape[1] != dimensions:
        meanings = np.full((len(textless), components), np.nan)
    else:
        meanings = embeddings @ featuriser.embedding_axes + textless
    yield "embedding", [f"embedding {n}" for n in range(components)], meanings

    distinct = {name: number for number, name in enumerate(dict.fromkeys(corpus.sources))}
    source = np.array([distinct[name] for name in corpus.sources], dtype=np.int64)
    for group, names, describe in (
        ("source", featuriser.sources, lambda name: {name}),
        ("name", featuriser.name_parts, _name_parts),
    ):
        held = [describe(name or "") for name in distinct]
        table = np.array([[name in parts for name in names] for parts in held], dtype=np.float32)
        yield group, names, table.reshape(len(held), len(names))[source]
    numbers = np.array([_name_number(name or "") for name in distinct])
    yield "number", ["number in the source's name"], numbers[source, None]

    yield "score", *_scores(featuriser, corpus)


def scales_scores_well(featuriser: Featuriser, corpus: Corpus) -> bool:
    """A judge's first few scores may all be alike, and would make its later ones huge or void."""
    names, values = _scores(featuriser, corpus)
    learned = dict(zip(featuriser.names, featuriser.spread, strict=False))
    _, spread = _moments("score", values, corpus.prompt)
    return np.allclose(spread, [learned.get(name, 0) for name in names], rtol=0.25, atol=0)


def _scores(featuriser: Featuriser, corpus: Corpus) -> tuple[list[str], Floats]:
    scores = np.full((len(corpus.prompt), len(featuriser.scores)), np.nan)
    for column, name in enumerate(featuriser.scores):
        scores[:, column] = [(given or {}).get(name, np.nan) for given in corpus.scores]
    scores[np.isinf(scores)] = np.nan
    return [f"score: {name}" for name in featuriser.scores], np.clip(scores, -1e100, 1e100)


def _blend(columns: list[tuple[str, str]]) -> Floats:
    """QUALITY as weights on columns, which have variance 1 / (the size of their group)."""
    size = Counter(group for group, _ in columns)
    return np.array(
        [QUALITY.get(name, 0) * (group in WRITING) * size[group] ** 0.5 for group, name in columns]
    )


def _name_parts(name: str) -> list[str]:
    return list(dict.fromkeys(style.words_of(name)))


def _name_number(name: str) -> float:
    """The largest number in a name is often a size, a level or a checkpoint."""
    return float(np.log1p(max(map(float, _NUMBER.findall(name)), default=np.nan)))


def _axes(rows: Singles | sparse.csr_array, prompt: Ints, components: int) -> Singles:
    """The main directions in which one prompt's responses differ, by a randomised SVD."""
    width = min(components + 8, *rows.shape)
    if width == 0:
        return np.zeros((rows.shape[1], 0), dtype=np.float32)
    # Lone responses are centred together, as ratings compare them across prompts.
    group = np.where(np.bincount(prompt)[prompt] > 1, prompt + 1, 0)
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], width))
    for _ in range(4):
        axes = np.linalg.qr(rows.T @ centred(np.asarray(rows @ axes), group))[0]
    _, strength, turn = np.linalg.svd(centred(np.asarray(rows @ axes), group), full_matrices=False)
    return np.asarray(axes @ turn[strength > 1e-6][:components].T, dtype=np.float32)


def _moments(group: str, values: Columns, prompt: Ints) -> Floats:
    """Each column's centre and spread, [2, columns]. A spread of 0 drops the column.

    Spreads are such that a group's columns have a total variance of 1, mostly within prompts.
    """
    known = ~np.isnan(values)
    count = np.maximum(known.sum(axis=0), 1)
    centre = np.nansum(values, axis=0, dtype=np.float64) / count
    filled = _filled(values - centre, prompt)
    total = (filled**2).sum(axis=0) / count
    variance = 0.8 * (centred(filled, prompt) ** 2).sum(axis=0) / count + 0.2 * total
    varies = total > 1e-14 * centre**2 + 1e-24
    if group in _SCALED_SINGLY:
        return np.array([centre, np.sqrt(variance * varies.sum()) * varies])
    return np.array([centre, np.sqrt(variance.sum()) * varies])


def _filled(values: Floats, prompt: Ints) -> Floats:
    """An unknown value counts as its prompt's average, so that it favours no response."""
    unknown = np.isnan(values)
    if not unknown.any():
        return values
    total = sum_by(prompt, np.where(unknown, 0, values))
    average = total / np.maximum(sum_by(prompt, (~unknown).astype(float)), 1)
    return np.where(unknown, average[prompt], values)


def _standardised(featuriser: Featuriser, raw: list[Columns], prompt: Ints) -> Singles:
    matrix = np.empty((len(prompt), len(featuriser.names)), dtype=np.float32)
    start = 0
    for values in raw:
        columns = np.flatnonzero(
            (featuriser.kept >= start) & (featuriser.kept < start + values.shape[1])
        )
        if len(columns):
            part = values[:, featuriser.kept[columns] - start] - featuriser.centre[columns]
            part = _filled(part / featuriser.spread[columns], prompt)
            if featuriser.groups[columns[0]] in ("style", "relation"):
                # Clipping around the prompt's mean tames odd texts and keeps each prompt's order.
                within, limit = centred(part, prompt), CLIP / np.sqrt(len(columns))
                part += np.clip(within, -limit, limit) - within
            matrix[:, columns] = part
        start += values.shape[1]
    matrix[:, -1] = matrix[:, :-1] @ featuriser.blend.astype(np.float32)
    return matrix
