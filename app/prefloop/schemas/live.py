"""What passes between a labeller who plays and the trainer that runs the environment."""

from typing import Annotated

from pydantic import Field

from prefloop.feedback.kind import Moment, Name
from prefloop.schemas.common import Reply, Request

MOST_MOVES = 10_000


class Moves(Request):
    """All of a try so far, so that nothing depends on what came before."""

    moment: Moment = Field(0, description="In the task's clip, from which it is done again.")
    moves: list[Annotated[int, Field(ge=0, lt=2**16)]] = Field(
        [], max_length=MOST_MOVES, description="For each step, a bit for each control held."
    )
    done: bool = False


class Control(Request):
    key: Name
    label: Name


class Scene(Request):
    frame: str = Field("", pattern=r"^(data:image/jpeg;base64,[\w+/=]*)?$", max_length=2**21)
    controls: list[Control] = Field([], max_length=16)
    text: str | None = Field(None, max_length=500_000, description="The answer, once it is over.")
    trouble: str | None = Field(None, max_length=500)


class Playing(Moves, Reply):
    assignment: str
    turn: int
    prompt_id: str


class Shown(Request):
    assignment: Name
    turn: int = Field(ge=0, lt=2**31)
    scene: Scene


class Showing(Request):
    scenes: list[Shown] = Field([], max_length=200)


class Players(Reply):
    items: list[Playing]
