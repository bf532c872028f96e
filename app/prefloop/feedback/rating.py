"""A mark on a scale, whose points may have labels."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from prefloop.feedback.kind import JudgingQuestion, Name, Occasions, Span, Verdict
from prefloop.learning.observations import Ratings


class Rating(Verdict):
    kind = "rating"
    sizes = range(1, 2)

    value: int | float
    scale: tuple[int | float, ...] = Field(min_length=2, max_length=101)
    label: Name | None = None

    @model_validator(mode="after")
    def _value_is_on_the_scale(self) -> Self:
        if list(self.scale) != sorted(set(self.scale)):
            raise ValueError("the numbers of a scale must ascend")
        if self.value not in self.scale:
            raise ValueError(f"{self.value} is not on the scale {list(self.scale)}")
        return self

    def merits(self, size: int) -> list[float]:
        return [self.value]

    def observe(self, occasions: Occasions) -> Ratings:
        level = np.full(len(occasions.labeller), self.scale.index(self.value))
        return Ratings(self.scale, occasions.responses[:, 0], level, occasions.labeller)

    def describe(self, responses: list[str]) -> str:
        return f"{responses[0]} is rated {self.label or f'{self.value} of {self.scale[-1]}'}"


class RatingQuestion(JudgingQuestion):
    answered_by = Rating

    kind: Literal["rating"] = "rating"
    span: Span = "clip"
    points: int = Field(5, ge=2, le=10, description="The scale runs from 1 to this.")
    labels: dict[Name, int | float] | None = Field(
        None, max_length=10, description="Words in place of the scale, each with its number."
    )

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        if self.labels is not None and len(set(self.labels.values())) < 2:
            raise ValueError("labels need at least two different numbers")
        return self

    def verdict(self, given: Mapping[str, Any]) -> Rating:
        if self.labels is None:
            return Rating.model_validate({**given, "scale": range(1, self.points + 1)})
        label = given.get("label")
        if not isinstance(label, str) or label not in self.labels:
            raise ValueError(f"label must be one of {', '.join(self.labels)}")
        scale = sorted(set(self.labels.values()))
        return Rating.model_validate({**given, "value": self.labels[label], "scale": scale})
