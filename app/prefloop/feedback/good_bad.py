"""Good or bad: a scale of two points."""

from typing import Literal

from prefloop.feedback.kind import JudgingQuestion, Occasions, Span, Verdict
from prefloop.feedback.rating import Rating
from prefloop.learning.observations import Ratings


class GoodBad(Verdict):
    kind = "good_bad"
    sizes = range(1, 2)

    good: bool

    def merits(self, size: int) -> list[float]:
        return [self.good]

    def observe(self, occasions: Occasions) -> Ratings:
        return Rating(value=int(self.good), scale=(0, 1)).observe(occasions)

    def describe(self, responses: list[str]) -> str:
        return f"{responses[0]} is {'good' if self.good else 'bad'}"


class GoodBadQuestion(JudgingQuestion):
    answered_by = GoodBad

    kind: Literal["good_bad"] = "good_bad"
    span: Span = "clip"
