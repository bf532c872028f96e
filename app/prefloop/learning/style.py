"""How a text is written, whatever it says: length, layout, care and tone."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow.compute import count_substring_regex, replace_substring_regex

from prefloop.learning.arrays import Floats

WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+|\d+")  # a CJK character is a word
# Arrow counts these with RE2, over ten times as fast as `re`.
_SENTENCE_END = r"[.!?]+(?:[\s\pZ]|$)|[\x{3002}\x{ff01}\x{ff1f}]"
_LIST_ITEM = r"\n[ \t]*(?:[-*•]|\p{Nd}+[.)])[\s\pZ]"
_MARKUP = r"\n#{1,6} |\*\*[^*\n]+\*\*|\n\|"
_CAPITALISED = r"[a-z,] [A-Z][a-z]"
_SHOUTED = r"\b[A-Z]{3,}\b"
_SLOPPY = r"[!?]{2}|\.\.|[a-z][,.][A-Za-z]{2}| [,.!?]|[.!?] [a-z]|\bi\b"
_OTHER_LETTER = r"[^\x00-\x7f\PL]"
_APOLOGY = re.compile(r"sorry|apologi|as an ai|i cannot|i can.t|language model|not able to")
_ENDINGS = tuple(".!?。\"')`*")
_SELF = frozenset({"i", "me", "my"})
_READER = frozenset({"you", "your", "u"})

NAMES = (
    "length",
    "distinct words",
    "empty",
    "very long",
    "lines",
    "list items",
    "headings and bold",
    "code blocks",
    "sentence length",
    "word length",
    "long words",
    "repetition",
    "compressibility",
    "finished ending",
    "capital at the start",
    "names",
    "numbers",
    "commas",
    "shouting",
    "exclamations",
    "questions",
    "sloppy punctuation",
    "first person",
    "second person",
    "apology",
    "quotes and brackets",
)


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


def measure(texts: Sequence[str], words: Sequence[list[str]]) -> Floats:
    """[texts, NAMES]. Counts are damped, so that no odd text sets the scale."""
    texts = [text.strip(" \t\r\n\u200b\ufeff") for text in texts]
    # Arrow takes ^ for the place where the last match ended, so a line starts with its newline.
    column = pa.array([f"\n{text}".encode(errors="replace") for text in texts], pa.large_string())
    # RE2's \b would end a word at an accent.
    column = replace_substring_regex(column, _OTHER_LETTER, "_")

    def matches(pattern: str) -> Floats:
        return np.asarray(count_substring_regex(column, pattern), dtype=np.float64)

    def marks(mark: str) -> Floats:
        return np.array([text.count(mark) for text in texts], dtype=np.float64)

    length, lines = np.array([len(text) for text in texts]), marks("\n")
    tallies = np.array([_tally(one) for one in words], dtype=np.float64).reshape(-1, 8)
    count, distinct, letters, long, repeated, numbers, first, second = tallies.T
    share = 1 / (count + 10)
    return np.column_stack(
        [
            np.log1p(length / 20),
            np.log1p(distinct / 4),
            length == 0,
            np.log1p((length / 1500) ** 2),
            np.log1p(lines),
            np.log1p(matches(_LIST_ITEM)),
            np.log1p(matches(_MARKUP)),
            marks("```") > 0,
            np.log1p(count / (matches(_SENTENCE_END) + lines + 1)),
            np.minimum(8, (letters + 45) * share),
            (long + 2) * share,
            repeated * share,
            [_compressibility(text[:4000].encode(errors="replace")) for text in texts],
            [text.endswith(_ENDINGS) for text in texts],
            [text[:1].isupper() for text in texts],
            np.log1p(matches(_CAPITALISED)),
            np.log1p(numbers),
            np.log1p(20 * marks(",") * share),
            np.log1p(20 * matches(_SHOUTED) * share),
            np.log1p(20 * marks("!") * share),
            np.log1p(20 * marks("?") * share),
            np.log1p(20 * matches(_SLOPPY) * share),
            np.log1p(20 * first * share),
            np.log1p(20 * second * share),
            [bool(_APOLOGY.search(text[:300].lower())) for text in texts],
            np.log1p(marks('"') / 2 + marks("(")),
        ]
    )


def _tally(words: list[str]) -> tuple[int, ...]:
    lengths, distinct = list(map(len, words)), set(words)
    return (
        len(words),
        len(distinct),
        sum(lengths),
        len([length for length in lengths if length > 6]),
        max(len(words) - 2, 0) - len(set(zip(words, words[1:], words[2:], strict=False))),
        sum(map(str.isdigit, words)),
        sum(map(words.count, distinct & _SELF)),
        sum(map(words.count, distinct & _READER)),
    )


def _compressibility(raw: bytes) -> float:
    return 1 - (len(zlib.compress(raw, 1)) + 100) / (len(raw) + 108)
