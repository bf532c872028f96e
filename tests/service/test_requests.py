"""Tasks that a trainer asks for."""

import pytest

from prefloop import PrefloopError
from prefloop.schemas.runs import RunReport
from tests.support.corpus import current_fit, prompts, qualities, rightly


def pair(a, b, prompt_id="q0"):
    return {"prompt_id": prompt_id, "responses": [f"r{a}", f"r{b}"]}


def standing(project, tasks):
    return [(one.answers, one.pending) for one in project.request_tasks(tasks)]


def test_only_requested_tasks_are_asked_in_their_order_and_once(service):
    project = service.project(prompts(), selection="requested")
    labeller, tasks = service.labeller(project), [pair(2, 3), pair(0, 1), pair(1, 3)]
    current_fit(project)
    assert labeller.work()["state"] == "waiting"
    assert standing(project, tasks[:2]) == [(0, True)] * 2
    assert standing(project, tasks) == [(0, True)] * 3

    labeller.answer(first := labeller.task(), **rightly(first))
    labeller.put(second := labeller.task(), "skip")
    third = labeller.task()
    assert [sorted(qualities(one)) for one in (first, second, third)] == [[2, 3], [0, 1], [1, 3]]
    current_fit(project)
    assert standing(project, tasks) == [(1, False), (0, False), (0, True)]
    assert service.labeller(project).work()["state"] == "waiting"


def test_requested_tasks_go_before_planned_ones_and_outlast_a_new_plan(service):
    project = service.project(prompts(20))
    first, second = service.labeller(project), service.labeller(project)
    first.label(rightly, most=1)
    tasks = [pair(0, 3, f"q{n}") | {"answers": 2} for n in range(10, 15)]
    project.request_tasks(tasks)
    project.change(selection="random")
    for labeller in (service.labeller(project), second):
        labeller.label(rightly, most=5)
    assert [pending for _, pending in standing(project, tasks)] == [False] * 5


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (pair(0, 1, "other"), "no prompt 'other'"),
        (pair(0, 9), "no response 'r9'"),
        (pair(1, 1), "against itself"),
        (pair(0, 1) | {"responses": ["r0"]}, "shows 2, not 1"),
        (pair(0, 1) | {"kind": "ranking"}, "no question of the kind"),
    ],
)
def test_a_bad_request_is_named_and_queues_nothing(sqlite_service, task, cause):
    project = sqlite_service.project(prompts(), selection="requested")
    with pytest.raises(PrefloopError, match=rf"tasks\[1\].*{cause}"):
        project.request_tasks([pair(0, 1), task])
    assert project.progress().queued == 0


def test_labellers_are_done_when_no_run_asks_for_more(service):
    project = service.project(prompts(), selection="requested")
    labeller = service.labeller(project)
    for run, asks, state in (("a", True, "waiting"), ("b", False, "waiting"), ("a", False, "done")):
        project.report_run(run, RunReport(kind="test", asks=asks))
        assert labeller.work()["state"] == state


def test_a_trainer_never_waits_for_what_cannot_come_or_counts_what_is_excluded(sqlite_service):
    project = sqlite_service.project(prompts(), selection="requested")
    labeller, tasks = sqlite_service.labeller(project), [pair(0, 1), pair(2, 3)]
    project.request_tasks(tasks)
    labeller.label(rightly, most=1)
    project.change(questions=[{"kind": "rating"}])
    assert standing(project, tasks) == [(1, False), (0, False)]
    project.set_labeller(labeller.id, "excluded")
    assert standing(project, tasks) == [(0, False)] * 2
