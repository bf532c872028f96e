"""Reading a fit: its rewards, its policies and its history."""

import numpy as np
import sqlalchemy as sa

from prefloop.learning.shares import Z_90
from prefloop.schemas.common import Page
from prefloop.schemas.fits import Estimate, FitView, Method, PolicyItem, PolicyView, Reward
from prefloop.service.corpus.arrays import positions
from prefloop.service.corpus.browsing import find_prompt
from prefloop.service.corpus.tables import of_project, prompts, responses
from prefloop.service.errors import NotFoundError
from prefloop.service.fits.prompt import PromptResults
from prefloop.service.fits.results import Results, find_fit, latest_fit, load_results
from prefloop.service.fits.tables import fits
from prefloop.service.projects.project import Project, lock_project
from prefloop.service.store.columns import Row
from prefloop.service.store.database import Database
from prefloop.service.store.paging import Window, page


def history(database: Database, project: Project, window: Window) -> Page[FitView]:
    with database.read() as connection:
        return page(
            connection,
            sa.select(fits).where(fits.c.project_id == project.id),
            fits.c.id,
            window,
            lambda rows: [FitView.model_validate(row) for row in rows],
            newest_first=True,
        )


def pin(database: Database, project: Project, fit_id: int, pinned: bool) -> FitView:
    with database.write() as connection:
        lock_project(connection, project.id)
        this = (fits.c.project_id == project.id) & (fits.c.id == fit_id)
        connection.execute(fits.update().where(this).values(pinned=pinned))
    return FitView.model_validate(find_fit(database, project.id, fit_id))


def rewards(
    database: Database,
    project: Project,
    fit: Row,
    window: Window,
    *,
    prompt_key: str | None = None,
    source: str | None = None,
) -> Page[Reward]:
    results = load_results(database, fit.results)
    query = (
        sa.select(*responses.c["id", "key", "source"], prompts.c.key)
        .join(prompts)
        .where(responses.c.id <= int(results.response_ids.max(initial=0)))
    )
    if source is not None:
        query = query.where(responses.c.source == source)
    with database.read() as connection:
        if prompt_key is None:
            query = query.where(of_project(responses, project.id))
        else:
            query = query.where(prompts.c.id == find_prompt(connection, project, prompt_key).id)
        return page(
            connection, query, responses.c.id, window, lambda rows: _rewards(results, list(rows))
        )


def _rewards(results: Results, rows: list[Row]) -> list[Reward]:
    numbers = positions(results.response_ids, np.array([row[0] for row in rows], dtype=np.int64))
    figures = zip(results.reward[numbers].tolist(), results.sd[numbers].tolist(), strict=True)
    return [
        Reward(
            prompt_id=prompt_key,
            id=key,
            source=source,
            reward=reward,
            sd=sd,
            low=reward - Z_90 * sd,
            high=reward + Z_90 * sd,
            criteria={
                name: Estimate(
                    reward=results.criterion_reward[at, number], sd=results.criterion_sd[at, number]
                )
                for at, name in enumerate(results.criteria.tolist())
            },
        )
        for (_, key, source, prompt_key, _), number, (reward, sd) in zip(
            rows, numbers.tolist(), figures, strict=True
        )
        if number >= 0
    ]


def prompt_results(
    database: Database, project: Project, prompt_key: str, fit: Row | None = None
) -> PromptResults | None:
    """Of those responses that this fit, or the latest, knows. None if it knows none."""
    fit = fit or latest_fit(database, project.id)
    if fit is None:
        return None
    results = load_results(database, fit.results)
    with database.read() as connection:
        prompt = find_prompt(connection, project, prompt_key)
        theirs = sa.select(responses.c.id, responses.c.key).where(
            responses.c.prompt_id == prompt.id
        )
        rows = connection.execute(theirs.order_by(responses.c.id)).all()
    numbers = positions(results.response_ids, np.array([row.id for row in rows], dtype=np.int64))
    keys = [row.key for row, number in zip(rows, numbers, strict=True) if number >= 0]
    arrays = (results.reward, results.sd, results.implied_reward, results.reference)
    return (
        PromptResults(keys, *(array[numbers[numbers >= 0]] for array in arrays)) if keys else None
    )


def prompt_policy(
    database: Database, project: Project, fit: Row, prompt_key: str, method: Method, beta: float
) -> PolicyView:
    results = prompt_results(database, project, prompt_key, fit)
    if results is None:
        raise NotFoundError(f"fit {fit.id} has no responses of prompt {prompt_key!r}")
    rlhf, reference = results.rlhf(beta), results.reference
    chosen = rlhf if method == "rlhf" else results.dpo(beta)
    return PolicyView(
        fit=fit.id,
        method=method,
        beta=beta,
        items=[
            PolicyItem(
                id=key,
                probability=chosen.probability[at],
                reference=reference[at],
                reward=results.reward[at],
                implied_reward=results.implied_reward[at],
            )
            for at, key in enumerate(results.ids)
        ],
        expected_reward=chosen.expected_reward,
        kl=chosen.kl,
        distance_from_rlhf=float(np.abs(chosen.probability - rlhf.probability).sum() / 2),
    )
