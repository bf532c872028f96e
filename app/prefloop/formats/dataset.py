"""Files as the arrays that a fit takes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from prefloop.feedback.kind import Occasions, Verdict
from prefloop.feedback.observing import GOLD, Group, observe
from prefloop.formats.collection import Collection, OnProgress, Paths, collect
from prefloop.formats.ledger import NewJudgement, NewResponse
from prefloop.formats.options import AS_RECOGNISED, ReadOptions
from prefloop.formats.records import PromptRecord, flatten
from prefloop.learning.corpus import Corpus
from prefloop.learning.observations import UNRECORDED, Batch


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus
    response_ids: list[str]
    labellers: list[str]
    groups: list[Group]
    observations: dict[str, list[Batch]]
    judgements: int


def load_dataset(
    paths: Paths, options: ReadOptions = AS_RECOGNISED, on_progress: OnProgress | None = None
) -> Dataset:
    """Read files in any order."""
    return dataset_of(collect(paths, options, on_progress))


def dataset_of(collection: Collection) -> Dataset:
    """Replaced and excluded judgements are left out."""
    prompts, responses = collection.prompts, collection.responses
    counted = [
        new for new in collection.judgements if not (new.record.replaced or new.record.excluded)
    ]
    labellers = list(dict.fromkeys(new.record.labeller for new in counted if new.record.labeller))
    groups = list(_groups(counted, labellers))
    return Dataset(
        corpus=corpus_of(prompts, responses),
        response_ids=[new.record.id for new in responses],
        labellers=labellers,
        groups=groups,
        observations=observe(groups),
        judgements=len(counted),
    )


def corpus_of(prompts: list[PromptRecord], responses: list[NewResponse]) -> Corpus:
    return Corpus(
        prompt_ids=[prompt.id for prompt in prompts],
        prompt_texts=[flatten(prompt.prompt) for prompt in prompts],
        prompt=np.array([new.prompt for new in responses], dtype=np.int64),
        texts=[new.record.text for new in responses],
        sources=[new.record.source for new in responses],
        scores=[new.record.scores for new in responses],
        reference=np.array([new.record.reference for new in responses], dtype=np.float64),
        media={
            n: " ".join(new.record.media) for n, new in enumerate(responses) if new.record.media
        },
    )


def _groups(judgements: list[NewJudgement], labellers: list[str]) -> Iterable[Group]:
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(labellers)}
    rows: dict[tuple[str, Verdict, bool, bool, int], list[int]] = defaultdict(list)
    for new in judgements:
        record = new.record
        gold = record.rule == GOLD
        key = (record.criterion, record.verdict, record.sides_known, gold, len(new.responses))
        rows[key] += (numbers.get(record.labeller, UNRECORDED), *new.responses)
    for (criterion, verdict, sides_known, gold, size), flat in rows.items():
        table = np.array(flat, dtype=np.int64).reshape(-1, size + 1)
        yield Group(criterion, verdict, Occasions(table[:, 1:], table[:, 0], sides_known), gold)
