"""What every kind of feedback defines: a question, and the verdict that answers it."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from prefloop.learning.arrays import Ints
from prefloop.learning.observations import Batch

OVERALL = ""
"""The criterion of a verdict that names none."""

Name = Annotated[
    str,
    Field(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]*$", coerce_numbers_to_str=True),
]

Moment = Annotated[float, Field(ge=0, le=1)]
"""A share of a clip."""

Span = Literal["clip", "episode", "step"]
"""How much of an agent's behaviour a task shows."""


@dataclass(frozen=True)
class Occasions:
    """Every time that one verdict was given."""

    responses: Ints  # [occasions, responses], in the order shown
    labeller: Ints  # [occasions]
    sides_known: bool


class Verdict(BaseModel):
    """A judgement's content. It names responses by their position only."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: ClassVar[str]
    sizes: ClassVar[range]
    writes: ClassVar[bool] = False
    """Whether the last response is one that the labeller wrote."""

    def check(self, size: int) -> None:
        """Raise ValueError unless this can be a verdict on `size` responses."""
        if size not in self.sizes:
            least, most = self.sizes[0], self.sizes[-1]
            needed = str(least) if least == most else f"{least} to {most}"
            raise ValueError(f"a {self.kind} is about {needed} responses, not {size}")

    def merits(self, size: int) -> list[float] | None:
        """A number per response, equal in verdicts that agree. None where none can be wrong."""
        return None

    def observe(self, occasions: Occasions) -> Batch | None:
        """What it says of whole responses, if anything."""
        return None

    @abstractmethod
    def describe(self, responses: list[str]) -> str:
        """The verdict in words, given the responses' names."""


class Question(BaseModel):
    """How a project asks for one kind of feedback."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    answered_by: ClassVar[type[Verdict]]

    kind: str
    text: str | None = Field(None, max_length=300, description="Replaces the default wording.")
    share: float = Field(1, gt=0, le=1000, description="Its weight among the questions in force.")
    after: int = Field(0, ge=0, le=10**9, description="Asked from this many answers on.")
    until: int | None = Field(None, ge=1, le=10**9, description="Asked up to this many answers.")
    comment: bool = Field(False, description="Offer a comment box.")

    @property
    def candidates(self) -> int:
        """How many responses a task shows, where the prompt has that many."""
        return self.answered_by.sizes[0] - self.answered_by.writes

    @property
    def is_live(self) -> bool:
        """Whether it is answered by playing an environment that a trainer runs."""
        return False

    def verdict(self, given: Mapping[str, Any]) -> Verdict:
        """Read a labeller's answer to this question, or raise ValueError."""
        return self.answered_by.model_validate(given)


class WritingQuestion(Question):
    live: bool = Field(False, description="Play it by keyboard, in an agent's environment.")

    @property
    def is_live(self) -> bool:
        return self.live


class JudgingQuestion(Question):
    """A question that judges responses, as against one that asks for writing."""

    criteria: tuple[Name, ...] = Field((), max_length=8, description="Ask once for each of these.")
    edit: bool = Field(False, description="Offer to correct one of the responses as well.")
