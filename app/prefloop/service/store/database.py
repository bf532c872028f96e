"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from prefloop.service.errors import InvalidError
from prefloop.settings import Settings

Item = TypeVar("Item")

BATCH = 2000
"""Rows in one transaction of a long job: few enough that labellers do not notice the wait."""

UNAVAILABLE = (sa.exc.OperationalError, sa.exc.TimeoutError)
"""The errors of a database that is away, full or overloaded. They pass."""
_KEYS = ("id", "revision")
"""The endings of the columns that queries join and page by. Texts take far longer to analyse."""
_SCHEMA_LOCK = int.from_bytes(b"prefloop")


# A machine that loses power closes no connection, and TCP's defaults would wait for two hours.
_NOTICE_A_DEAD_SERVER = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_NOTICE_A_DEAD_CLIENT = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)


_PRAGMAS = (
    "synchronous=FULL",
    "foreign_keys=ON",
    "cache_size=-16000",
    "wal_autocheckpoint=4000",
    "journal_size_limit=67108864",
)


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        self.url = _with_driver(url)
        self.file = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        self.engine = sa.create_engine(
            self.url,
            pool_size=8,
            pool_use_lifo=True,  # a write by another connection empties SQLite's cache
            max_overflow=16 if self.file is None else -1,
            hide_parameters=True,
            connect_args={"timeout": 30} if self.file else _NOTICE_A_DEAD_SERVER,
        )
        self._writer: Callable[[], AbstractContextManager[None]] = nullcontext
        if self.file:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.file.exists():
                self.file.touch(mode=0o600)
            self._writer = _WriterLock(self.file.with_name(self.file.name + "-lock")).held
        configure = _configure_sqlite if self.file else _configure_postgresql
        sa.event.listen(self.engine, "connect", configure)
        sa.event.listen(self.engine, "handle_error", _count_as_away)

    @classmethod
    def of(cls, settings: Settings) -> "Database":
        if settings.database_url:
            return cls(settings.database_url.get_secret_value())
        return cls.in_file(settings.home / "prefloop.sqlite")

    @classmethod
    def in_file(cls, file: Path) -> "Database":
        return cls(sa.URL.create("sqlite", database=str(file.absolute())))

    def close(self) -> None:
        self.engine.dispose()

    def read(self) -> sa.Connection:
        """For statements that need not agree with each other."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every statement sees the data as the first one did."""
        with self.engine.connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, durable when the block ends. Never open one inside another."""
        with self._writer(), self.engine.begin() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def analyse(self, tables: Iterable[sa.Table]) -> None:
        """After a bulk load. Until it looks by itself, PostgreSQL would plan for the old sizes."""
        for table in () if self.file else tables:
            numbers = ", ".join(column.name for column in table.c if column.name.endswith(_KEYS))
            with self.write() as connection:
                connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name} ({numbers})")

    def delete_in_batches(
        self, table: sa.Table, condition: sa.ColumnElement[bool], size: int = BATCH
    ) -> None:
        key = next(iter(table.primary_key))
        with self.read() as connection:
            doomed = connection.scalars(sa.select(key).where(condition).distinct()).all()
        for batch in batched(doomed, size):
            with self.write() as connection:
                connection.execute(table.delete().where(key.in_(batch), condition))

    @contextmanager
    def alone(self) -> Iterator[sa.Connection]:
        """A transaction that waits for any other that changes the schema."""
        if self.file:
            with self._writer(), self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.write() as connection:
            if not self.file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            yield connection


def upsert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what happens on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def batched(items: Iterable[Item], size: int = BATCH) -> Iterator[Sequence[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def _with_driver(text: str | sa.URL) -> sa.URL:
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError:
        raise InvalidError("PREFLOOP_DATABASE_URL is not a URL") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InvalidError("PREFLOOP_DATABASE_URL must name a PostgreSQL database or a SQLite file")


def is_missing_table(error: BaseException | None) -> bool:
    return getattr(error, "sqlstate", None) == "42P01"


def _count_as_away(context: sa.engine.ExceptionContext) -> None:
    """A database that was lost and made anew has no tables until it is restored."""
    if is_missing_table(error := context.original_exception):
        raise sa.exc.OperationalError(context.statement, None, error)


def _configure_postgresql(connection: Any, _: object) -> None:
    connection.execute(_NOTICE_A_DEAD_CLIENT)
    connection.commit()


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions begin where Database says
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


class _WriterLock:
    """SQLite's writers poll for their turn, and can starve. This one wakes the next at once."""

    def __init__(self, path: Path) -> None:
        self._threads = threading.Lock()
        self._processes = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        weakref.finalize(self, os.close, self._processes)

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._threads:
            fcntl.flock(self._processes, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._processes, fcntl.LOCK_UN)
