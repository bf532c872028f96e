"""An admin's pages."""

from fastapi import Request, Response

from prefloop.service.accounts import audit, tokens, users
from prefloop.service.jobs import queue
from prefloop.service.ops.status import status
from prefloop.service.store.paging import Window
from prefloop.web.context import Cursor, Db, Who, window_at
from prefloop.web.guard import page_router
from prefloop.web.plots.traffic import traffic_plots
from prefloop.web.templates import render

router = page_router("admin")

ROWS = 50


@router.get("/operations")
def operations(request: Request, database: Db, caller: Who) -> Response:
    now = status(database)
    failed = queue.listing(database, caller, Window(ROWS), state="failed").items
    return render(
        request, "admin/operations.html", now=now, failed=failed, plots=traffic_plots(now.traffic)
    )


@router.get("/access")
def access(
    request: Request, database: Db, caller: Who, cursor: Cursor = None, user: Cursor = None
) -> Response:
    return render(
        request,
        "admin/access.html",
        users=users.listing(database, window_at(user, ROWS)),
        tokens=tokens.listing(database, caller, window_at(cursor, ROWS)),
    )


@router.get("/audit")
def audit_log(request: Request, database: Db, cursor: Cursor = None) -> Response:
    return render(
        request, "admin/audit.html", page=audit.entries(database, window_at(cursor, ROWS))
    )
