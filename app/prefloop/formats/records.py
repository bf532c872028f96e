"""What every file is read into and written from: prompts and judgements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from prefloop.feedback.kind import OVERALL, Name, Verdict
from prefloop.formats.limits import MOST_MEDIA

WRITTEN = "labeller"
"""The source of responses that labellers write."""

REPLACES = "replaces"
"""The extra field in which a changed answer lists the ids of its earlier versions."""


class OpenRecord(BaseModel):
    """Fields that Prefloop does not know are kept, and come back in a native export."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)


class Message(OpenRecord):
    role: Name
    content: str

    @model_validator(mode="before")
    @classmethod
    def _show_calls(cls, turn: Any) -> Any:
        """The calls join the text, which is all that labellers and the reward model read."""
        if isinstance(turn, dict) and (calls := turn.get("tool_calls")):
            said, written = turn.get("content") or "", to_json(calls).decode()
            if isinstance(said, str) and not said.endswith(written):
                return turn | {"content": f"{said}\n{written}".lstrip()}
        return turn


Prompt = Annotated[
    Annotated[str, Tag("text")] | Annotated[list[Message], Field(min_length=1), Tag("chat")],
    Discriminator(lambda prompt: "chat" if isinstance(prompt, list) else "text"),
]


Media = Annotated[
    Annotated[list[str], Field(max_length=MOST_MEDIA)] | None,
    BeforeValidator(
        lambda given: ([given] if isinstance(given, str) else given) if given else None
    ),
]


def flatten(prompt: str | list[Message]) -> str:
    return prompt if isinstance(prompt, str) else "\n\n".join(turn.content for turn in prompt)


class ResponseRecord(OpenRecord):
    id: Name
    text: str | None
    """None where only votes are known. Such a response is never shown to a labeller."""
    source: Name | None = None
    reference: float | None = Field(None, ge=0, le=1)
    scores: dict[Name, float] | None = None
    media: Media = None

    @field_validator("scores", mode="before")
    @classmethod
    def _null_is_no_score(cls, scores: object) -> object:
        if isinstance(scores, dict) and None in scores.values():
            return {name: score for name, score in scores.items() if score is not None} or None
        return scores


class PromptRecord(OpenRecord):
    id: Name
    prompt: Prompt
    responses: list[ResponseRecord] = []
    media: Media = None

    @field_validator("responses", mode="wrap")
    @classmethod
    def _media_need_no_text(cls, given: Any, read: ValidatorFunctionWrapHandler) -> Any:
        try:
            return read(given)
        except ValidationError:
            if not (isinstance(given, list) and all(isinstance(one, dict) for one in given)):
                raise
        return read([{"text": ""} | one if one.get("media") else one for one in given])

    @property
    def parts(self) -> Sequence["PromptRecord | ResponseRecord"]:
        """All in it that can have media."""
        return [self, *self.responses]

    @model_validator(mode="after")
    def _responses_are_distinct(self) -> Self:
        seen: set[str] = set()
        for response in self.responses:
            if response.id in seen:
                raise ValueError(f"two responses have the id {response.id!r}")
            seen.add(response.id)
        return self


@dataclass(slots=True)
class JudgementRecord:
    prompt_id: str
    responses: tuple[str, ...]  # in the order shown
    verdict: Verdict
    id: str | None = None
    labeller: str | None = None
    sides_known: bool = True
    criterion: str = OVERALL
    comment: str | None = None
    rule: str | None = None  # what chose the task
    seconds: float | None = None
    at: float | None = None  # Unix time
    replaced: bool = False
    excluded: bool = False
    extra: dict[str, Any] | None = None


Record = PromptRecord | JudgementRecord
