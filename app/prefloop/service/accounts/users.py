"""Admins, researchers, and accounts that only scrape metrics."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from prefloop.schemas.accounts import NewUser, UserView
from prefloop.schemas.common import Page
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import OPERATOR, Caller, authenticate
from prefloop.service.accounts.tables import memberships, tokens, users
from prefloop.service.accounts.tokens import Issued, issue
from prefloop.service.errors import ConflictError, NotFoundError, UnauthenticatedError
from prefloop.service.projects.tables import projects
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database, upsert
from prefloop.service.store.paging import Window, page
from prefloop.settings import Settings


def invite(database: Database, caller: Caller, new: NewUser) -> Issued:
    """Make the user if they are new, add their projects, and give them one more token."""
    with database.write() as connection:
        connection.execute(
            upsert(connection, users).on_conflict_do_nothing(), {"name": new.name, "role": new.role}
        )
        user = connection.execute(sa.select(users).where(users.c.name == new.name)).one()
        if user.role != new.role:
            raise ConflictError(f"{new.name!r} already has the role {user.role}")
        _join(connection, user.id, new.projects)
        detail = f"{new.role} {new.name} of {new.projects}"
        audit.record(connection, caller, "invite user", detail=detail)
        return issue(connection, tokens.c.user_id, user.id, new.name, new.expires_in)


def set_projects(database: Database, caller: Caller, user_id: int, slugs: list[str]) -> None:
    with database.write() as connection:
        name = _name(connection, user_id)
        connection.execute(memberships.delete().where(memberships.c.user_id == user_id))
        _join(connection, user_id, slugs)
        audit.record(connection, caller, "change user", detail=f"{name} of {slugs}")


def remove(database: Database, caller: Caller, user_id: int) -> None:
    with database.write() as connection:
        audit.record(connection, caller, "remove user", detail=_name(connection, user_id))
        connection.execute(users.delete().where(users.c.id == user_id))


def listing(database: Database, window: Window) -> Page[UserView]:
    """Newest first."""

    def views(rows: Sequence[Row]) -> list[UserView]:
        joined = sa.select(memberships.c.user_id, projects.c.slug).join(projects)
        theirs = joined.where(memberships.c.user_id.in_([row.id for row in rows]))
        slugs = defaultdict(list)
        for user_id, slug in connection.execute(theirs.order_by(projects.c.slug)):
            slugs[user_id].append(slug)
        return [UserView(**row._mapping, projects=slugs[row.id]) for row in rows]

    with database.read() as connection:
        return page(connection, sa.select(users), users.c.id, window, views, newest_first=True)


def ensure_admin_token(database: Database, settings: Settings) -> str:
    """The admin's token from the settings, else from its file, which is renewed if it must be."""
    if settings.admin_token:
        return settings.admin_token.get_secret_value()
    file = settings.admin_token_file
    with suppress(FileNotFoundError, UnauthenticatedError):
        token = file.read_text().strip()
        authenticate(database, settings, token)
        return token
    token = invite(database, OPERATOR, NewUser(name=OPERATOR.name, role="admin")).token
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(token + "\n")
    return token


def _name(connection: sa.Connection, user_id: int) -> str:
    name: str | None = connection.scalar(sa.select(users.c.name).where(users.c.id == user_id))
    if name is None:
        raise NotFoundError(f"there is no user {user_id}")
    return name


def _join(connection: sa.Connection, user_id: int, slugs: list[str]) -> None:
    for slug in slugs:
        project_id = connection.scalar(sa.select(projects.c.id).where(projects.c.slug == slug))
        if project_id is None:
            raise NotFoundError(f"there is no project {slug!r}")
        connection.execute(
            upsert(connection, memberships).on_conflict_do_nothing(),
            {"user_id": user_id, "project_id": project_id},
        )
