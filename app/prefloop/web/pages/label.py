"""The labelling page, and the tasks that it fetches ahead."""

from zlib import crc32

from fastapi import Request, Response

from prefloop.feedback.registry import QUESTIONS
from prefloop.service.errors import NotFoundError
from prefloop.service.labelling import work
from prefloop.web.context import Db, Who
from prefloop.web.guard import page_router
from prefloop.web.templates import render

router = page_router("labeller")


@router.get("/label/{seat}/tasks/{assignment_id}")
def task(request: Request, database: Db, caller: Who, assignment_id: str) -> Response:
    assignment = work.show(database, caller, assignment_id)
    is_live = QUESTIONS[assignment.kind].model_validate(assignment.question).is_live
    types = [medium.type for one in assignment.candidates for medium in one.media]
    videos = sum(type.startswith("video/") for type in types)
    return render(
        request,
        f"kinds/{'live' if is_live else assignment.kind}.html",
        task=assignment,
        videos=videos,
        noun="Clip" if videos else "Response",
    )


@router.get("/label/{seat}")
def labelling_page(request: Request, database: Db, caller: Who, seat: str) -> Response:
    if seat != str(caller.id):
        raise NotFoundError("this is another labeller's page")
    desk = work.desk(database, caller)
    # The page opens the instructions whenever this changes.
    return render(request, "label.html", desk=desk, version=crc32(desk.instructions.encode()))
