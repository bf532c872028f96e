"""The page of a project's training runs."""

import time

from fastapi import Request, Response

from prefloop.service.runs import reports
from prefloop.web.context import Cursor, Db, Opened, window_at
from prefloop.web.guard import STAFF, page_router
from prefloop.web.plots.runs import curves
from prefloop.web.templates import render

router = page_router(*STAFF)

ROWS = 20


@router.get("/projects/{slug}/training")
def training(
    request: Request, database: Db, project: Opened, run: str = "", cursor: Cursor = None
) -> Response:
    found = reports.listing(database, project, window_at(cursor, ROWS))
    shown = reports.find(database, project, run) if run else next(iter(found.items), None)
    charts = [(chart, curves(chart)) for chart in shown.charts] if shown else []
    return render(
        request, "project/training.html", page=found, run=shown, charts=charts, now=time.time()
    )
