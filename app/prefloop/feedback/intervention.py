"""An episode in which a person took the controls from the agent now and then."""

from typing import Literal

from prefloop.feedback.kind import Question, Verdict


class Intervention(Verdict):
    """Its response is the episode, with what the agent would have done at each takeover."""

    kind = "intervention"
    sizes = range(1, 2)
    writes = True

    def describe(self, responses: list[str]) -> str:
        return f"{responses[0]} is played by taking over from the agent"


class InterventionQuestion(Question):
    answered_by = Intervention

    kind: Literal["intervention"] = "intervention"

    @property
    def is_live(self) -> bool:
        return True
