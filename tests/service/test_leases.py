"""Tasks that are held, left, or taken back."""

import time

from tests.support.corpus import current_fit, prompts
from tests.support.service import eventually

BRIEF = 0.3


def test_someone_who_returns_after_their_lease_ran_out_gets_their_task_back(service):
    project = service.project(prompts(1, 2), selection="all", lease_seconds=BRIEF)
    away, passing = service.labeller(project), service.labeller(project)
    task = away.task()
    eventually(lambda: project.progress().leased == 0)
    passing.work(hold=0)  # a lease is only ended by somebody else's request
    assert away.settled()["assignments"] == [task]


def test_a_labeller_who_stays_in_touch_keeps_their_task(service):
    project = service.project(prompts(1, 2), selection="all", lease_seconds=BRIEF)
    reader, other = service.labeller(project), service.labeller(project)
    reader.task()
    project.change(lease_seconds=600)  # so that a slow machine cannot outlast the renewal
    reader.work()
    time.sleep(BRIEF)
    assert other.work()["state"] == "waiting"
    assert project.progress().leased == 1


def test_an_answer_that_is_taken_back_leaves_the_fit(sqlite_service):
    project = sqlite_service.project(prompts(1, 2))
    labeller = sqlite_service.labeller(project)
    labeller.answer(task := labeller.task(), choice="a")
    assert current_fit(project).judgements == 1
    assert labeller.put(task, "skip").json()["answered"] == 0
    assert current_fit(project).judgements == project.progress().answers == 0
