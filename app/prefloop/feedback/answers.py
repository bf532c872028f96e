"""A labeller's answer to one task, and the verdicts that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from prefloop.feedback.correction import Correction
from prefloop.feedback.kind import OVERALL, JudgingQuestion, Question, Verdict
from prefloop.feedback.moments import Remark

Writing = Annotated[str, Field(max_length=500_000)]


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    candidate: int = Field(ge=0, description="The position of the edited response, from 0.")
    text: Writing


class Answer(BaseModel):
    """The fields of the task's kind, such as `choice`, stand beside these."""

    model_config = ConfigDict(
        extra="allow",
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"choice": "a"}, {"ranks": [2, 1, 2]}, {"value": 4}]},
    )

    criteria: dict[str, dict[str, Any]] | None = Field(
        None, description="The kind's fields once per criterion, where the question has criteria."
    )
    text: Writing | None = Field(None, description="A correction's or demonstration's text.")
    edit: Edit | None = None
    comment: str | None = Field(None, max_length=20_000)
    seconds: float | None = Field(None, ge=0, description="How long the task was on screen.")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    positions: Sequence[int]
    criterion: str = OVERALL
    written: str | None = None


def read_answer(question: Question, answer: Answer, texts: Sequence[str]) -> list[Finding]:
    """The verdicts in an answer on `texts`. Raises ValueError if it answers something else."""
    given = answer.model_extra or {}
    everything = range(len(texts))
    if not isinstance(question, JudgingQuestion):
        if answer.criteria or answer.edit:
            raise ValueError(f"a {question.kind} takes no criteria or edit")
        if question.answered_by.writes:
            return _writing(question.verdict(given), everything, answer.text, texts)
    if answer.text is not None:
        raise ValueError(f"a {question.kind} takes no text")
    if question.answered_by is Remark and not (answer.comment or "").strip():
        raise ValueError("a remark needs a comment")
    if not isinstance(question, JudgingQuestion):
        return [Finding(question.verdict(given), everything)]

    by_criterion = answer.criteria or {OVERALL: given}
    if set(by_criterion) != set(question.criteria or [OVERALL]) or (answer.criteria and given):
        wanted = ", ".join(question.criteria)
        raise ValueError(f"answer under criteria: {wanted}" if wanted else "it has no criteria")
    findings = []
    for criterion, fields in by_criterion.items():
        verdict = question.verdict(fields)
        verdict.check(len(texts))
        findings.append(Finding(verdict, everything, criterion))
    if answer.edit:
        if not question.edit or answer.edit.candidate not in everything:
            raise ValueError(f"candidate {answer.edit.candidate} cannot be edited")
        findings += _writing(Correction(), [answer.edit.candidate], answer.edit.text, texts)
    return findings


def _writing(
    verdict: Verdict, positions: Sequence[int], text: str | None, texts: Sequence[str]
) -> list[Finding]:
    if text is None:
        raise ValueError(f"a {verdict.kind} needs text")
    # A text box rewrites line ends, which is no correction.
    if any(text.strip().splitlines() == texts[at].strip().splitlines() for at in positions):
        return []
    if not text.strip():
        raise ValueError(f"the text of a {verdict.kind} cannot be empty")
    return [Finding(verdict, positions, written=text)]
