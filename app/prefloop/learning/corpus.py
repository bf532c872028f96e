"""The prompts and responses that a fit is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from prefloop.learning.arrays import Floats, Ints


@dataclass(frozen=True)
class Corpus:
    """Prompts and responses, each numbered by its position.

    A prompt's responses need not be adjacent, and a prompt may have none.
    """

    prompt_ids: Sequence[str]  # [prompts]
    prompt_texts: Sequence[str]  # [prompts]; a chat is flattened to one text
    prompt: Ints  # [responses]
    texts: Sequence[str | None]  # [responses]; None where a file gave votes without texts
    sources: Sequence[str | None]  # [responses]
    scores: Sequence[Mapping[str, float] | None]  # [responses]; higher is presumed better
    reference: Floats  # [responses]; NaN where the response is a sample
    media: Mapping[int, str] = field(default_factory=dict)  # equal where responses show the same
