"""A project as a stream of bytes in any format, from one snapshot."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import sqlalchemy as sa

from prefloop.formats.bundles import Bundle, ResponseResult
from prefloop.formats.options import ExportOptions
from prefloop.formats.writing import write
from prefloop.learning.policies import probabilities
from prefloop.service.accounts import audit
from prefloop.service.accounts.access import Caller
from prefloop.service.corpus.arrays import positions
from prefloop.service.corpus.rows import JUDGEMENTS, judgement_records, prompt_records
from prefloop.service.corpus.tables import counted, judgements, of_project, prompts
from prefloop.service.fits.results import Results, find_fit, load_results
from prefloop.service.media import reading
from prefloop.service.projects.project import Project
from prefloop.service.store.columns import among
from prefloop.service.store.database import Database, batched

PROMPTS_AT_ONCE = 200

ResultsOf = Callable[[list[int]], list[ResponseResult | None]]


def export(
    database: Database, caller: Caller, project: Project, options: ExportOptions, fit_id: int | None
) -> Iterator[bytes]:
    """Refuses at once, before the first byte, where it needs a fit and there is none."""
    results_of = None
    if options.needs_fit:
        results = load_results(database, find_fit(database, project.id, fit_id).results)
        results_of = _results_at(results, options.beta or project.settings.beta)
    with database.write() as connection:
        audit.record(connection, caller, "export", project.slug, options.format)
    url = _media_urls(database, project.id, options)
    wanted = of_project(judgements, project.id) if options.history else counted(project.id)
    wanted = sa.false() if options.only_rewards else wanted
    return write(_bundles(database, project.id, wanted, results_of, url), options)


def _media_urls(
    database: Database, project_id: int, options: ExportOptions
) -> Callable[[str], str]:
    """A native file holds each once, and from then on its stored name."""
    written: set[str] = set()

    def url(name: str) -> str:
        if not options.media or (options.format == "native" and name in written):
            return name
        written.add(name)
        return reading.find(database, project_id, name).url()

    return url


def _bundles(
    database: Database,
    project_id: int,
    wanted: sa.ColumnElement[bool],
    results_of: ResultsOf | None,
    media_url: Callable[[str], str],
) -> Iterator[Bundle]:
    with database.snapshot() as connection:
        everything = sa.select(prompts.c.id).where(of_project(prompts, project_id))
        for ids in batched(sorted(connection.scalars(everything)), PROMPTS_AT_ONCE):
            rows = connection.execute(sa.select(prompts).where(among(prompts.c.id, ids))).all()
            rows = sorted(rows, key=lambda row: row.id)
            # An expression keeps the planner from walking the whole project in the order of ids.
            query = JUDGEMENTS.where(among(judgements.c.prompt_id, ids), wanted)
            judged = connection.execute(query.order_by(judgements.c.id + 0)).all()
            by_prompt = defaultdict(list)
            for judgement in judgement_records(connection, judged):
                by_prompt[judgement.prompt_id].append(judgement)
            for prompt, response_ids in prompt_records(connection, rows):
                yield Bundle(
                    prompt, by_prompt[prompt.id], results_of and results_of(response_ids), media_url
                )


def _results_at(results: Results, beta: float) -> ResultsOf:
    table = np.column_stack(
        [
            results.reward,
            results.sd,
            probabilities(results.reward, results.reference, results.prompt, beta),
            probabilities(results.implied_reward, results.reference, results.prompt, beta),
        ]
    )

    def results_of(ids: list[int]) -> list[ResponseResult | None]:
        numbers = positions(results.response_ids, np.array(ids, dtype=np.int64))
        return [ResponseResult(*table[at].tolist()) if at >= 0 else None for at in numbers]

    return results_of
