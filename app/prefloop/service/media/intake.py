"""An import's media: stored with its other rows, and discarded with them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import sqlalchemy as sa

from prefloop.formats.errors import FileError
from prefloop.formats.limits import LARGEST_MEDIA, MIB
from prefloop.formats.media import Medium
from prefloop.formats.records import PromptRecord, Record
from prefloop.formats.spelling import shown
from prefloop.service.media.tables import MEDIA, media
from prefloop.service.store import blobs
from prefloop.service.store.database import Database


@dataclass
class Intake:
    database: Database
    owner: dict[str, Any]  # the ids of the project and of the import
    dry_run: bool
    sizes: dict[str, int] = field(default_factory=dict)  # by stored name
    files: dict[str, str] = field(default_factory=dict)  # stored names, by the name uploaded
    spelt: dict[str, str] = field(default_factory=dict)  # how records first named those

    def add_file(self, name: str, path: Path) -> None:
        with path.open("rb") as file:
            try:
                stored = self._store(Medium.of(file.read(LARGEST_MEDIA + 1)))
            except ValueError as error:
                raise FileError(name, None, str(error)) from None
        if self.files.setdefault(PureWindowsPath(name).name, stored) != stored:
            raise FileError(name, None, "two different files have this name")

    def resolve(
        self, file: str, records: Iterable[tuple[int, Record]]
    ) -> Iterator[tuple[int, Record]]:
        """Pass records on, with their media under their stored names."""
        for line, record in records:
            if isinstance(record, PromptRecord):
                try:
                    for holder in record.parts:
                        if holder.media:
                            holder.media = self._names(holder.media)
                except ValueError as error:
                    raise FileError(file, line, str(error)) from None
            yield line, record

    def unused(self) -> list[str]:
        return sorted(self.files.keys() - self.spelt.keys())

    def _names(self, mentions: list[str]) -> list[str]:
        names = []
        for mention in mentions:
            try:
                names.append(self._name(mention.strip()))
            except ValueError as error:
                raise ValueError(f"media {shown(mention)}: {error}") from None
        # So that its line in an export can be read again.
        if sum(self.sizes[name] for name in names) > LARGEST_MEDIA:
            raise ValueError(f"the media of one prompt or response pass {LARGEST_MEDIA // MIB} MiB")
        return names

    def _name(self, mention: str) -> str:
        if mention.startswith("data:"):
            return self._store(Medium.of_url(mention))
        path = PureWindowsPath(mention)
        if path.name in self.files:
            first = self.spelt.setdefault(path.name, mention)
            if PureWindowsPath(first) != path:
                raise ValueError(f"files go by their names alone, and {first!r} has the same")
            return self.files[path.name]
        if self._is_stored(mention):
            return mention
        raise ValueError(
            "import that file together with this one, since nothing is fetched; or leave a table's "
            "column out with --column ROLE=, where ROLE is media, media_a or media_b"
        )

    def _is_stored(self, name: str) -> bool:
        if name not in self.sizes and name.isprintable():
            theirs = (media.c.project_id == self.owner["project_id"], media.c.name == name)
            with self.database.read() as connection:
                if size := connection.scalar(sa.select(media.c.size).where(*theirs)):
                    self.sizes[name] = size
        return name in self.sizes

    def _store(self, medium: Medium) -> str:
        if not (self._is_stored(medium.name) or self.dry_run):
            key = blobs.new_key()
            row = {"name": medium.name, "size": len(medium.content), "blob": key}
            # The row comes first, so that a dead import's blob can be found.
            with self.database.write() as connection:
                connection.execute(media.insert(), self.owner | row)
            blobs.put(self.database, self.owner["project_id"], MEDIA, medium.content, key)
        self.sizes[medium.name] = len(medium.content)
        return medium.name


def discard_media(database: Database, project_id: int, import_id: int) -> None:
    theirs = (media.c.project_id == project_id) & (media.c.import_id == import_id)
    blobs.remove(database, blobs.blobs.c.key.in_(sa.select(media.c.blob).where(theirs)))
    database.delete_in_batches(media, theirs)
