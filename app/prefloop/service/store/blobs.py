"""Large values, kept in parts so that no transaction is long."""

import io
import secrets
import time
from collections.abc import Iterator
from itertools import chain
from typing import IO

import sqlalchemy as sa

from prefloop.service.errors import NotFoundError
from prefloop.service.store.columns import Id, Time, metadata, required
from prefloop.service.store.database import Database, batched

PART, PARTS_AT_ONCE = 2**20, 4

blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("project_id", Id, nullable=False, index=True),
    required("purpose", sa.Text),
    required("created_at", Time),
    required("data", sa.LargeBinary),
)


def new_key() -> str:
    return secrets.token_hex(16)


def put(
    database: Database, project_id: int, purpose: str, content: IO[bytes] | bytes, key: str = ""
) -> str:
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    key = key or new_key()
    row = {"key": key, "project_id": project_id, "purpose": purpose, "created_at": time.time()}
    pieces = chain([stream.read(PART)], iter(lambda: stream.read(PART), b""))
    for batch in batched(enumerate(pieces), PARTS_AT_ONCE):
        with database.write() as connection:
            for part, data in batch:
                connection.execute(blobs.insert(), {**row, "part": part, "data": data})
    return key


def parts(database: Database, key: str) -> Iterator[bytes]:
    query = sa.select(blobs.c.data).where(blobs.c.key == key).order_by(blobs.c.part)
    found = False
    with database.snapshot() as connection:
        for data in connection.execution_options(yield_per=8).scalars(query):
            found = True
            yield data
    if not found:
        raise NotFoundError("the stored data has been removed")


def span(database: Database, key: str, wanted: range) -> Iterator[bytes]:
    """These bytes. No connection is held between parts, since a player may read slowly."""
    for part in range(wanted.start // PART, wanted[-1] // PART + 1):
        query = sa.select(blobs.c.data).where(blobs.c.key == key, blobs.c.part == part)
        with database.read() as connection:
            data = connection.execute(query).scalar_one()
        yield data[max(wanted.start - part * PART, 0) : wanted.stop - part * PART]


def get(database: Database, key: str) -> bytes:
    return b"".join(parts(database, key))


def remove(database: Database, condition: sa.ColumnElement[bool]) -> None:
    database.delete_in_batches(blobs, condition, size=1)
