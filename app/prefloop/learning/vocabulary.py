"""Word statistics: TF-IDF vectors, and how a response relates to its prompt and its rivals."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import mmh3
import numpy as np
from scipy import sparse

from prefloop.learning.arrays import Floats, Ints, find, sum_by

BUCKETS = 2**20
MAX_WORDS = 20_000
RELATIONS = (
    "agreement with other responses",
    "agreement on key words",
    "words shared with other responses",
    "relevance to the prompt",
    "coverage of the prompt",
    "rare words",
)


@dataclass(frozen=True)
class Vocabulary:
    """The hashed words that at least two responses use."""

    buckets: Ints  # [words], ascending
    idf: Floats  # [words]
    unknown_idf: float


def hashed(documents: Iterable[list[str]]) -> sparse.csr_array:
    """Damped counts of each document's words: [documents, BUCKETS]."""
    hashes, ends = array("i"), [0]
    for words in documents:
        hashes.extend(map(mmh3.hash, words))
        ends.append(len(hashes))
    buckets = np.abs(np.frombuffer(hashes, np.int32)) % BUCKETS
    ones = np.ones(len(buckets), dtype=np.float32)
    counts = sparse.csr_array((ones, buckets, ends), (len(ends) - 1, BUCKETS))
    counts.sum_duplicates()
    counts.data = 1 + np.log(counts.data, dtype=np.float64)
    return counts


def learn_vocabulary(counts: sparse.csr_array) -> Vocabulary:
    uses = np.bincount(counts.indices, minlength=BUCKETS)
    shared = np.flatnonzero(uses > 1)
    buckets = np.sort(shared[np.argsort(-uses[shared], kind="stable")[:MAX_WORDS]])
    documents = counts.shape[0] + 2
    return Vocabulary(buckets, np.log(documents / uses[buckets]), float(np.log(documents)))


def unit_vectors(vocabulary: Vocabulary, counts: sparse.csr_array) -> sparse.csr_array:
    """TF-IDF rows of length 1, with unknown words kept: [documents, BUCKETS]."""
    idf = np.append(vocabulary.idf, vocabulary.unknown_idf)
    vectors = counts.copy()
    vectors.data *= idf[find(vocabulary.buckets, counts.indices.astype(np.int64))]
    row = _rows(counts)
    vectors.data /= np.sqrt(sum_by(row, vectors.data**2))[row]
    return vectors


def by_prompt(vectors: sparse.csr_array, prompt: Ints) -> sparse.csr_array:
    """Give each prompt columns of its own, so that only rows of one prompt overlap."""
    keys, column = np.unique(
        prompt[_rows(vectors)] * BUCKETS + vectors.indices, return_inverse=True
    )
    return sparse.csr_array((vectors.data, column, vectors.indptr), (len(prompt), len(keys)))


def relations(
    vocabulary: Vocabulary,
    vectors: sparse.csr_array,
    local: sparse.csr_array,
    asked: sparse.csr_array,
    prompt: Ints,
) -> Floats:
    """[responses, RELATIONS] from the unit vectors of responses and of their prompts (`asked`).

    `local` is `vectors` by prompt. A response with no rivals gets NaN for what needs them.
    """
    count, row = len(prompt), _rows(vectors)
    size = np.bincount(prompt)[prompt]
    rivals = np.where(size > 1, size - 1, np.nan)
    column = local.indices.astype(np.int64)
    users = np.bincount(column)[column] - 1
    words = np.diff(vectors.indptr)
    word = find(vocabulary.buckets, vectors.indices.astype(np.int64))
    without_idf = local.data / np.append(vocabulary.idf, vocabulary.unknown_idf)[word]
    without_idf /= np.sqrt(sum_by(row, without_idf**2))[row]

    def mean_cosine(unit: Floats) -> Floats:
        return sum_by(row, unit * (sum_by(column, unit)[column] - unit), count) / rivals

    return np.column_stack(
        [
            mean_cosine(without_idf),
            mean_cosine(local.data),
            sum_by(row, local.data**2 * np.sqrt(users / rivals[row]), count) * (rivals / rivals),
            np.sqrt(vectors.multiply(asked).sum(axis=1)),
            asked.multiply(asked).multiply(vectors.sign()).sum(axis=1),
            sum_by(row, (word < 0).astype(float), count) / (words + 10),
        ]
    )


def _rows(matrix: sparse.csr_array) -> Ints:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
