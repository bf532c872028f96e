"""The ways in, and the files that every page needs."""

import re
import secrets
from typing import Annotated

from fastapi import Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from prefloop.service.accounts import provider, sessions
from prefloop.service.accounts.access import Caller, authenticate
from prefloop.service.errors import ForbiddenError, ServiceError, UnauthenticatedError
from prefloop.service.quality.study import find_study, take_seat
from prefloop.web import cookies
from prefloop.web.context import BaseUrl, Db, site_of
from prefloop.web.guard import ANYONE, page_router, throttle_stranger
from prefloop.web.templates import FRONTEND, render

router = page_router(*ANYONE)
OWN_PAGE = r"^/(operations|access|audit|endpoints|projects/[\w./-]+)?$"
_static = StaticFiles(directory=FRONTEND / "static")

CALLBACK = "/sign-in/callback"
_PENDING = "prefloop_sign_in"
"""The cookie that holds a sign-in's secret and goal while the browser is at the provider."""


@router.get("/static/{name:path}")
async def static(request: Request, name: str) -> Response:
    return await _static.get_response(name, request.scope)


@router.get("/join/{token}")
def join(
    request: Request,
    token: str,
    to: Annotated[str, Query(pattern=OWN_PAGE)] = "/",
) -> Response:
    throttle_stranger(request)
    site = site_of(request)
    try:
        caller = authenticate(site.database, site.settings, token)
    except UnauthenticatedError:
        detail = "This link is incomplete, or has expired or been revoked. Ask for a new one."
        return render(request, "problem.html", 401, title="This link does not work", detail=detail)
    return cookies.signed_in(request, caller, token, to)


@router.post("/sign-in")
def sign_in(
    request: Request, token: Annotated[str, Form()], to: Annotated[str, Form()] = "/"
) -> Response:
    cookies.refuse_foreign(request)
    throttle_stranger(request)
    site, token = site_of(request), token.strip()
    caller = authenticate(site.database, site.settings, token)
    return cookies.signed_in(request, caller, token, _own_page(to))


@router.get("/sign-in/provider")
async def leave_for_provider(request: Request, base: BaseUrl, to: str = "/") -> Response:
    throttle_stranger(request)
    secret = secrets.token_urlsafe(32) + _own_page(to)
    try:
        url = await provider.authorization_url(site_of(request).settings, base + CALLBACK, secret)
    except ServiceError as error:
        return _try_again(request, error)
    response = RedirectResponse(url, 303)
    cookies.set_cookie(request, response, _PENDING, secret, seconds=15 * 60)
    return response


@router.get(CALLBACK)
async def return_from_provider(request: Request, database: Db, base: BaseUrl) -> Response:
    throttle_stranger(request)
    settings, secret = site_of(request).settings, request.cookies.get(_PENDING)
    try:
        identity = await provider.identify(settings, base + CALLBACK, secret, request.query_params)
        caller, token = await run_in_threadpool(sessions.open_session, database, identity)
    except ServiceError as error:
        return _try_again(request, error)
    response = cookies.signed_in(
        request, caller, token, _own_page("/" + (secret or "").partition("/")[2])
    )
    cookies.set_cookie(request, response, _PENDING, "", seconds=0)
    return response


def _own_page(wanted: str) -> str:
    return wanted if re.fullmatch(OWN_PAGE, wanted, re.ASCII) else "/"


def _try_again(request: Request, error: ServiceError) -> Response:
    return render(request, "sign-in.html", error.status, failed=True, detail=str(error))


@router.post("/sign-out")
def sign_out(request: Request, database: Db) -> Response:
    cookies.refuse_foreign(request)
    if token := request.cookies.get(cookies.PREFIX + cookies.STAFF):
        throttle_stranger(request)
        sessions.close_session(database, token)
    response = RedirectResponse(request.scope["root_path"] + "/", 303)
    cookies.set_cookie(request, response, cookies.PREFIX + cookies.STAFF, "", seconds=0)
    return response


@router.get("/study/{link}")
def enter_study(
    request: Request,
    database: Db,
    link: str,
    participant: Annotated[
        str, Query(alias="PROLIFIC_PID", max_length=300, pattern=r"^[^\x00-\x1f]*$")
    ] = "",
    session: Annotated[str, Query(alias="SESSION_ID", max_length=300)] = "",
) -> Response:
    throttle_stranger(request)
    study = find_study(database, link)
    # A placeholder that nothing filled in would put everyone in one seat.
    participant, session = (
        "" if "{{" in given else given.strip() for given in (participant, session)
    )
    if not participant:
        return render(request, "study.html")
    try:
        seat = take_seat(database, study, participant, session, cookies.held_tokens(request))
    except ForbiddenError as error:
        return render(request, "problem.html", 403, title="You cannot join now", detail=str(error))
    return cookies.signed_in(request, Caller("labeller", seat.name, seat.holder_id), seat.token)
