"""Kinds that speak of moments within one clip. A moment is a share of the clip, from 0 to 1.

They teach an agent's reward, step by step. The reward of whole responses takes nothing from them.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from prefloop.feedback.kind import Moment, Question, Verdict


class Sketch(Verdict):
    kind = "sketch"
    sizes = range(1, 2)

    curve: tuple[Annotated[float, Field(ge=0, le=1)] | None, ...] = Field(
        min_length=2, max_length=1000
    )
    """How well it is going, in equal parts of the clip. None where nothing was drawn."""

    def describe(self, responses: list[str]) -> str:
        return f"a reward curve is drawn under {responses[0]}"


class SketchQuestion(Question):
    answered_by = Sketch

    kind: Literal["sketch"] = "sketch"


class Mark(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    moment: Moment
    progress: bool


class Marks(Verdict):
    kind = "marks"
    sizes = range(1, 2)

    marks: tuple[Mark, ...] = Field(max_length=200)

    def describe(self, responses: list[str]) -> str:
        progress = sum(mark.progress for mark in self.marks)
        regress = len(self.marks) - progress
        return f"{responses[0]} has {progress} marks of progress and {regress} of regress"


class MarksQuestion(Question):
    answered_by = Marks

    kind: Literal["marks"] = "marks"


class Remark(Verdict):
    """Its words are the judgement's comment, which a model reads into a critique."""

    kind = "remark"
    sizes = range(1, 2)

    moment: Moment

    def describe(self, responses: list[str]) -> str:
        return f"a remark {self.moment:.0%} into {responses[0]}"


class RemarkQuestion(Question):
    answered_by = Remark

    kind: Literal["remark"] = "remark"
