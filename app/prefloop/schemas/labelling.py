from typing import Any, Literal

from pydantic import Field

from prefloop.feedback.kind import Name
from prefloop.formats.records import Message
from prefloop.schemas.common import Reply, Request

Reason = Literal["finished", "budget", "quota", "paused", "unqualified", "closed"]

MOST_REQUESTED = 5000


class MediaView(Reply):
    name: str = Field(description="It is at /assignments/{id}/media/{name}.")
    type: str


class Candidate(Reply):
    text: str
    media: list[MediaView] = Field([])


class Assignment(Reply):
    id: str
    kind: str
    question: dict[str, Any] = Field(description="The options of the project's question.")
    prompt: str | list[Message]
    media: list[MediaView] = Field([], description="The prompt's.")
    candidates: list[Candidate]


class Work(Reply):
    """What a labeller has in hand."""

    state: Literal["open", "waiting", "done"]
    assignments: list[Assignment] = Field(description="Those held, oldest first.")
    answered: int
    quota: int | None
    reason: Reason | None = Field(description="Why there is nothing to do.")
    completion_code: str | None


class Skip(Request):
    reason: str = Field("", max_length=2000)
    flag: bool = Field(False, description="Tell the researcher that the task is broken.")


class TaskRequest(Request):
    prompt_id: Name
    responses: list[Name] = Field([], max_length=8)
    kind: Name = "comparison"
    answers: int = Field(1, ge=1, le=1000, description="How many are wanted.")


class TaskRequests(Request):
    tasks: list[TaskRequest] = Field(max_length=MOST_REQUESTED)


class TaskState(Reply):
    answers: int = Field(description="Those that count.")
    pending: bool = Field(description="Whether it is queued, or in somebody's hands.")
    queued: bool


class TaskStates(Reply):
    items: list[TaskState] = Field(description="In the order of the request.")
