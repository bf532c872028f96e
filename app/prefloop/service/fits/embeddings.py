"""Pretrained embeddings: a job of their own computes them, so that no fit waits."""

import hashlib
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from prefloop.learning.arrays import Singles
from prefloop.learning.embedding import embed
from prefloop.schemas.jobs import Job
from prefloop.service.accounts.access import Caller
from prefloop.service.corpus.tables import of_project, responses
from prefloop.service.errors import ConflictError
from prefloop.service.fits.results import latest_fit
from prefloop.service.fits.tables import embeddings
from prefloop.service.jobs import queue
from prefloop.service.jobs.running import Attempt
from prefloop.service.projects.project import (
    Project,
    load_project,
    lock_project,
    revise_project,
    update_project,
)
from prefloop.service.store.database import Database, batched, upsert
from prefloop.service.store.paging import Window

ENOUGH = 0.9
"""With this share of texts embedded, the average stands in for the rest until they are done."""


def embed_texts(model: str, texts: Sequence[str]) -> Singles:
    try:
        return embed(model, texts)
    except (ImportError, OSError) as error:
        raise ConflictError(f"the embedding {model} cannot be loaded: {error}") from error


def failed_embedding(database: Database, caller: Caller, project: Project) -> Job | None:
    """The job whose failure leaves the project's fits without its embedding."""
    fit, wanted = latest_fit(database, project.id), project.settings.embedding
    if not wanted or (fit and fit.settings["embedding"] == wanted):
        return None
    failed = queue.listing(database, caller, Window(), project=project.slug, state="failed")
    return next((job for job in failed.items if job.kind == "embed"), None)


def run_embed(attempt: Attempt) -> None:
    with attempt.database.snapshot() as connection:
        project = load_project(connection, attempt.project_id)
        theirs = sa.select(embeddings.c.key).where(embeddings.c.project_id == project.id)
        known = set(connection.scalars(theirs))
        texts = connection.scalars(
            sa.select(responses.c.text).where(of_project(responses, project.id))
        )
        missing = {key: text or "" for text in texts if (key := _key(project, text)) not in known}
    model = project.settings.embedding
    for done, keys in enumerate(batched(missing if model else [], 128)):
        vectors = embed_texts(model or "", [missing[key] for key in keys])
        rows = [
            {"key": key, "project_id": project.id, "vector": vector.astype("<f2").tobytes()}
            for key, vector in zip(keys, vectors, strict=True)
        ]
        with attempt.database.write() as connection:
            attempt.record(connection, progress=done * 128 / len(missing))
            connection.execute(upsert(connection, embeddings).on_conflict_do_nothing(), rows)
    with attempt.database.write() as connection:
        unchanged = (
            lock_project(connection, project.id).row.corpus_revision == project.row.corpus_revision
        )
        revision = revise_project(connection, project.id, corpus=True)
        if unchanged:
            update_project(connection, project.id, embedded_revision=revision)
        attempt.finish(connection)


def stop_embedding(connection: sa.Connection, attempt: Attempt, cause: str) -> None:
    """After a failure, try again only when the corpus or the setting changes."""
    project = lock_project(connection, attempt.project_id)
    update_project(connection, project.id, embedded_revision=project.row.corpus_revision)


def stored_embeddings(
    connection: sa.Connection, project: Project, texts: Sequence[str | None]
) -> Singles | None:
    if not project.settings.embedding or not texts:
        return None
    theirs = sa.select(*embeddings.c["key", "vector"]).where(embeddings.c.project_id == project.id)
    stored: dict[str, bytes] = dict(connection.execute(theirs).all())
    found = [stored.get(_key(project, text)) for text in texts]
    present = np.array([vector is not None for vector in found])
    if present.mean() < ENOUGH:
        return None
    known = np.frombuffer(b"".join(filter(None, found)), "<f2").reshape(present.sum(), -1)
    vectors = np.tile(known.mean(axis=0, dtype=np.float32), (len(texts), 1))
    vectors[present] = known
    return vectors


def _key(project: Project, text: str | None) -> str:
    content = f"{project.id} {project.settings.embedding} {text or ''}"
    return hashlib.sha256(content.encode()).hexdigest()[:32]
