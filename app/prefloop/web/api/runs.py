"""What a trainer needs: its own choice of tasks, and a place for its curves."""

from typing import Annotated

from fastapi import Path

from prefloop.schemas.common import Page
from prefloop.schemas.labelling import TaskRequests, TaskStates
from prefloop.schemas.projects import SLUG
from prefloop.schemas.runs import RunJudgements, RunReport, RunView
from prefloop.service.labelling import requests
from prefloop.service.runs import reports
from prefloop.web.context import Db, Opened, Paged
from prefloop.web.guard import STAFF, api_router

router = api_router("Training", *STAFF, megabytes=256)

RunId = Annotated[str, Path(pattern=SLUG, max_length=64)]


@router.put("/projects/{slug}/tasks")
def request_tasks(database: Db, project: Opened, asked: TaskRequests) -> TaskStates:
    """Put these tasks first in the queue. Asking again adds nothing, and says how they stand."""
    return TaskStates(items=requests.request(database, project, asked.tasks))


@router.get("/projects/{slug}/runs")
def list_runs(database: Db, project: Opened, window: Paged) -> Page[RunView]:
    """Newest first."""
    return reports.listing(database, project, window)


@router.put("/projects/{slug}/runs/{run_id}", status_code=204)
def report_run(database: Db, project: Opened, run_id: RunId, report: RunReport) -> None:
    reports.report(database, project, run_id, report)


@router.get("/projects/{slug}/runs/{run_id}")
def get_run(database: Db, project: Opened, run_id: RunId) -> RunView:
    return reports.find(database, project, run_id)


@router.delete("/projects/{slug}/runs/{run_id}", status_code=204)
def remove_run(database: Db, project: Opened, run_id: RunId) -> None:
    reports.remove(database, project, run_id)


@router.put("/projects/{slug}/runs/{run_id}/judgements", status_code=204)
def set_run_judgements(database: Db, project: Opened, run_id: RunId, used: RunJudgements) -> None:
    reports.set_judgements(database, project, run_id, used)


@router.get("/projects/{slug}/runs/{run_id}/judgements")
def get_run_judgements(database: Db, project: Opened, run_id: RunId) -> RunJudgements:
    """The ids of the judgements that the run has trained on."""
    return reports.judgements(database, project, run_id)
