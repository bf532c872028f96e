"""What a model read in a labeller's comment about one response. Nobody is asked."""

import numpy as np

from prefloop.feedback.kind import Moment, Name, Occasions, Verdict
from prefloop.learning.observations import UNRECORDED, Readings

READ_BY = "comment_read_by"
"""The field that marks a judgement as read, whether or not its comment gave a critique."""

SCALE = (-np.inf, np.inf)
"""No rating can have this scale, so readings have cut points of their own."""


class Critique(Verdict):
    kind = "critique"
    sizes = range(1, 2)

    good: bool
    read_by: Name
    moment: Moment | None = None

    def observe(self, occasions: Occasions) -> Readings:
        count = len(occasions.labeller)
        nobody = np.full(count, UNRECORDED)
        return Readings(SCALE, occasions.responses[:, 0], np.full(count, int(self.good)), nobody)

    def describe(self, responses: list[str]) -> str:
        stance = "praises" if self.good else "criticises"
        return f"a comment {stance} {responses[0]} (model-read by {self.read_by})"
