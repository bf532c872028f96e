"""Finding stored media, for those who may see them."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from prefloop.formats.media import Medium
from prefloop.service.accounts.access import Caller
from prefloop.service.corpus.tables import published
from prefloop.service.errors import NotFoundError
from prefloop.service.labelling.work import show
from prefloop.service.media.tables import media
from prefloop.service.store import blobs
from prefloop.service.store.database import Database


@dataclass(frozen=True)
class Stored:
    database: Database
    name: str
    size: int
    blob: str

    def read(self, span: range) -> Iterator[bytes]:
        return blobs.span(self.database, self.blob, span)

    def url(self) -> str:
        return Medium(self.name, blobs.get(self.database, self.blob)).url()


def find(database: Database, project_id: int, name: str) -> Stored:
    query = sa.select(*media.c["name", "size", "blob"]).where(
        media.c.project_id == project_id, media.c.name == name, published(media)
    )
    with database.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(f"there are no media named {name!r}")
    return Stored(database, *row)


def of_assignment(database: Database, caller: Caller, assignment_id: str, name: str) -> Stored:
    """A labeller sees the media of their own tasks, and no others."""
    task = show(database, caller, assignment_id)
    shown = task.media + [one for candidate in task.candidates for one in candidate.media]
    if not any(one.name == name for one in shown):
        raise NotFoundError(f"this task has no media named {name!r}")
    return find(database, caller.project_id, name)
