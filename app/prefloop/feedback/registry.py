"""Every kind of feedback."""

from functools import lru_cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from prefloop.feedback.best import BestQuestion
from prefloop.feedback.comparison import ComparisonQuestion
from prefloop.feedback.correction import CorrectionQuestion
from prefloop.feedback.critique import Critique
from prefloop.feedback.demonstration import DemonstrationQuestion
from prefloop.feedback.good_bad import GoodBadQuestion
from prefloop.feedback.intervention import InterventionQuestion
from prefloop.feedback.kind import Question, Verdict
from prefloop.feedback.moments import MarksQuestion, RemarkQuestion, SketchQuestion
from prefloop.feedback.ranking import RankingQuestion
from prefloop.feedback.rating import RatingQuestion
from prefloop.feedback.signal import Signal
from prefloop.feedback.weights import WeightsQuestion

Questions = (
    ComparisonQuestion
    | RankingQuestion
    | BestQuestion
    | GoodBadQuestion
    | RatingQuestion
    | CorrectionQuestion
    | DemonstrationQuestion
    | InterventionQuestion
    | SketchQuestion
    | MarksQuestion
    | RemarkQuestion
    | WeightsQuestion
)
AnyQuestion = Annotated[Questions, Field(discriminator="kind")]

QUESTIONS: dict[str, type[Question]] = {
    question.answered_by.kind: question for question in Questions.__args__
}
VERDICTS: dict[str, type[Verdict]] = {
    **{kind: question.answered_by for kind, question in QUESTIONS.items()},
    Signal.kind: Signal,
    Critique.kind: Critique,
}

_question: TypeAdapter[Question] = TypeAdapter(AnyQuestion)


# Millions of judgements share a handful of questions and verdicts, so each is converted once.
@lru_cache(maxsize=1024)
def load_question(stored: str) -> Question:
    return _question.validate_json(stored)


@lru_cache(maxsize=4096)
def load_verdict(kind: str, stored: str) -> Verdict:
    return VERDICTS[kind].model_validate_json(stored)


@lru_cache(maxsize=4096)
def dump_verdict(verdict: Verdict) -> str:
    return verdict.model_dump_json(exclude_defaults=True)
