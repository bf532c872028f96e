"""One open link that seats a crowd, by Prolific's conventions."""

import hmac
import secrets
import time
from collections.abc import Collection

import sqlalchemy as sa

from prefloop.schemas.accounts import StudyChange, StudyView
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import Caller, digest, unexpired
from prefloop.service.accounts.tables import labellers, studies, tokens
from prefloop.service.accounts.tokens import Issued, issue
from prefloop.service.errors import ForbiddenError, NotFoundError
from prefloop.service.labelling.tables import assignments, is_open
from prefloop.service.projects.project import Project, lock_project
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database, upsert

PLACEHOLDERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


def set_study(database: Database, caller: Caller, project: Project, wanted: StudyChange) -> None:
    with database.write() as connection:
        insert = upsert(connection, studies).values(
            project_id=project.id, link=secrets.token_urlsafe(18), **dict(wanted)
        )
        connection.execute(
            insert.on_conflict_do_update(index_elements=["project_id"], set_=dict(wanted))
        )
        audit.record(connection, caller, "change study", project.slug, str(wanted))


def get_study(database: Database, project: Project, base_url: str) -> StudyView | None:
    with database.read() as connection:
        row = connection.execute(
            sa.select(studies).where(studies.c.project_id == project.id)
        ).first()
        if row is None:
            return None
        url = f"{base_url}/study/{row.link}?{PLACEHOLDERS}"
        return StudyView(url=url, places=row.places, taken=_taken(connection, row), open=row.open)


def find_study(database: Database, link: str) -> Row:
    with database.read() as connection:
        row = connection.execute(sa.select(studies).where(studies.c.link == link)).first()
    if row is None:
        raise NotFoundError("this link leads to no study")
    return row


def take_seat(
    database: Database, study: Row, participant: str, session: str, held_tokens: Collection[str]
) -> Issued:
    """An id is no secret, so a seat is taken up again only with its token or its session."""
    with database.write() as connection:
        project = lock_project(connection, study.project_id)
        seat = connection.execute(
            sa.select(labellers).where(
                labellers.c.project_id == project.id, labellers.c.name == participant
            )
        ).first()
        if seat is not None:
            if not _owns(connection, seat, session, held_tokens):
                raise ForbiddenError(
                    "this id has a place already; open the link in the browser that you began "
                    "in, or ask the researcher for a link of your own"
                )
            return issue(connection, tokens.c.labeller_id, seat.id, participant)
        if not study.open or project.row.archived:
            raise ForbiddenError("this study is closed")
        if _is_spent(connection, project) or _taken(connection, study) >= study.places:
            raise ForbiddenError("all places in this study are taken; please return it")
        new = labellers.insert().values(
            project_id=project.id, name=participant, study_session=session and digest(session)
        )
        labeller_id = connection.execute(new.returning(labellers.c.id)).scalar_one()
        return issue(connection, tokens.c.labeller_id, labeller_id, participant)


def _owns(connection: sa.Connection, seat: Row, session: str, held_tokens: Collection[str]) -> bool:
    """Revoking all of a seat's tokens shuts its session out too."""
    if seat.study_session is None:  # invited by name, on terms that the study's link must not undo
        return False
    theirs = (tokens.c.labeller_id == seat.id, unexpired(time.time()))
    valid = set(connection.scalars(sa.select(tokens.c.digest).where(*theirs)))
    same_session = session and hmac.compare_digest(digest(session), seat.study_session)
    return bool((valid and same_session) or valid & {digest(token) for token in held_tokens})


def _is_spent(connection: sa.Connection, project: Project) -> bool:
    """Leases that ran out are taken back only when a labeller next asks, and all may have left."""
    lapsed = sa.select(sa.func.count()).where(
        is_open(project.id), assignments.c.expires_at <= time.time()
    )
    budget = project.settings.budget
    return budget is not None and project.row.handed - connection.scalars(lapsed).one() >= budget


def _taken(connection: sa.Connection, study: Row) -> int:
    seated = (labellers.c.project_id == study.project_id, labellers.c.study_session.is_not(None))
    return connection.execute(sa.select(sa.func.count()).where(*seated)).scalar_one()
