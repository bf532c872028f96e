"""Passes a labeller's keys to the trainer, and its pictures back. Any web process can do either."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from prefloop.feedback.registry import load_question
from prefloop.schemas.live import Moves, Playing, Scene, Showing
from prefloop.service.accounts.access import Caller
from prefloop.service.accounts.tables import labellers
from prefloop.service.corpus.tables import prompts
from prefloop.service.errors import ConflictError, InvalidError
from prefloop.service.labelling.answers import own_assignments
from prefloop.service.labelling.tables import plays
from prefloop.service.projects.project import load_project
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database, upsert

PRESENT_SECONDS = 30


def move(database: Database, caller: Caller, assignment_id: str, moves: Moves) -> int:
    """Returns the turn whose scene will answer these moves."""
    with database.write() as connection:
        (assignment,) = own_assignments(connection, [(caller.id, assignment_id)])
        project = load_project(connection, caller.project_id)
        state = connection.scalar(sa.select(labellers.c.state).where(labellers.c.id == caller.id))
        if project.row.archived or state != "active":
            raise ConflictError("there is no work for you here now")
        if not load_question(assignment.question).is_live:
            raise InvalidError(f"this {assignment.kind} is not played live")
        latest = {"moves": moves.model_dump_json(), "moved_at": time.time(), "scene": None}
        insert = upsert(connection, plays).values(
            id=assignment_id,
            project_id=caller.project_id,
            prompt_id=assignment.prompt_id,
            turn=1,
            **latest,
        )
        again = insert.on_conflict_do_update(
            index_elements=["id"], set_=latest | {"turn": plays.c.turn + 1}
        )
        turn: int = connection.execute(again.returning(plays.c.turn)).scalar_one()
        return turn


def scene(database: Database, assignment_id: str, turn: int) -> Scene | None:
    query = sa.select(plays.c.scene).where(plays.c.id == assignment_id, plays.c.turn == turn)
    with database.read() as connection:
        stored = connection.scalar(query)
    return Scene.model_validate_json(stored) if stored else None


def show(database: Database, project_id: int, showing: Showing) -> None:
    with database.write() as connection:
        for one in showing.scenes:
            which = (plays.c.project_id == project_id, plays.c.id == one.assignment)
            update = plays.update().where(*which, plays.c.turn == one.turn)
            connection.execute(update.values(scene=one.scene.model_dump_json()))


def waiting(database: Database, project_id: int) -> list[Playing] | None:
    """Those who wait for a scene. None where nobody has played of late."""
    query = (
        sa.select(*plays.c["id", "turn", "moves"], prompts.c.key, plays.c.scene.is_(None))
        .join(prompts, prompts.c.id == plays.c.prompt_id)
        .where(plays.c.project_id == project_id, plays.c.moved_at > time.time() - PRESENT_SECONDS)
    )
    with database.read() as connection:
        present: Sequence[Row] = connection.execute(query).all()
    players = [
        Playing(**dict(Moves.model_validate_json(moves)), assignment=id, turn=turn, prompt_id=key)
        for id, turn, moves, key, waits in present
        if waits
    ]
    return players if present else None


def forget_old_plays(database: Database) -> None:
    database.delete_in_batches(plays, plays.c.moved_at < time.time() - 10 * PRESENT_SECONDS)
