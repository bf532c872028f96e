from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from prefloop.schemas.accounts import (
    Invitation,
    LabellerChange,
    LabellerView,
    NewLabeller,
    StudyChange,
    StudyView,
)
from prefloop.schemas.common import Page
from prefloop.schemas.quality import FlagDecision, GoldView, NewGold, Ruling, SkipView
from prefloop.service.errors import NotFoundError
from prefloop.service.quality import figures, flags, gold, labellers, rulings, study
from prefloop.web.context import BaseUrl, Db, Number, Opened, Paged, Who
from prefloop.web.downloads import DOWNLOAD, download
from prefloop.web.guard import STAFF, api_router

router = api_router("Crowd", *STAFF)


@router.post("/projects/{slug}/labellers", status_code=201)
def invite_labeller(
    database: Db, caller: Who, project: Opened, new: NewLabeller, base: BaseUrl
) -> Invitation:
    """A name that the project knows is the same person, who gets one more link."""
    return labellers.invite(database, caller, project, new).invitation(base)


@router.get("/projects/{slug}/labellers")
def list_labellers(
    database: Db, project: Opened, window: Paged, name: str | None = None
) -> Page[LabellerView]:
    return figures.listing(database, project, window, *figures.named(name))


@router.patch("/projects/{slug}/labellers/{labeller_id}")
def change_labeller(
    database: Db, caller: Who, project: Opened, labeller_id: Number, wanted: LabellerChange
) -> LabellerView:
    """A paused labeller gets no tasks. An excluded one's answers also leave fits and exports."""
    labellers.change(database, caller, project, labeller_id, wanted)
    return figures.of_labeller(database, project, labeller_id)


@router.delete("/projects/{slug}/labellers/{labeller_id}", status_code=204)
def erase_labeller(database: Db, caller: Who, project: Opened, labeller_id: Number) -> None:
    """Remove their name, answers, comments and writing, for good."""
    labellers.erase(database, caller, project, labeller_id)


@router.get("/projects/{slug}/work-sheet", response_class=StreamingResponse, responses=DOWNLOAD)
def get_work_sheet(database: Db, caller: Who, project: Opened) -> StreamingResponse:
    """Work done by each labeller, as CSV, for payment."""
    sheet = figures.work_sheet(database, caller, project)
    return download(sheet, f"{project.slug}-work.csv", "text/csv")


@router.put("/projects/{slug}/study")
def set_study(
    database: Db, caller: Who, project: Opened, wanted: StudyChange, base: BaseUrl
) -> StudyView:
    """Make the project's open link, change its places, or close it to newcomers."""
    study.set_study(database, caller, project, wanted)
    return get_study(database, project, base)


@router.get("/projects/{slug}/study")
def get_study(database: Db, project: Opened, base: BaseUrl) -> StudyView:
    found = study.get_study(database, project, base)
    if found is None:
        raise NotFoundError("this project has no study")
    return found


@router.post("/projects/{slug}/gold", status_code=201)
def add_gold(database: Db, project: Opened, new: NewGold) -> GoldView:
    return gold.add_gold(database, project, new)


@router.get("/projects/{slug}/gold")
def list_gold(database: Db, project: Opened) -> Page[GoldView]:
    return gold.list_gold(database, project)


@router.delete("/projects/{slug}/gold/{gold_id}", status_code=204)
def remove_gold(database: Db, project: Opened, gold_id: str) -> None:
    gold.remove_gold(database, project, gold_id)


@router.get("/projects/{slug}/skips")
def list_skips(
    database: Db,
    project: Opened,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    cursor: str | None = None,
    flagged: bool | None = None,
) -> Page[SkipView]:
    return flags.list_skips(database, project, limit, cursor, flagged=flagged)


@router.put("/projects/{slug}/skips/{skip_id}/decision", status_code=204)
def decide_flag(database: Db, project: Opened, skip_id: str, decision: FlagDecision) -> None:
    flags.decide(database, project, skip_id, decision)


@router.post("/projects/{slug}/rulings", status_code=204)
def settle_pair(database: Db, caller: Who, project: Opened, ruling: Ruling) -> None:
    rulings.settle(database, caller, project, ruling)
