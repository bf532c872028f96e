"""Everything that fits, policies and selection need of a corpus, without its texts."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from prefloop.learning.arrays import Floats, Ints, Singles, counting
from prefloop.learning.blocks import Blocks, arrange, transposed
from prefloop.learning.corpus import Corpus
from prefloop.learning.featuriser import (
    MAX_SCORES,
    WRITING,
    Featuriser,
    Reading,
    featurise,
    learn_featuriser,
    most_used_sources,
    read,
    scales_scores_well,
)

KERNELS = ("residual", "similar words", "style by prompt", "source by prompt", "level")
WORDS, LEVEL = KERNELS.index("similar words"), KERNELS.index("level")
LEAST_WORD_SPREAD = 0.1
SHARED_BY_EQUAL_TEXTS = 0.9  # of the residual's variance; the rest lets votes still part them
LARGEST_PIECE = 100
REBUILD_AFTER = 0.25  # responses that came or changed, for each that the featuriser knows


@dataclass(frozen=True)
class Features:
    prompt_ids: tuple[str, ...]  # [prompts]
    prompt: Ints  # [responses]
    reference: Floats  # [responses]
    same_text: Ints  # [responses]: the first response of the prompt with this text; -1 for no text
    piece: Ints  # [responses]: its block, if its prompt is cut; equal texts stay together
    source_names: tuple[str, ...]  # most used first
    source: Ints  # [responses]; -1 for none
    matrix: Singles  # [responses, columns]
    kernels: Singles  # [KERNELS, cells of `blocks`]: how alike one prompt's responses are
    featuriser: Featuriser
    checksums: Ints  # [responses]: of each one's text, source, scores and embedding
    changes: int  # responses that came or changed since the featuriser was learned
    word_spread: float  # what the kernel of similar words was divided by

    @cached_property
    def blocks(self) -> Blocks:
        return arrange(self.prompt, self.piece)

    def part(self, responses: Ints) -> tuple[Blocks, Singles]:
        """The blocks and kernels of some responses, given in ascending order."""
        if len(responses) == len(self.prompt):
            return self.blocks, self.kernels
        blocks = arrange(self.prompt[responses], self.piece[responses])
        a, b = blocks.pairs()
        return blocks, self.blocks.at(self.kernels, responses[a], responses[b])


def build_features(corpus: Corpus, embeddings: Singles | None = None) -> Features:
    """`embeddings` is [responses, dimensions], from any model."""
    reading = read(corpus)
    featuriser, matrix = learn_featuriser(corpus, reading, embeddings)
    same_text = _same_text(corpus)
    blocks = arrange(corpus.prompt, _pieces(same_text))
    kernels = _kernels(blocks, same_text, reading, featuriser, matrix)
    # Where rivals share most of their words, the few that differ must explain as much.
    a, b = blocks.pairs()
    rivals = np.count_nonzero((a != b) & ~blocks.cut[a])
    apart = blocks.gap_form(kernels[WORDS].astype(float), a, b).sum() / max(1, 2 * rivals)
    word_spread = max(float(apart), LEAST_WORD_SPREAD) if apart > 0 else 1.0
    kernels[WORDS] /= word_spread
    checksums = _checksums(corpus, embeddings)
    return _assemble(corpus, same_text, featuriser, matrix, kernels, checksums, 0, word_spread)


def update_features(
    features: Features, corpus: Corpus, embeddings: Singles | None = None
) -> Features:
    """Take in responses that were appended or changed, reading only their prompts again."""
    before, featuriser = len(features.prompt), features.featuriser
    checksums = _checksums(corpus, embeddings)
    if not np.array_equal(corpus.prompt[:before], features.prompt):
        return build_features(corpus, embeddings)
    new = np.r_[checksums[:before] != features.checksums, np.ones(len(checksums) - before, bool)]
    changes = features.changes + int(new.sum())
    if (
        changes > REBUILD_AFTER * (len(new) - changes)
        or _lacks_columns(featuriser, corpus, embeddings)
        or not scales_scores_well(featuriser, corpus)
    ):
        return build_features(corpus, embeddings)

    touched = np.isin(corpus.prompt, corpus.prompt[new])
    changed, same = np.flatnonzero(touched), np.flatnonzero(~touched)
    part = _subset(corpus, changed)
    reading = read(part, featuriser.vocabulary)
    matrix = np.empty((len(corpus.prompt), features.matrix.shape[1]), dtype=np.float32)
    matrix[:before] = features.matrix
    vectors = None if embeddings is None else embeddings[changed]
    matrix[changed] = featurise(featuriser, part, reading, vectors)

    same_text = _same_text(corpus)
    piece = _pieces(same_text)
    blocks, touched_blocks = arrange(corpus.prompt, piece), arrange(part.prompt, piece[changed])
    kernels = np.empty((len(KERNELS), blocks.cells), dtype=np.float32)
    fresh = _kernels(touched_blocks, same_text[changed], reading, featuriser, matrix[changed])
    fresh[WORDS] /= features.word_spread
    parts = (same, *features.part(same)), (changed, touched_blocks, fresh)
    for responses, layout, values in parts:
        a, b = layout.pairs()
        kernels[:, blocks.cell(responses[a], responses[b])] = values
    return _assemble(
        corpus, same_text, featuriser, matrix, kernels, checksums, changes, features.word_spread
    )


def _lacks_columns(featuriser: Featuriser, corpus: Corpus, embeddings: Singles | None) -> bool:
    """Whether the corpus has a score, a source or an embedding that should get a weight."""
    scores = {name for given in corpus.scores for name in given or ()}
    return (
        min(len(scores), MAX_SCORES) > len(featuriser.scores)
        or len(most_used_sources(corpus)) > len(featuriser.sources)
        or (0 if embeddings is None else embeddings.shape[1]) != len(featuriser.embedding_axes)
    )


def _checksums(corpus: Corpus, embeddings: Singles | None) -> Ints:
    rows = zip(corpus.texts, corpus.sources, corpus.scores, strict=True)
    spelt = (f"{text is None}{source}{scores}{text}" for text, source, scores in rows)
    sums = np.fromiter((zlib.crc32(one.encode(errors="replace")) for one in spelt), np.int64)
    return sums if embeddings is None else sums + (embeddings[:, 0] * 2**30).astype(np.int64)


def _assemble(
    corpus: Corpus,
    same_text: Ints,
    featuriser: Featuriser,
    matrix: Singles,
    kernels: Singles,
    checksums: Ints,
    changes: int,
    word_spread: float,
) -> Features:
    uses = Counter(name for name in corpus.sources if name is not None)
    numbers: dict[str | None, int] = {name: n for n, (name, _) in enumerate(uses.most_common())}
    return Features(
        prompt_ids=tuple(corpus.prompt_ids),
        prompt=corpus.prompt,
        reference=corpus.reference,
        same_text=same_text,
        piece=_pieces(same_text),
        source_names=tuple(name for name, _ in uses.most_common()),
        source=np.array([numbers.get(name, -1) for name in corpus.sources], dtype=np.int64),
        matrix=matrix,
        kernels=kernels,
        featuriser=featuriser,
        checksums=checksums,
        changes=changes,
        word_spread=word_spread,
    )


def _same_text(corpus: Corpus) -> Ints:
    """Texts that differ only in white space at their ends look the same to a labeller."""
    first: dict[tuple[int, str, str | None], int] = {}
    rows = enumerate(zip(corpus.prompt.tolist(), corpus.texts, strict=True))
    return np.array(
        [
            -1 if text is None else first.setdefault((of, text.strip(), corpus.media.get(n)), n)
            for n, (of, text) in rows
        ],
        dtype=np.int64,
    )


def _pieces(same_text: Ints) -> Ints:
    """For each response, the first of up to LARGEST_PIECE that have its text."""
    text = np.where(same_text < 0, np.arange(len(same_text)), same_text)
    order = np.argsort(text, kind="stable")
    piece = np.empty_like(order)
    piece[order] = order[np.arange(len(order)) - counting(np.bincount(text)) % LARGEST_PIECE]
    return piece


def _subset(corpus: Corpus, responses: Ints) -> Corpus:
    prompts, prompt = np.unique(corpus.prompt[responses], return_inverse=True)
    return Corpus(
        prompt_ids=[corpus.prompt_ids[number] for number in prompts],
        prompt_texts=[corpus.prompt_texts[number] for number in prompts],
        prompt=prompt,
        texts=[corpus.texts[number] for number in responses],
        sources=[corpus.sources[number] for number in responses],
        scores=[corpus.scores[number] for number in responses],
        reference=corpus.reference[responses],
        media={at: corpus.media[n] for at, n in enumerate(responses.tolist()) if n in corpus.media},
    )


def _kernels(
    blocks: Blocks, same: Ints, reading: Reading, featuriser: Featuriser, matrix: Singles
) -> Singles:
    """Prior covariances within each prompt, one for each of KERNELS."""
    kernels = np.zeros((len(KERNELS), blocks.cells), dtype=np.float32)
    residual, words, by_style, by_source, level = kernels
    a, b = blocks.pairs()
    residual[(same[a] == same[b]) & (same[a] >= 0)] = SHARED_BY_EQUAL_TEXTS
    residual[a == b] = 1
    level[~blocks.cut[a]] = 1  # a cut prompt's is a column of the design
    whole = sparse.diags_array(1.0 - blocks.cut) @ reading.local
    cosine = (whole @ whole.T).tocoo()
    words[blocks.cell(cosine.row.astype(np.int64), cosine.col.astype(np.int64))] = cosine.data
    for kernel, groups in (
        (by_style, WRITING),
        (by_source, ("name", "number")),
    ):
        columns = matrix[:, featuriser.columns(*groups)] / np.sqrt(len(groups))
        for run in blocks.runs:
            rows = columns[run.items]
            rows = rows - rows.mean(axis=1, keepdims=True)
            run.of(kernel)[:] = rows @ transposed(rows)
    return kernels
