from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prefloop.feedback.comparison import ComparisonQuestion
from prefloop.feedback.kind import Name
from prefloop.feedback.registry import AnyQuestion
from prefloop.schemas.common import Count, Reply, Request

Selection = Literal["ranking", "best", "leaderboard", "random", "all", "requested"]
SLUG = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"
Slug = Annotated[str, Field(pattern=SLUG, max_length=64)]
Beta = Annotated[float, Field(ge=1e-9, le=1e9)]


class ProjectSettings(Request):
    title: Name | None = None
    instructions: str = Field("", max_length=100_000, description="Markdown, for labellers.")
    selection: Selection = "ranking"
    labels_per_pair: int = Field(1, ge=1, le=1000)
    budget: Count | None = Field(None, description="The most new answers to collect.")
    lease_seconds: float = Field(600, gt=0, le=30 * 86_400)
    questions: list[AnyQuestion] = Field([ComparisonQuestion()], min_length=1)
    criteria_weights: dict[Name, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        {}, description="Each criterion's weight in the reward; 1 where it is not named."
    )
    beta: Beta = Field(1, description="The KL penalty of a policy, where a request names none.")
    embedding: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*$",
        max_length=200,
        description="A Hugging Face model with ONNX weights, whose embeddings become features.",
    )
    quota: Count | None = Field(None, description="The most answers from one labeller.")
    completion_code: Name | None = None
    screened_out_code: Name | None = Field(None, description="For those who fail to qualify.")
    gold_share: float = Field(0.1, ge=0, le=1, description="The share of tasks that are gold.")
    qualifying_tasks: int = Field(0, ge=0, le=1000, description="Gold tasks that come first.")
    qualifying_accuracy: float = Field(0.7, ge=0, le=1)

    @model_validator(mode="after")
    def _questions_make_sense(self) -> Self:
        kinds = [question.kind for question in self.questions]
        if len(set(kinds)) < len(kinds):
            raise ValueError("a project has at most one question of each kind")
        for question in self.questions:
            if question.until is not None and question.until <= question.after:
                raise ValueError(f"the {question.kind} ends before it starts")
        if self.criteria_weights and not any(self.criteria_weights.values()):
            raise ValueError("at least one criterion needs a weight above 0")
        return self


class NewProject(ProjectSettings):
    slug: Slug


class ProjectChange(ProjectSettings):
    """Only the fields that are given change."""

    archived: bool = False


class ProjectView(ProjectSettings, Reply):
    slug: str
    archived: bool
    created_at: datetime


class Progress(Reply):
    prompts: int
    responses: int
    judgements: int = Field(description="Those that count, imported ones included.")
    answers: int = Field(description="Tasks answered here. The budget counts these.")
    budget: int | None
    leased: int
    queued: int
    active_labellers: int
    open_flags: int
    revision: int = Field(description="It rises whenever the data changes.")
    fit_is_current: bool
    fit_error: str | None = Field(description="Why the newest attempt to fit failed, if it did.")
