from itertools import pairwise

import pytest
import sqlalchemy as sa

from prefloop.learning.errors import FitError
from prefloop.service.fits import refit
from prefloop.service.jobs.running import run_job
from prefloop.service.jobs.tables import jobs, workers
from prefloop.service.worker.kinds import KINDS
from prefloop.service.worker.schedule import unfinished_jobs
from tests.support.corpus import current_fit, prompts, vote
from tests.support.service import Service, eventually


def test_two_workers_fit_a_project_once_at_a_time_and_its_backlog_starves_no_other(
    database_url, tmp_path
):
    with Service(tmp_path / "home", database_url=database_url) as service:
        service.spawn("worker")
        large, small = service.project([*prompts(300), vote()]), service.project(prompts(1))
        eventually(lambda: len(service.admin.get("/status").json()["workers"]) == 2)
        backlog = [service.admin.post(f"{large.path}/fits").json()["id"] for _ in range(12)]
        small.fit()
        assert service.admin.get(f"/jobs/{backlog[-1]}").json()["state"] != "done"
        eventually(lambda: {job.state for job in service.client.jobs()} == {"done"}, 90)
        spans = sa.select(jobs.c.started_at, jobs.c.finished_at).where(jobs.c.key.in_(backlog))
        with service.database().read() as connection:
            ran = sorted(connection.execute(spans))
    assert all(first.finished_at <= second.started_at for first, second in pairwise(ran))


def test_a_refit_that_fails_by_itself_is_shown_and_the_last_good_fit_serves(tmp_path, monkeypatch):
    def diverge(*_, **__):
        raise FitError("the solver did not converge")

    with Service(tmp_path / "home", "--no-jobs") as service:
        worker, database = service.spawn("worker"), service.database()
        project = service.project([*prompts(), vote()])
        good, labeller = current_fit(project), service.labeller(project)
        task = labeller.task()
        service.kill(worker)
        labeller.answer(task, choice="a")
        monkeypatch.setattr(refit, "fit_rewards", diverge)
        [job] = eventually(lambda: [one for one in unfinished_jobs(database) if one.kind == "fit"])
        run_job(database, KINDS, job.key)
        assert project.progress().fit_error == "the solver did not converge"
        for page in (project.path, "/operations"):
            assert "did not converge" in service.admin.get(service.url + page).text
        assert project.latest_fit().id == good.id

        waiting = service.admin.post(f"{project.path}/fits").json()["id"]
        with database.write() as connection:
            connection.execute(workers.delete())
            connection.execute(jobs.update().values(created_at=0))
        assert "no worker is running" in service.admin.get(f"/jobs/{waiting}").json()["outcome"]
        assert labeller.settled()["state"] == "open"


def test_an_embedding_joins_the_fit_when_it_is_ready(sqlite_service):
    project = sqlite_service.project([*prompts(), vote()], embedding="Xenova/all-MiniLM-L6-v2")

    def is_embedded():
        for job in sqlite_service.client.jobs(project=project.slug, state="failed"):
            assert "cannot be loaded" in job.error
            pytest.skip(job.error)
        return current_fit(project).settings.embedding

    eventually(is_embedded, 180)
    assert len({one.reward for one in project.score("Why?", ["Because.", "Blue whale."])}) == 2


def test_the_overview_says_why_fits_go_without_the_embedding(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with Service(tmp_path / "home") as service:
        project = service.project([*prompts(), vote()], embedding="absent/model")
        overview = f"{service.url}{project.path}"
        eventually(lambda: "Fits go without the embedding" in service.admin.get(overview).text)
        assert current_fit(project).settings.embedding is None
