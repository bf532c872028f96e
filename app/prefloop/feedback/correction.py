"""An edit of a response. The edited text is a new response that beats the original."""

from dataclasses import replace
from typing import Literal

from prefloop.feedback.comparison import Comparison
from prefloop.feedback.kind import Occasions, Verdict, WritingQuestion
from prefloop.learning.observations import Comparisons


class Correction(Verdict):
    kind = "correction"
    sizes = range(2, 3)
    writes = True

    def observe(self, occasions: Occasions) -> Comparisons:
        return Comparison(choice="b").observe(replace(occasions, sides_known=False))

    def describe(self, responses: list[str]) -> str:
        return f"{responses[0]} is corrected to {responses[1]}"


class CorrectionQuestion(WritingQuestion):
    answered_by = Correction

    kind: Literal["correction"] = "correction"
