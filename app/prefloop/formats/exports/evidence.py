"""What judgements of every kind say as pairs, and as good or bad."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from prefloop.feedback.best import Best
from prefloop.feedback.comparison import Choice, Comparison
from prefloop.feedback.correction import Correction
from prefloop.feedback.demonstration import Demonstration
from prefloop.feedback.good_bad import GoodBad
from prefloop.feedback.kind import OVERALL
from prefloop.feedback.observing import GOLD
from prefloop.feedback.rating import Rating
from prefloop.formats.records import JudgementRecord

MARKS_PAIRED = 32
"""A mark is paired with this many of its labeller's next marks, lest pairs grow as the square."""
UNASKED = ("signal", "critique")


class Vote(NamedTuple):
    a: str
    b: str
    winner: Choice
    judgement: JudgementRecord
    other_mark: JudgementRecord | None = None  # where two marks make the vote


def counted(judgements: Iterable[JudgementRecord], criterion: str) -> list[JudgementRecord]:
    """Those that training data follows. With no criterion named: the overall ones, or else all."""
    # Every labeller answers the same few gold tasks, which would swamp the rest.
    current = [j for j in judgements if not (j.replaced or j.excluded or j.rule == GOLD)]
    chosen = [j for j in current if j.criterion == criterion]
    if criterion == OVERALL and all(j.verdict.writes or j.verdict.kind in UNASKED for j in chosen):
        chosen = current
    settled = {_pair(j) for j in chosen if _settles(j)}
    if not settled:
        return chosen
    return [
        j
        for j in chosen
        if not isinstance(j.verdict, Comparison) or _settles(j) or _pair(j) not in settled
    ]


def _settles(judgement: JudgementRecord) -> bool:
    return isinstance(judgement.verdict, Comparison) and judgement.verdict.settles


def _pair(judgement: JudgementRecord) -> tuple[str, frozenset[str]]:
    return judgement.criterion, frozenset(judgement.responses)


def votes_in(judgement: JudgementRecord) -> Iterator[Vote]:
    """Nothing for a judgement on one response."""
    verdict, responses = judgement.verdict, judgement.responses
    if isinstance(verdict, Comparison):
        yield Vote(responses[0], responses[1], verdict.choice, judgement)
    elif isinstance(verdict, Correction):
        yield Vote(responses[0], responses[1], "b", judgement)
    elif merits := verdict.merits(len(responses)):
        for (a, of_a), (b, of_b) in combinations(zip(responses, merits, strict=True), 2):
            # Choosing the best says nothing of how the rest compare.
            if of_a != of_b or not isinstance(verdict, Best):
                yield Vote(a, b, _winner(of_a, of_b), judgement)


def votes(judgements: Iterable[JudgementRecord]) -> Iterator[Vote]:
    """Of one prompt. Marks that one labeller gave on one scale are compared with each other."""
    marks: dict[object, list[tuple[JudgementRecord, float]]] = defaultdict(list)
    for judgement in judgements:
        verdict = judgement.verdict
        if isinstance(verdict, Rating):
            scale = (judgement.labeller, judgement.criterion, verdict.scale)
            marks[scale].append((judgement, verdict.value))
        elif isinstance(verdict, GoodBad):
            marks[judgement.labeller, judgement.criterion].append((judgement, verdict.good))
        else:
            yield from votes_in(judgement)
    for marked in marks.values():
        for at, (first, of_a) in enumerate(marked, 1):
            for second, of_b in marked[at : at + MARKS_PAIRED]:
                (a,), (b,) = first.responses, second.responses
                if a != b and of_a != of_b:
                    yield Vote(a, b, _winner(of_a, of_b), second, first)


def _winner(of_a: float, of_b: float) -> Choice:
    return "a" if of_a > of_b else "b" if of_b > of_a else "tie"


def labels_in(judgement: JudgementRecord) -> list[tuple[str, bool]]:
    """The responses that it calls good or bad: the top and the bottom, where it orders them."""
    verdict, responses = judgement.verdict, judgement.responses
    if isinstance(verdict, GoodBad):
        return [(responses[0], verdict.good)]
    if isinstance(verdict, Rating):
        middle = (verdict.scale[0] + verdict.scale[-1]) / 2
        return [] if verdict.value == middle else [(responses[0], verdict.value > middle)]
    if isinstance(verdict, Demonstration):
        return [(responses[0], True)]
    if isinstance(verdict, Correction):
        return [(responses[0], False), (responses[1], True)]
    if isinstance(verdict, Comparison) and verdict.choice == "both_bad":
        return [(response, False) for response in responses]
    merits = verdict.merits(len(responses)) or [0] * len(responses)
    top, bottom = max(merits), min(merits)
    ends = zip(responses, merits, strict=True)
    return [(id, merit == top) for id, merit in ends if top != bottom and merit in (top, bottom)]
