"""Images, audio and video. Browsers ask for parts of them, to seek."""

import re

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from prefloop.formats.media import type_of
from prefloop.service.media import reading
from prefloop.web.context import Db, Opened, Who
from prefloop.web.downloads import DOWNLOAD
from prefloop.web.guard import STAFF, api_router, page_router

staff = api_router("Data", *STAFF)
labellers = api_router("Labelling", "labeller")
labelling_page = page_router("labeller")


@staff.get("/projects/{slug}/media/{media}", response_class=StreamingResponse, responses=DOWNLOAD)
def get_media(request: Request, database: Db, project: Opened, media: str) -> Response:
    return _send(request, reading.find(database, project.id, media))


@labelling_page.get("/label/{seat}/tasks/{assignment_id}/media/{media}")
@labellers.get(
    "/assignments/{assignment_id}/media/{media}",
    response_class=StreamingResponse,
    responses=DOWNLOAD,
)
def get_task_media(
    request: Request, database: Db, caller: Who, assignment_id: str, media: str
) -> Response:
    return _send(request, reading.of_assignment(database, caller, assignment_id, media))


def _send(request: Request, stored: reading.Stored) -> Response:
    """One range at most. RFC 9110 lets a server answer any other request for ranges in full."""
    headers = {"Accept-Ranges": "bytes", "ETag": f'"{stored.name}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    span, status = range(stored.size), 200
    asked = re.fullmatch(r"bytes=(\d{0,18})-(\d{0,18})", request.headers.get("range", ""))
    if asked and any(asked.groups()):
        first, last = asked.groups()
        start = int(first) if first else max(stored.size - int(last), 0)
        span, status = span[start : int(last) + 1 if first and last else None], 206
        if not span:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{stored.size}"})
        headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{stored.size}"
    headers["Content-Length"] = str(len(span))
    return StreamingResponse(stored.read(span), status, headers, type_of(stored.name))
