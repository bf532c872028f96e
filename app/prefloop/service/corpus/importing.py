"""The import job: staged in short transactions, and published in one step."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from prefloop.formats.errors import FileError
from prefloop.formats.ledger import (
    Addition,
    KnownPrompt,
    Ledger,
    NewJudgement,
    NewPrompt,
    NewResponse,
    NewScores,
)
from prefloop.formats.media import SIGNATURE, is_media
from prefloop.formats.options import ReadOptions
from prefloop.formats.reading import Input, read_records
from prefloop.formats.records import PromptRecord, Record
from prefloop.schemas.jobs import ImportReport
from prefloop.service.accounts.tables import labellers
from prefloop.service.corpus import rows
from prefloop.service.corpus.earlier import count_equal, replaced_keys, still_current
from prefloop.service.corpus.tables import (
    imports,
    judgements,
    of_project,
    prompts,
    responses,
    scores,
)
from prefloop.service.jobs.running import Attempt
from prefloop.service.labelling.queue import replan
from prefloop.service.media.intake import Intake, discard_media
from prefloop.service.projects.project import load_project, revise_project
from prefloop.service.store import blobs
from prefloop.service.store.bulk import insert_many
from prefloop.service.store.database import BATCH, Database, batched, upsert

TEXTS_PER_BATCH = 3000

_PROJECT: sa.BindParameter[int] = sa.bindparam("project")
_KEYS: sa.BindParameter[str] = sa.bindparam("keys", expanding=True)
_NAMED_PROMPTS = sa.select(prompts).where(of_project(prompts, _PROJECT), prompts.c.key.in_(_KEYS))
_KNOWN_IDS = sa.select(judgements.c.key).where(
    of_project(judgements, _PROJECT), judgements.c.key.in_(_KEYS)
)


def run_import(attempt: Attempt) -> None:
    files: list[list[str]] = attempt.arguments["files"]
    options = ReadOptions(**attempt.arguments["options"])
    with staging(attempt, dry_run=attempt.arguments["dry_run"]) as staged:
        tables = []
        for name, key in files:
            if is_media(next(blobs.span(attempt.database, key, range(SIGNATURE)))):
                with _downloaded(attempt.database, key) as path:
                    staged.media.add_file(name, path)
            else:
                tables.append((name, key))
        for done, (name, key) in enumerate(tables):
            with _downloaded(attempt.database, key) as path:
                reading = read_records(Input(path, name), options)
                for _ in staged.stage(name, reading):
                    staged.progress = (done + reading.progress) / len(tables) / 2
                staged.report.files[name] = reading.format
                staged.report.notes += reading.notes
        if unused := staged.media.unused():
            raise FileError(unused[0], None, "no prompt or response names it under `media`")
    blobs.remove(attempt.database, blobs.blobs.c.key.in_([key for _, key in files]))


@contextmanager
def staging(attempt: Attempt, *, dry_run: bool = False) -> Iterator["Staging"]:
    """Publishes what was staged and finishes the job, or else keeps none of it."""
    # A project's imports run one at a time, so any other staged rows are a dead attempt's.
    _discard(attempt.database, imports.c.project_id == attempt.project_id)
    staged = Staging(attempt, dry_run)
    try:
        yield staged
        staged.publish()
    finally:
        _discard(attempt.database, imports.c.id == staged.owner["import_id"])


class Staging:
    def __init__(self, attempt: Attempt, dry_run: bool) -> None:
        self.attempt = attempt
        self.database = attempt.database
        self.project_id = attempt.project_id
        self.progress = 0.0
        self.report = ImportReport(
            files={}, prompts=0, responses=0, scores=0, added=0, known=0, dry_run=dry_run
        )
        with self._transaction() as connection:
            earlier = sa.select(imports.c.fingerprints).where(
                imports.c.project_id == self.project_id
            )
            self.earlier = {
                (length, digest)
                for listed in connection.scalars(earlier)
                for length, digest in listed or []
            }
            stored = sa.exists().where(of_project(prompts, self.project_id))
            self.is_first = not connection.scalar(sa.select(stored))
            new = imports.insert().values(project_id=self.project_id).returning(imports.c.id)
            self.owner = {"project_id": self.project_id, "import_id": connection.scalar(new)}
        self.ledger = Ledger(fingerprints=set(self.earlier))
        self.media = Intake(self.database, self.owner, dry_run)
        # From the ledger's numbers to the database's ids.
        self.prompts: dict[int, tuple[int, KnownPrompt]] = {}
        self.response_ids: dict[int, int] = {}

    def stage(self, file: str, records: Iterable[tuple[int, Record]]) -> Iterator[None]:
        """Stage one file's prompts and responses, and yield after each batch."""
        records = self.media.resolve(file, records)
        recalled = records if self.is_first else self._recalling(records)
        for batch in batched(self.ledger.read(file, recalled), TEXTS_PER_BATCH):
            self.report.prompts += sum(isinstance(new, NewPrompt) for new in batch)
            self.report.responses += sum(isinstance(new, NewResponse) for new in batch)
            self.report.scores += sum(isinstance(new, NewScores) for new in batch)
            with self._transaction() as connection:
                if not self.report.dry_run:
                    self._insert_corpus(connection, batch)
            yield

    def publish(self) -> None:
        with self.database.read() as connection:
            self.ledger.replaced_ids |= replaced_keys(connection, self.project_id)
            new = self.ledger.judgements()
            outdated = still_current(connection, self.project_id, self.ledger.replaced_ids)
            familiar = self._look_familiar(connection, new)
        report = self.report
        report.added, report.known = len(new), self.ledger.known_judgements
        if familiar:
            report.notes.append(
                "Most of these judgements equal stored ones. They count as new, since this is "
                "neither a repeat nor an extension of an earlier file; ids would tell them apart."
            )
        grown = bool(report.prompts or report.responses or report.scores)
        changes = (grown or bool(new or outdated)) and not report.dry_run
        if changes:
            self._insert_judgements(new)
        with self.database.write() as connection:
            if changes:
                revision = revise_project(connection, self.project_id, corpus=grown)
                for ids in batched(outdated):
                    retracted = judgements.update().where(judgements.c.id.in_(ids))
                    connection.execute(retracted.values(replaced_revision=revision))
                settings = load_project(connection, self.project_id).settings
                asked = {question.kind for question in settings.questions}
                fills_seats = any(judgement.record.verdict.kind in asked for judgement in new)
                replan(
                    connection, self.project_id, freeze=fills_seats and settings.selection == "all"
                )
                fingerprints = sorted(self.ledger.fingerprints - self.earlier)
                connection.execute(
                    imports.update()
                    .where(imports.c.id == self.owner["import_id"])
                    .values(revision=revision, fingerprints=fingerprints)
                )
            self.attempt.finish(connection, str(report), **report.model_dump())
        if changes and report.responses + report.added > BATCH:
            self.database.analyse([prompts, responses, scores, judgements])

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self.database.write() as connection:
            self.attempt.record(connection, progress=self.progress)
            yield connection

    def _recalling(self, records: Iterable[tuple[int, Record]]) -> Iterator[tuple[int, Record]]:
        """Pass records on, once the ledger knows what the project holds about them."""
        for batch in batched(records):
            mentioned, ids = set(), []
            for _, record in batch:
                if isinstance(record, PromptRecord):
                    mentioned.add(record.id)
                else:
                    mentioned.add(record.prompt_id)
                    ids += [record.id] if record.id else []
            with self.database.snapshot() as connection:
                self._recall_prompts(
                    connection, [k for k in mentioned if k not in self.ledger.prompts]
                )
                known = connection.scalars(_KNOWN_IDS, {"project": self.project_id, "keys": ids})
                self.ledger.judgement_ids.update(known)
            yield from batch

    def _look_familiar(self, connection: sa.Connection, new: list[NewJudgement]) -> bool:
        """Whether most of a sample is stored already."""
        sample = new[:: len(new) // 100 + 1]
        if not self.earlier or len(sample) < 3:
            return False
        given = [
            (one.record.labeller, self._verdict_row(one))
            for one in sample
            if self.response_ids.keys() >= set(one.responses)
        ]
        return 2 * count_equal(connection, self.project_id, given) > len(sample)

    def _verdict_row(self, new: NewJudgement) -> dict[str, Any]:
        shown = [self.response_ids[number] for number in new.responses]
        return rows.verdict_row(new.record.verdict, self.prompts[new.prompt][0], shown)

    def _recall_prompts(self, connection: sa.Connection, keys: list[str]) -> None:
        found = connection.execute(_NAMED_PROMPTS, {"project": self.project_id, "keys": keys}).all()
        for row, (record, ids) in zip(found, rows.prompt_records(connection, found), strict=True):
            self.ledger.add_prompt(record)
            known = self.ledger.prompts[record.id]
            self.prompts[known.number] = row.id, known
            numbers = (response.number for response in known.responses.values())
            self.response_ids.update(zip(numbers, ids, strict=True))

    def _insert_corpus(self, connection: sa.Connection, batch: Sequence[Addition]) -> None:
        def insert(table: sa.Table, values: list[dict[str, Any]], *returned: str) -> Iterable[Any]:
            insert_many(connection, table, [self.owner | one for one in values])
            if not (values and returned):
                return []
            ours = (table.c[name] == value for name, value in self.owner.items())
            newest = sa.select(*table.c[("id", *returned)]).where(*ours).order_by(table.c.id.desc())
            return connection.execute(newest.limit(len(values))).all()

        new_prompts = [rows.prompt_row(new.record) for new in batch if isinstance(new, NewPrompt)]
        for prompt_id, key in insert(prompts, new_prompts, "key"):
            known = self.ledger.prompts[key]
            self.prompts[known.number] = prompt_id, known

        numbers, new_responses, named = {}, [], []
        for new in batch:
            if isinstance(new, NewResponse):
                prompt_id, known = self.prompts[new.prompt]
                number = numbers[prompt_id, new.record.id] = known.responses[new.record.id].number
                new_responses.append({"prompt_id": prompt_id, **rows.response_row(new.record)})
                named += [(number, new.record.scores)] if new.record.scores else []
            elif isinstance(new, NewScores):
                named.append((new.response, new.scores))
        for response_id, prompt_id, key in insert(responses, new_responses, "prompt_id", "key"):
            self.response_ids[numbers[prompt_id, key]] = response_id

        newest = dict(named).items()
        insert(scores, [{"response_id": self.response_ids[n], "named": v} for n, v in newest])

    def _insert_judgements(self, new: list[NewJudgement]) -> None:
        labeller_ids = self._labeller_ids(new)
        done = 0
        for batch in batched(new):
            values = [self._judgement_row(judgement, labeller_ids) for judgement in batch]
            done += len(batch)
            self.progress = (1 + done / len(new)) / 2
            with self._transaction() as connection:
                insert_many(connection, judgements, values)

    def _judgement_row(self, new: NewJudgement, labeller_ids: dict[str, int]) -> dict[str, Any]:
        record = new.record
        return {
            **self.owner,
            **self._verdict_row(new),
            "key": record.id,
            "labeller_id": labeller_ids[record.labeller] if record.labeller else None,
            "criterion": record.criterion,
            "sides_known": record.sides_known,
            "rule": record.rule,
            "seconds": record.seconds,
            "at": record.at,
            "replaced_revision": 0 if record.replaced else None,
            "comment": record.comment,
            "extra": record.extra,
        }

    def _labeller_ids(self, new: list[NewJudgement]) -> dict[str, int]:
        """A labeller who is new to the project takes their state from the file."""
        states = {
            judgement.record.labeller: "excluded" if judgement.record.excluded else "active"
            for judgement in new
            if judgement.record.labeller
        }
        ids: dict[str, int] = {}
        for names in batched(states):
            values = [{"project_id": self.project_id, "name": n, "state": states[n]} for n in names]
            theirs = (labellers.c.project_id == self.project_id, labellers.c.name.in_(names))
            with self._transaction() as connection:
                connection.execute(upsert(connection, labellers).on_conflict_do_nothing(), values)
                found = connection.execute(sa.select(*labellers.c["name", "id"]).where(*theirs))
                ids.update(found.all())
        return ids


def _discard(database: Database, which: sa.ColumnElement[bool]) -> None:
    with database.read() as connection:
        staged = connection.execute(sa.select(imports).where(which, imports.c.revision.is_(None)))
        leftovers = staged.all()
    for row in leftovers:
        for table in (judgements, scores, responses, prompts):
            theirs = (table.c.project_id == row.project_id) & (table.c.import_id == row.id)
            database.delete_in_batches(table, theirs)
        discard_media(database, row.project_id, row.id)
        database.delete_in_batches(imports, imports.c.id == row.id)


@contextmanager
def _downloaded(database: Database, key: str) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(blobs.parts(database, key))
        file.flush()
        yield Path(file.name)
