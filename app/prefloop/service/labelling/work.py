"""All that a labeller can do. Each request ends by handing out their next tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import sqlalchemy as sa

from prefloop.feedback.answers import Answer
from prefloop.feedback.registry import load_question
from prefloop.formats.media import type_of
from prefloop.schemas.labelling import Assignment, Candidate, MediaView, Skip, Work
from prefloop.service.accounts.access import Caller
from prefloop.service.accounts.tables import UNCOUNTED_STATES, labellers
from prefloop.service.corpus.rows import prompt_of
from prefloop.service.corpus.tables import prompts, responses
from prefloop.service.errors import NotFoundError
from prefloop.service.labelling.answers import own_assignments, store_answer, store_skip
from prefloop.service.labelling.leases import Hand, fill_hands
from prefloop.service.labelling.turn import Turn, take_turns
from prefloop.service.projects.project import load_project
from prefloop.service.store.columns import Row, split_ids
from prefloop.service.store.database import UNAVAILABLE, Database

_TEXTS = (
    sa.select(*prompts.c["id", "text", "messages", "media"], *responses.c["id", "text", "media"])
    .select_from(
        prompts.outerjoin(
            responses,
            (responses.c.prompt_id == prompts.c.id)
            & responses.c.id.in_(sa.bindparam("responses", expanding=True)),
        )
    )
    .where(prompts.c.id.in_(sa.bindparam("prompts", expanding=True)))
)


@dataclass(frozen=True)
class Visit:
    """One request: what a labeller says of an assignment, if anything, and the tasks they want."""

    project_id: int
    token: str
    hold: int
    said: tuple[str, Answer | Skip] | None = None
    slug: str | None = None


def serve(database: Database, visits: Sequence[Visit]) -> Sequence[Work | Exception]:
    """The visits of different labellers to one project. One that fails spoils no other."""
    try:
        return _serve_together(database, visits)
    except Exception as error:
        if len(visits) == 1 or isinstance(error, UNAVAILABLE):
            return [error] * len(visits)
    return [serve(database, [visit])[0] for visit in visits]


def _serve_together(database: Database, visits: Sequence[Visit]) -> list[Work]:
    with take_turns(database, visits[0].project_id, [visit.token for visit in visits]) as turns:
        if others := {visit.slug for visit in visits} - {None, turns[0].project.slug}:
            raise NotFoundError(f"you are no labeller of {others.pop()!r}")
        said = [
            (turn, *visit.said) for visit, turn in zip(visits, turns, strict=True) if visit.said
        ]
        claims = [(turn.labeller.id, assignment_id) for turn, assignment_id, _ in said]
        owned = own_assignments(turns[0].connection, claims)
        for (turn, _, what), assignment in zip(said, owned, strict=True):
            if isinstance(what, Skip):
                store_skip(turn, assignment, what)
            else:
                store_answer(turn, assignment, what)
        hands = fill_hands(turns, [visit.hold for visit in visits])
        for turn, hand in zip(turns, hands, strict=True):
            if _has_completed(turn, hand):
                turn.finished_at = turn.finished_at or turn.now
    held = [row for hand in hands for row in hand.held]
    with database.read() as connection:
        shown = iter(present(connection, held) if held else [])
    return [
        _work(turn, hand, list(islice(shown, len(hand.held))))
        for turn, hand in zip(turns, hands, strict=True)
    ]


@dataclass(frozen=True)
class Desk:
    """What a labeller's page may know of their project."""

    slug: str
    title: str
    instructions: str
    from_prolific: bool


def desk(database: Database, caller: Caller) -> Desk:
    with database.read() as connection:
        project = load_project(connection, caller.project_id)
        session = connection.scalar(
            sa.select(labellers.c.study_session).where(labellers.c.id == caller.id)
        )
    return Desk(project.slug, project.title, project.settings.instructions, bool(session))


def show(database: Database, caller: Caller, assignment_id: str) -> Assignment:
    with database.read() as connection:
        return present(connection, own_assignments(connection, [(caller.id, assignment_id)]))[0]


def present(connection: sa.Connection, held: Sequence[Row]) -> list[Assignment]:
    """What a labeller sees of assignments: texts, and nothing that could sway them."""
    shown = [split_ids(row.shown) for row in held]
    wanted = {
        "prompts": [row.prompt_id for row in held],
        "responses": [response for ids in shown for response in ids],
    }
    prompt_by_id, media_by_id, candidates = {}, {}, {}
    for found in connection.execute(_TEXTS, wanted):
        prompt_id, prompt, messages, media_by_id[prompt_id], response_id, text, media = found
        prompt_by_id[prompt_id] = prompt, messages
        candidates[response_id] = Candidate(text=text or "", media=_media(media))
    return [
        Assignment(
            id=row.id,
            kind=row.kind,
            question=_options(row.question),
            prompt=prompt_of(*prompt_by_id[row.prompt_id], bare=True),
            media=_media(media_by_id[row.prompt_id]),
            candidates=[candidates[response] for response in ids],
        )
        for row, ids in zip(held, shown, strict=True)
    ]


def _media(names: str | None) -> list[MediaView]:
    return [MediaView(name=name, type=type_of(name)) for name in (names or "").split()]


@lru_cache(maxsize=256)
def _options(question: str) -> dict[str, Any]:
    return load_question(question).model_dump(mode="json", exclude={"share", "after", "until"})


def _has_completed(turn: Turn, hand: Hand) -> bool:
    return hand.done and turn.answered > 0 and turn.state not in UNCOUNTED_STATES


def _work(turn: Turn, hand: Hand, held: list[Assignment]) -> Work:
    settings = turn.project.settings
    code = None
    if hand.reason == "unqualified":
        code = settings.screened_out_code
    elif _has_completed(turn, hand):
        code = settings.completion_code
    return Work(
        state="open" if held else "done" if hand.done else "waiting",
        assignments=held,
        answered=turn.answered,
        quota=turn.quota,
        reason=hand.reason,
        completion_code=code,
    )
