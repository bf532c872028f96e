from collections.abc import Collection
from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from prefloop.learning.shares import wilson

Item = TypeVar("Item")

Count = Annotated[int, Field(ge=0, le=2**31 - 1)]


class Request(BaseModel):
    """A misspelt field is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Page(Reply, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The cursor of the next page; null on the last.")


class Problem(Reply):
    """An error, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Interval(Reply):
    """An estimate with its 90% interval."""

    value: float
    low: float
    high: float
    count: int

    @classmethod
    def of_share(cls, outcomes: Collection[float]) -> Self:
        mean = float(sum(outcomes)) / len(outcomes)
        low, high = wilson(mean, len(outcomes))
        return cls(value=mean, low=low, high=high, count=len(outcomes))


def so_many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
