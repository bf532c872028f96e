from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from prefloop.feedback.kind import Name
from prefloop.schemas.common import Count, Reply, Request
from prefloop.schemas.projects import Slug

StaffRole = Literal["admin", "researcher", "metrics"]
LabellerState = Literal["active", "paused", "excluded", "unqualified"]


def _fold_address(name: str) -> str:
    # Of ASCII only: by Unicode's rules, the Kelvin sign would become somebody else's "k".
    return name.strip().encode().lower().decode() if "@" in name else name


UserName = Annotated[Name, AfterValidator(_fold_address)]


class NewToken(Request):
    expires_in: float | None = Field(None, gt=0, le=1e10, description="Seconds.")


class Invitation(Reply):
    """The token is shown this once. `url` signs a browser in with it."""

    id: int
    name: str
    token: str
    token_id: int
    url: str


class TokenView(Reply):
    id: int
    name: str
    role: str
    created_at: datetime
    expires_at: datetime | None


class NewUser(NewToken):
    name: UserName = Field(description="For sign-in through OpenID Connect, the email address.")
    role: StaffRole = "researcher"
    projects: list[Slug] = Field([], max_length=1000)


class UserChange(Request):
    projects: list[Slug]


class UserView(Reply):
    id: int
    name: str
    role: StaffRole
    projects: list[str]


class NewLabeller(NewToken):
    name: Name
    quota: Count | None = None


class LabellerChange(Request):
    """Only the fields that are given change."""

    state: Literal["active", "paused", "excluded"] = "active"
    quota: Count | None = None


class LabellerView(Reply):
    id: int
    name: str
    state: LabellerState
    quota: int | None
    finished: bool = Field(description="They earned the code: by their quota, or the tasks' end.")
    judgements: int = Field(description="Their current ones, imported ones included.")
    answered: int = Field(description="Tasks answered here.")
    skipped: int
    seconds: float = Field(description="Spent on those answers.")
    gold_tasks: int
    gold_accuracy: float | None
    reliability: float | None = Field(description="1 is the crowd's; 0 is answering at random.")
    side_bias: float | None = Field(description="Log odds toward the left, beyond the crowd's.")
    agreement: float | None = Field(description="With the others who judged the same pairs.")
    seen_at: datetime | None


class StudyChange(Request):
    places: Count
    open: bool = True


class StudyView(Reply):
    url: str = Field(description="With the placeholders that Prolific fills in.")
    places: int
    taken: int
    open: bool


class Me(Reply):
    name: str
    role: str


class AuditEntry(Reply):
    id: int
    at: datetime
    who: str
    action: str
    project: str | None
    detail: str
