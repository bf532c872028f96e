from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from prefloop.feedback.kind import Name
from prefloop.schemas.common import Reply, Request

RunState = Literal["running", "waiting", "done", "stopped", "failed"]
Figure = Annotated[float, Field(ge=-1e30, le=1e30)]
Sentence = Annotated[str, Field(max_length=2000)]

MOST_POINTS = 1000


class Point(Request):
    x: Figure
    y: Figure
    interval: tuple[Figure, Figure] | None = None


class Chart(Request):
    title: Name
    x: Name = Field(description="What the horizontal axis counts.")
    note: Sentence = ""
    lines: dict[Name, Annotated[list[Point], Field(max_length=MOST_POINTS)]] = Field(
        {}, max_length=6
    )


class RunReport(Request):
    """All that a trainer says of its run. Each report replaces the one before."""

    kind: Name
    settings: dict[Name, JsonValue] = Field({}, max_length=100)
    state: RunState = "running"
    progress: float = Field(0, ge=0, le=1)
    asks: bool = Field(False, description="Whether it may yet request tasks.")
    message: Sentence = ""
    warnings: dict[Name, Sentence] = Field({}, max_length=20)
    charts: list[Chart] = Field([], max_length=12)


class RunView(RunReport, Reply):
    id: str
    judgements: int = Field(description="How many it has trained on.")
    created_at: datetime
    updated_at: datetime


class RunJudgements(Request):
    ids: list[Name]
