"""The fit job: from a snapshot of a project to a new, immutable fit."""

import time
from collections.abc import Collection
from dataclasses import asdict

import numpy as np
import sqlalchemy as sa

from prefloop.feedback.kind import OVERALL
from prefloop.feedback.observing import observe
from prefloop.learning.arrays import Floats, Ints
from prefloop.learning.features import Features, build_features, update_features
from prefloop.learning.fit import Fit, fit_rewards
from prefloop.learning.selection import forecast
from prefloop.learning.storage import pack
from prefloop.schemas.common import so_many
from prefloop.schemas.fits import FitSettings
from prefloop.service.corpus.arrays import Numbering, load_corpus, load_groups, load_labeller_ids
from prefloop.service.corpus.rows import response_keys
from prefloop.service.corpus.tables import uncounted_labellers
from prefloop.service.fits.embeddings import stored_embeddings
from prefloop.service.fits.insights import find_insights
from prefloop.service.fits.models import Model, latest_model
from prefloop.service.fits.results import Results, newest_first
from prefloop.service.fits.tables import FIT, fits
from prefloop.service.jobs.running import Attempt
from prefloop.service.labelling.planner import outdates_queue
from prefloop.service.projects.project import Project, load_project, lock_project, update_project
from prefloop.service.store import blobs
from prefloop.service.store.database import Database

KEPT_FITS = 5
FORECAST_LABELS = 100
REST_SECONDS, REST_SHARE = 0.5, 3
"""Between fits, a project rests this long or this many times its last fit, whichever is more."""
LONGEST_REST = 30
RETRY_SECONDS = 30


def run_fit(attempt: Attempt) -> None:
    database, plain, started = attempt.database, attempt.arguments.get("plain", False), time.time()
    with database.snapshot() as connection:
        project = load_project(connection, attempt.project_id)
        last = latest_model(database, connection, project.id)
        features, numbering, embedding = _features(connection, project, last)
        labeller_ids = load_labeller_ids(connection, project.id)
        groups = load_groups(connection, project.id, numbering, labeller_ids)
        excluded = connection.scalars(uncounted_labellers(project.id)).all()

    weights = project.settings.criteria_weights
    fit = fit_rewards(
        features,
        observe(group for group, _ in groups),
        weights=weights,
        plain=plain,
        warm=last.fit if last and _extends(numbering, last.numbering) else None,
    )

    def keys_of(numbers: Collection[int]) -> dict[int, str]:
        ids = {number: int(numbering.response_ids[number]) for number in numbers}
        with database.read() as connection:
            keys = response_keys(connection, ids.values())
        return {number: keys[response_id] for number, response_id in ids.items()}

    insights, agreement = find_insights(features, fit, groups, keys_of)
    outlook = forecast(features, fit, FORECAST_LABELS, rng=np.random.default_rng(0))
    results = _results(numbering, features, fit, labeller_ids, agreement)

    def put(content: bytes) -> str:
        return blobs.put(database, project.id, FIT, content)

    seen = sum(len(group.occasions.labeller) for group, _ in groups)
    row = {
        "project_id": project.id,
        "revision": project.row.revision,
        "corpus_revision": project.row.corpus_revision,
        "judgements": seen,
        "responses": len(numbering.response_ids),
        "plain": plain,
        "settings": FitSettings(
            criteria_weights=weights, embedding=embedding, excluded_labellers=list(excluded)
        ).model_dump(),
        "forecast": {**asdict(outlook), "labels": FORECAST_LABELS},
        "read_at": started,
        "results": put(results.pack()),
        "insights": put(insights.model_dump_json().encode()),
        "features": last.row.features
        if last and features is last.features
        else put(pack(features)),
        "model": put(pack(fit)),
    }
    with database.write() as connection:
        now = time.time()
        rest = min(max(REST_SECONDS, REST_SHARE * (now - started)), LONGEST_REST)
        # A change that asks for a fit at once, made while this one ran, must still get it.
        locked = lock_project(connection, project.id).row
        urgent = locked.urgent_revision > project.row.revision
        row |= {"created_at": now, "seconds": now - started}
        fit_id = connection.scalar(fits.insert().values(row).returning(fits.c.id))
        if not plain:
            update_project(
                connection,
                project.id,
                fitted_revision=project.row.revision,
                fit_after=0 if urgent else now + rest,
                fit_error=None,
                plan_wanted=locked.plan_wanted or outdates_queue(project, locked, last),
            )
        outcome = f"Made fit {fit_id} from {so_many(seen, 'judgement')}."
        attempt.finish(connection, outcome, fit=fit_id, judgements=seen)
    _prune(database, project.id, started)


def note_failure(connection: sa.Connection, attempt: Attempt, cause: str) -> None:
    if not attempt.arguments.get("plain"):
        retry_at = time.time() + RETRY_SECONDS
        update_project(connection, attempt.project_id, fit_error=cause, fit_after=retry_at)


def _features(
    connection: sa.Connection, project: Project, last: Model | None
) -> tuple[Features, Numbering, str | None]:
    """Also returns the name of the embedding that they hold."""
    if last and last.row.corpus_revision == project.row.corpus_revision:
        return last.features, last.numbering, last.row.settings["embedding"]
    corpus, numbering = load_corpus(connection, project.id)
    vectors = stored_embeddings(connection, project, corpus.texts)
    embedding = None if vectors is None else project.settings.embedding
    if last and last.row.settings["embedding"] == embedding:
        return update_features(last.features, corpus, vectors), numbering, embedding
    return build_features(corpus, vectors), numbering, embedding


def _extends(numbering: Numbering, earlier: Numbering) -> bool:
    before = earlier.response_ids
    return np.array_equal(numbering.response_ids[: len(before)], before)


def _results(
    numbering: Numbering, features: Features, fit: Fit, labeller_ids: Ints, agreement: Floats
) -> Results:
    def per_labeller(values: Floats) -> Floats:
        return np.pad(values, (0, len(labeller_ids) - len(values)), constant_values=np.nan)

    criteria = {} if fit.criteria.keys() == {OVERALL} else fit.criteria
    return Results(
        prompt_ids=numbering.prompt_ids,
        response_ids=numbering.response_ids,
        prompt=features.prompt,
        reference=features.reference,
        reward=fit.reward,
        sd=fit.sd,
        implied_reward=fit.implied_reward,
        criteria=np.array([name or "overall" for name in criteria], dtype=np.str_),
        criterion_reward=np.array([one.reward for one in criteria.values()]),
        criterion_sd=np.array([one.sd for one in criteria.values()]),
        labeller_ids=labeller_ids,
        reliability=per_labeller(fit.reliability),
        side_bias=per_labeller(fit.side_bias),
        agreement=per_labeller(agreement),
    )


def _prune(database: Database, project_id: int, started: float) -> None:
    """Keep the pinned fits, the newest, and the one that plans. Then drop blobs that none uses."""
    with database.write() as connection:
        lock_project(connection, project_id)
        rows = connection.execute(newest_first(project_id)).all()
        planning = [row for row in rows if not row.plain][:1]
        kept = [*rows[:KEPT_FITS], *planning, *(row for row in rows if row.pinned)]
        connection.execute(
            fits.delete().where(
                fits.c.project_id == project_id, fits.c.id.not_in({row.id for row in kept})
            )
        )
    used = {key for row in kept for key in (row.results, row.insights, row.features, row.model)}
    stored = blobs.blobs.c
    blobs.remove(
        database,
        (stored.project_id == project_id)
        & (stored.purpose == FIT)
        & (stored.created_at < started)
        & stored.key.not_in(used),
    )
