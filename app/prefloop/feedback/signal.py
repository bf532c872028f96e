"""An event from the user's own product, such as a copy or a thumbs down. Nobody is asked."""

import numpy as np
from pydantic import Field

from prefloop.feedback.kind import Moment, Name, Occasions, Verdict
from prefloop.learning.observations import Signals

BAD_SIGNS = frozenset({"regenerated", "thumbs_down", "reported", "abandoned"})


class Signal(Verdict):
    kind = "signal"
    sizes = range(1, 2)

    name: Name
    value: float | None = Field(None, ge=-1e12, le=1e12)
    """Positive for a presumed good sign. Without it, -1 for the BAD_SIGNS and else 1."""
    moment: Moment | None = None

    @property
    def signed(self) -> float:
        presumed = -1.0 if self.name in BAD_SIGNS else 1.0
        return presumed if self.value is None else self.value

    def observe(self, occasions: Occasions) -> Signals:
        value = np.full(len(occasions.labeller), self.signed)
        return Signals(self.name, occasions.responses[:, 0], value)

    def describe(self, responses: list[str]) -> str:
        return f"{responses[0]}: {self.name}" + ("" if self.value is None else f" {self.value:g}")
