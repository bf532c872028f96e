"""A researcher's pages for what a project has learned."""

from typing import Annotated

from fastapi import Depends, Request, Response

from prefloop.feedback.registry import VERDICTS
from prefloop.schemas.projects import Beta
from prefloop.service.corpus import browsing
from prefloop.service.fits.queries import prompt_results
from prefloop.service.fits.results import latest_insights
from prefloop.web.context import Cursor, Db, Opened, window_at
from prefloop.web.guard import STAFF, page_router
from prefloop.web.plots import rewards as plots
from prefloop.web.plots.sources import leaderboard_plot
from prefloop.web.templates import render

router = page_router(*STAFF)

ROWS = 25


@router.get("/projects/{slug}/leaderboard")
def leaderboard(request: Request, database: Db, project: Opened) -> Response:
    insights = latest_insights(database, project.id)
    board = insights.leaderboard if insights and insights.leaderboard.items else None
    drawn = leaderboard_plot(board) if board else None
    return render(request, "project/leaderboard.html", board=board, plot=drawn)


@router.get("/projects/{slug}/prompts")
def prompts(
    request: Request, database: Db, project: Opened, cursor: Cursor = None, search: str = ""
) -> Response:
    found = browsing.summarise_prompts(database, project, window_at(cursor, ROWS), search)
    return render(request, "project/prompts.html", page=found)


@router.get("/projects/{slug}/prompt")
def prompt(
    request: Request,
    database: Db,
    project: Opened,
    prompt_id: str,
    beta: Beta | None = None,
    cursor: Cursor = None,
) -> Response:
    results, beta = prompt_results(database, project, prompt_id), beta or project.settings.beta
    fitted = {row.id: row for row in results.table(beta)} if results else {}
    ids = list(dict.fromkeys([*fitted, *browsing.response_ids(database, project, prompt_id)]))
    start = int(cursor or 0)
    shown = ids[start : start + ROWS]
    record = browsing.get_prompt(database, project, prompt_id, shown)
    responses = sorted(record.responses, key=lambda one: shown.index(one.id))
    return render(
        request,
        "project/prompt.html",
        record=record,
        beta=beta,
        results=results,
        plots=plots.prompt_plots(results, beta) if results else None,
        responses=[(one, fitted.get(one.id)) for one in responses],
        following=start + ROWS if start + ROWS < len(ids) else None,
    )


@router.get("/projects/{slug}/judgements")
def judgements(
    request: Request,
    database: Db,
    project: Opened,
    which: Annotated[browsing.JudgementFilter, Depends()],
    cursor: Cursor = None,
) -> Response:
    found = browsing.list_judgements(database, project, window_at(cursor, 2 * ROWS), which)
    return render(request, "project/judgements.html", page=found, which=which, kinds=list(VERDICTS))
