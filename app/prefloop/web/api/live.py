"""Playing by keyboard. Each side's request waits a little for the other's."""

import asyncio
import time

from fastapi.concurrency import run_in_threadpool

from prefloop.schemas.live import Moves, Players, Scene, Showing
from prefloop.service.labelling import live
from prefloop.web.context import Db, Opened, Who
from prefloop.web.guard import STAFF, api_router

labellers = api_router("Labelling", "labeller", megabytes=1)
trainers = api_router("Training", *STAFF, megabytes=64)

WAIT_SECONDS = 2
BRISK, IDLE = 0.008, 0.2


@labellers.put("/assignments/{assignment_id}/moves")
async def play(database: Db, caller: Who, assignment_id: str, moves: Moves) -> Scene:
    """The scene after these moves. It has no frame if no trainer is running."""
    turn = await run_in_threadpool(live.move, database, caller, assignment_id, moves)
    until = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < until:
        await asyncio.sleep(BRISK)
        if scene := await run_in_threadpool(live.scene, database, assignment_id, turn):
            return scene
    return Scene()


@trainers.put("/projects/{slug}/scenes")
async def show_scenes(database: Db, project: Opened, showing: Showing) -> Players:
    """Give players their scenes, and get those who wait for the next."""
    if showing.scenes:
        await run_in_threadpool(live.show, database, project.id, showing)
    until = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < until:
        if players := await run_in_threadpool(live.waiting, database, project.id):
            return Players(items=players)
        await asyncio.sleep(IDLE if players is None else BRISK)
    return Players(items=[])
