"""A response that the labeller writes."""

from typing import Literal

from prefloop.feedback.kind import Occasions, Verdict, WritingQuestion
from prefloop.learning.observations import Demonstrations


class Demonstration(Verdict):
    kind = "demonstration"
    sizes = range(1, 2)
    writes = True

    def observe(self, occasions: Occasions) -> Demonstrations:
        return Demonstrations(occasions.responses[:, 0], occasions.labeller)

    def describe(self, responses: list[str]) -> str:
        return f"{responses[0]} is written as a demonstration"


class DemonstrationQuestion(WritingQuestion):
    answered_by = Demonstration

    kind: Literal["demonstration"] = "demonstration"
