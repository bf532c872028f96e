"""Access that has ended, and things of one project that are asked for through another."""

import pytest

from prefloop.schemas.runs import RunReport
from tests.support.corpus import prompts
from tests.support.service import eventually


def test_a_link_that_expires_in_mid_work_takes_no_more_answers(sqlite_service):
    project = sqlite_service.project(prompts(1))
    task = sqlite_service.labeller(project, "ada").task()
    brief = sqlite_service.labeller(project, "ada", expires_in=0.5)
    brief.put(task, "answer", choice="a")
    eventually(lambda: brief.session.get("/me").status_code == 401)
    assert brief.put(task, "answer", choice="b").status_code == 401


def test_a_labeller_who_is_revoked_in_mid_work_can_read_their_task_no_more(sqlite_service):
    labeller = sqlite_service.labeller(sqlite_service.project(prompts(1)))
    address = f"/assignments/{labeller.task()['id']}"
    assert labeller.session.get(address).status_code == 200
    sqlite_service.client.revoke(labeller.invitation.token_id)
    assert labeller.session.get(address).status_code == 401


def test_a_researcher_who_is_moved_to_another_project_loses_the_first(sqlite_service):
    first, second = sqlite_service.project(), sqlite_service.project()
    ada = sqlite_service.client.invite_user(f"ada-{first.slug}", projects=[first.slug])
    session = sqlite_service.session(ada.token)
    assert [session.get(one.path).status_code for one in (first, second)] == [200, 404]
    sqlite_service.admin.patch(f"/users/{ada.id}", json={"projects": [second.slug]})
    assert [session.get(one.path).status_code for one in (first, second)] == [404, 200]


def test_runs_flags_and_gold_are_not_reached_through_another_project(sqlite_service):
    project, other = sqlite_service.project(prompts(1)), sqlite_service.project()
    labeller = sqlite_service.labeller(project)
    labeller.put(flagged := labeller.task(), "skip", flag=True)
    project.report_run("private", RunReport(kind="test"))
    gold = project.add_gold("q0", ["r1", "r0"], choice="a")
    for method, path, body in [
        ("GET", "runs/private", None),
        ("GET", "runs/private/judgements", None),
        ("PUT", "runs/private/judgements", {"ids": []}),
        ("DELETE", "runs/private", None),
        ("DELETE", f"gold/{gold.id}", None),
        ("PUT", f"skips/{flagged['id']}/decision", {"action": "withdraw"}),
    ]:
        through_other, through_own = (
            sqlite_service.admin.request(method, f"{one.path}/{path}", json=body)
            for one in (other, project)
        )
        assert (through_other.status_code, through_own.is_success) == (404, True), path


@pytest.mark.parametrize("path", ["/sign-in", "/sign-out"])
def test_another_site_cannot_sign_a_browser_in_or_out(sqlite_service, path):
    for site, status in (("cross-site", 403), ("same-site", 403), ("same-origin", 303)):
        reply = sqlite_service.session().post(
            sqlite_service.url + path,
            data={"token": sqlite_service.token},
            headers={"Sec-Fetch-Site": site},
        )
        assert (reply.status_code, "set-cookie" in reply.headers) == (status, status == 303)
