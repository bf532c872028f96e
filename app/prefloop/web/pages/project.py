"""A researcher's pages for running a project."""

from typing import get_args
from urllib.parse import urlsplit

from fastapi import Request, Response

from prefloop.feedback.kind import Question
from prefloop.feedback.registry import QUESTIONS
from prefloop.formats.options import ExportFormat
from prefloop.service.corpus.browsing import texts_of
from prefloop.service.fits.accuracy import learning
from prefloop.service.fits.embeddings import failed_embedding
from prefloop.service.fits.queries import history
from prefloop.service.fits.results import latest_insights
from prefloop.service.jobs import queue
from prefloop.service.projects import manage
from prefloop.service.projects.progress import progress
from prefloop.service.quality import figures, flags, gold, study
from prefloop.service.store.paging import Window
from prefloop.settings import LOOPBACK
from prefloop.web.context import BaseUrl, Cursor, Db, Opened, Who, window_at
from prefloop.web.guard import STAFF, page_router
from prefloop.web.plots import learning as plots
from prefloop.web.templates import render

router = page_router(*STAFF)

ROWS = 50


@router.get("/")
def projects(
    request: Request, database: Db, caller: Who, cursor: Cursor = None, archived: bool = False
) -> Response:
    found = manage.listing(database, caller, window_at(cursor, ROWS), archived)
    return render(request, "projects.html", page=found, archived=archived)


@router.get("/projects/{slug}")
def overview(request: Request, database: Db, caller: Who, project: Opened) -> Response:
    done, learned = progress(database, project), learning(database, project)
    insights, qualifying = latest_insights(database, project.id), project.settings.qualifying_tasks
    return render(
        request,
        "project/overview.html",
        progress=done,
        learning=learned,
        gold_lacking=qualifying and qualifying - len(gold.list_gold(database, project).items),
        insights=insights,
        failed_embedding=failed_embedding(database, caller, project),
        curve=plots.learning_curve(learned, done.answers) if done.judgements else None,
        calibration=plots.calibration(learned.calibration) if learned.calibration else None,
        likes=plots.likes(insights.likes)
        if done.judgements and insights and insights.likes
        else None,
    )


@router.get("/projects/{slug}/labellers")
def labellers(
    request: Request, database: Db, project: Opened, base: BaseUrl, cursor: Cursor = None
) -> Response:
    return render(
        request,
        "project/labellers.html",
        page=figures.listing(database, project, window_at(cursor, ROWS)),
        study=study.get_study(database, project, base),
        is_local=urlsplit(base).hostname in LOOPBACK,
    )


@router.get("/projects/{slug}/quality")
def quality(
    request: Request,
    database: Db,
    project: Opened,
    cursor: str | None = None,
    gold_cursor: Cursor = None,
) -> Response:
    gold_tasks, start = gold.list_gold(database, project).items, int(gold_cursor or 0)
    insights = latest_insights(database, project.id)
    disputed = insights.disputed[:20] if insights else []
    shown = [(one.prompt_id, response) for one in disputed for response in (one.a, one.b)]
    return render(
        request,
        "project/quality.html",
        insights=insights,
        disputed=disputed,
        texts=texts_of(database, project, shown),
        flags=flags.list_skips(database, project, ROWS, None, flagged=True).items,
        skips=flags.list_skips(database, project, ROWS, cursor, flagged=False),
        gold=gold_tasks[start : start + ROWS],
        more_gold=start + ROWS if start + ROWS < len(gold_tasks) else None,
    )


@router.get("/projects/{slug}/data")
def data(request: Request, database: Db, caller: Who, project: Opened) -> Response:
    return render(
        request,
        "project/data.html",
        formats=get_args(ExportFormat),
        jobs=queue.listing(database, caller, Window(10), project=project.slug).items,
        fits=history(database, project, Window(ROWS)).items,
    )


@router.get("/projects/{slug}/settings")
def settings(request: Request, project: Opened) -> Response:
    asked: dict[str, Question] = {
        question.kind: question for question in project.settings.questions
    }
    questions = [
        (kind in asked, (asked.get(kind) or question.model_validate({})).model_dump())
        for kind, question in QUESTIONS.items()
    ]
    return render(request, "project/settings.html", questions=questions)
