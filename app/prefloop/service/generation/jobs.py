"""What the three jobs share. Each stores a reply as it comes, so a second run asks for the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from prefloop.formats.records import PromptRecord
from prefloop.schemas.common import Request
from prefloop.schemas.jobs import Job
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import Caller
from prefloop.service.corpus.rows import prompt_records
from prefloop.service.corpus.tables import of_project, prompts, responses
from prefloop.service.generation.asking import Plan, ask_all
from prefloop.service.generation.endpoints import find_models
from prefloop.service.jobs import queue
from prefloop.service.jobs.running import Attempt
from prefloop.service.labelling.queue import replan
from prefloop.service.projects.project import Project, lock_project, revise_project, update_project
from prefloop.service.store.database import Database, batched

PROMPTS_AT_ONCE = 200


def submit(
    database: Database,
    caller: Caller,
    project: Project,
    kind: str,
    models: Sequence[str],
    wanted: Request,
) -> Job:
    """The job holds the models' names, and reads their keys when it runs."""
    with database.write() as connection:
        found = find_models(connection, models)
        audit.record(connection, caller, kind, project.slug, ", ".join(map(str, found)))
        return queue.submit(connection, project, kind, **wanted.model_dump())


def run(attempt: Attempt, what: str, plan: Plan, *, corpus: bool) -> None:
    """`corpus` says whether the replies change texts or scores."""

    def on_progress(made: int, total: int) -> None:
        with attempt.database.write() as connection:
            outcome = f"{made:,} of {total:,} {what}"
            attempt.record(connection, progress=min(made / total, 1), outcome=outcome)

    try:
        report = ask_all(what, plan, on_progress)
    finally:  # a failed or cancelled job keeps its replies too
        with attempt.database.write() as connection:
            revise_project(connection, attempt.project_id, corpus=corpus)
            if corpus:
                replan(connection, attempt.project_id)
    with attempt.database.write() as connection:
        attempt.finish(connection, str(report), **report.model_dump())


@contextmanager
def storing(attempt: Attempt, *, corpus: bool) -> Iterator[tuple[sa.Connection, int]]:
    """The transaction for one reply, and its revision. Fits take it in at their usual pace."""
    with attempt.database.write() as connection:
        revision = lock_project(connection, attempt.project_id).row.revision + 1
        attempt.record(connection, state="running")
        yield connection, revision
        changed = {"corpus_revision": revision} if corpus else {}
        update_project(connection, attempt.project_id, revision=revision, **changed)


def each_prompt(
    attempt: Attempt, limit: int | None
) -> Iterator[tuple[int, PromptRecord, list[int]]]:
    """With its id and its responses' ids. No connection is held while a model is asked."""
    # A model would be shown no media, and its answer would be about something else.
    with_media = (responses.c.prompt_id == prompts.c.id) & responses.c.media.is_not(None)
    text_only = prompts.c.media.is_(None) & ~sa.exists().where(with_media)
    everything = sa.select(prompts.c.id).where(of_project(prompts, attempt.project_id), text_only)
    with attempt.database.read() as connection:
        ids = connection.scalars(everything.order_by(prompts.c.id).limit(limit)).all()
    for batch in batched(ids, PROMPTS_AT_ONCE):
        with attempt.database.snapshot() as connection:
            these = sa.select(prompts).where(prompts.c.id.in_(batch)).order_by(prompts.c.id)
            rows = connection.execute(these).all()
            records = prompt_records(connection, rows)
        for row, (record, response_ids) in zip(rows, records, strict=True):
            yield row.id, record, response_ids
