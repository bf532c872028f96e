"""A backup is a SQLite database, whichever database it came from and whichever it goes into."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from prefloop.service.accounts import audit
from prefloop.service.accounts.access import OPERATOR
from prefloop.service.accounts.tables import users
from prefloop.service.errors import ConflictError, InvalidError
from prefloop.service.generation.tables import endpoints
from prefloop.service.ops.status import check_ready
from prefloop.service.projects.tables import projects
from prefloop.service.store.bulk import insert_many
from prefloop.service.store.database import BATCH, Database
from prefloop.service.store.migrate import migrate, migrate_within, revision_of
from prefloop.service.tables import metadata

LEFT_OUT = ("workers", "traffic", "endpoint_keys", "plays")
KEPT = [table for table in metadata.sorted_tables if table.name not in LEFT_OUT]


def backup(database: Database, target: Path) -> dict[str, int]:
    """Copy one snapshot, and return the rows of each table. The file appears only when whole."""
    if target.exists():
        raise ConflictError(f"{target} exists already; a backup never overwrites")
    check_ready(database)
    with _scratch_database(target.parent) as (copy, file):
        migrate(copy)
        with database.snapshot() as source, copy.write() as destination:
            counts = _copy_rows(source, destination)
        with copy.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
        file.rename(target)
    return counts


def restore(database: Database, source: Path) -> dict[str, int]:
    """Fill an unused database in one transaction, and return the rows of each table."""
    with _scratch_database(None) as (copy, file):
        shutil.copyfile(source, file)
        _require_backup(copy, source)
        migrate(copy)
        with copy.snapshot() as rows, database.alone() as destination:
            # A running service that saw the tables before their rows would refuse every token.
            migrate_within(database, destination)
            others = users.select().where(users.c.name != OPERATOR.name)
            in_use = (projects.select(), others, endpoints.select())
            if any(destination.scalar(sa.select(query.exists())) for query in in_use):
                raise ConflictError(
                    "this database has projects, users or endpoints; restore into a new one"
                )
            for table in reversed(KEPT):
                destination.execute(table.delete())
            counts = _copy_rows(rows, destination)
            if not database.file:
                _continue_ids(destination)
            audit.record(destination, OPERATOR, "restore", detail=source.name)
    return counts


@contextmanager
def _scratch_database(folder: Path | None) -> Iterator[tuple[Database, Path]]:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".prefloop-") as scratch:
        file = Path(scratch) / "backup.sqlite"
        database = Database.in_file(file)
        try:
            yield database, file
        finally:
            database.close()


def _require_backup(copy: Database, source: Path) -> None:
    try:
        with copy.read() as connection:
            whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            if whole and revision_of(connection):
                return
    except sa.exc.DatabaseError:
        pass
    raise InvalidError(f"{source} is not a Prefloop backup, or it is damaged")


def _copy_rows(source: sa.Connection, destination: sa.Connection) -> dict[str, int]:
    counts = dict.fromkeys((table.name for table in KEPT), 0)
    for table in KEPT:
        query = table.select().order_by(*table.primary_key)  # a token's parent must come first
        query = query.execution_options(yield_per=16 if table.name in ("blobs", "runs") else BATCH)
        for batch in source.execute(query).mappings().partitions():
            insert_many(destination, table, batch)
            counts[table.name] += len(batch)
    return counts


def _continue_ids(connection: sa.Connection) -> None:
    """PostgreSQL's sequences do not notice rows that bring their own ids."""
    for table in KEPT:
        if table.dialect_options["sqlite"]["autoincrement"]:
            sequence = sa.func.pg_get_serial_sequence(table.name, "id")
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))
