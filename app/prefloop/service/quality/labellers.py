"""Inviting, pausing, excluding and erasing labellers."""

import sqlalchemy as sa

from prefloop.schemas.accounts import LabellerChange, NewLabeller
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import Caller
from prefloop.service.accounts.tables import UNCOUNTED_STATES, labellers, tokens
from prefloop.service.accounts.tokens import Issued, issue
from prefloop.service.corpus.tables import judgements, responses
from prefloop.service.errors import NotFoundError
from prefloop.service.labelling.answers import WRITING_KINDS
from prefloop.service.labelling.queue import end_leases, replan
from prefloop.service.labelling.tables import assignments
from prefloop.service.projects.project import Project, lock_project, revise_project, update_project
from prefloop.service.store.columns import Row, split_ids
from prefloop.service.store.database import Database, batched, upsert


def invite(database: Database, caller: Caller, project: Project, new: NewLabeller) -> Issued:
    """A name that the project knows is the same person, who gets one more token."""
    with database.write() as connection:
        insert = upsert(connection, labellers).values(
            project_id=project.id, name=new.name, quota=new.quota
        )
        again = insert.on_conflict_do_update(
            index_elements=["project_id", "name"],
            set_={"quota": sa.func.coalesce(insert.excluded.quota, labellers.c.quota)},
        )
        labeller_id = connection.execute(again.returning(labellers.c.id)).scalar_one()
        audit.record(connection, caller, "invite labeller", project.slug, f"labeller {labeller_id}")
        return issue(connection, tokens.c.labeller_id, labeller_id, new.name, new.expires_in)


def change(
    database: Database, caller: Caller, project: Project, labeller_id: int, wanted: LabellerChange
) -> None:
    given = wanted.model_dump(exclude_unset=True)
    with database.write() as connection:
        handed = lock_project(connection, project.id).row.handed
        before = _find(connection, project, labeller_id)
        state = given.get("state", before.state)
        overruled = before.state == "unqualified" and state == "active"
        connection.execute(
            labellers.update()
            .where(labellers.c.id == labeller_id)
            .values(**given, qualified=before.qualified or overruled)
        )
        audit.record(
            connection, caller, "change labeller", project.slug, f"labeller {labeller_id}: {given}"
        )
        if state != "active":
            handed -= end_leases(connection, project.id, assignments.c.labeller_id == labeller_id)
            update_project(connection, project.id, handed=handed)
        if (state in UNCOUNTED_STATES) != (before.state in UNCOUNTED_STATES):
            revise_project(connection, project.id)
            replan(connection, project.id, freeze=project.settings.selection == "all")


def erase(database: Database, caller: Caller, project: Project, labeller_id: int) -> None:
    """Remove their name and all they said and wrote. If cut short, it can be asked for again."""
    change(database, caller, project, labeller_id, LabellerChange(state="excluded"))
    theirs = (judgements.c.project_id == project.id) & (judgements.c.labeller_id == labeller_id)
    with database.write() as connection:
        lock_project(connection, project.id)
        connection.execute(tokens.delete().where(tokens.c.labeller_id == labeller_id))
        writing = sa.select(judgements.c.responses).where(
            theirs, judgements.c.kind.in_(WRITING_KINDS)
        )
        written = [split_ids(ids)[-1] for ids in connection.scalars(writing)]
        # Others may have judged these responses, so only the text goes.
        for ids in batched(written):
            connection.execute(responses.update().where(responses.c.id.in_(ids)).values(text=None))
        if written:
            revise_project(connection, project.id, corpus=True)
            replan(connection, project.id, freeze=True)
    database.delete_in_batches(judgements, theirs)
    database.delete_in_batches(
        assignments,
        (assignments.c.project_id == project.id) & (assignments.c.labeller_id == labeller_id),
    )
    with database.write() as connection:
        connection.execute(labellers.delete().where(labellers.c.id == labeller_id))
        audit.record(connection, caller, "erase labeller", project.slug, f"labeller {labeller_id}")


def _find(connection: sa.Connection, project: Project, labeller_id: int) -> Row:
    theirs = (labellers.c.project_id == project.id, labellers.c.id == labeller_id)
    row = connection.execute(sa.select(labellers).where(*theirs)).first()
    if row is None:
        raise NotFoundError(f"this project has no labeller {labeller_id}")
    return row
