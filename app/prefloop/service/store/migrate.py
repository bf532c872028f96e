"""Brings a database's schema up to date."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from prefloop.service.errors import ConflictError
from prefloop.service.store.database import Database

_SCRIPTS = Path(__file__).parents[2] / "migrations"


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    return config


@cache
def known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()]


def revision_of(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def migrate(database: Database) -> None:
    with database.alone() as connection:
        migrate_within(database, connection)


def migrate_within(database: Database, connection: sa.Connection) -> None:
    """`connection` is from `database.alone()`."""
    revision = revision_of(connection)
    if revision == known_revisions()[0]:
        return
    if revision is not None:
        if revision not in known_revisions():
            raise ConflictError(
                f"this database has format {revision}, from a newer Prefloop; "
                "upgrade Prefloop to open it"
            )
        if database.file:
            _copy(database.file, database.file.with_suffix(f".format-{revision}.sqlite"))
    command.upgrade(alembic_config(connection), "head")


def _copy(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
