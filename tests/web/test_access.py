"""Every route, for every role."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from prefloop import media_url
from prefloop.schemas.runs import RunReport
from prefloop.settings import Settings
from prefloop.web.app import create_app
from tests.support.corpus import picture, prompts
from tests.support.service import eventually

STAFF = {"admin", "researcher", "outsider"}
SIGNED_IN = STAFF | {"labeller", "metrics"}
EVERYONE = SIGNED_IN | {"stranger"}

# An outsider is a researcher of other projects. ~ stands for /api/v1, and @ for a project.
ALLOWED = [
    (
        EVERYONE,
        """GET /healthz, GET /readyz, GET /openapi.json, GET /docs, GET /static/{name:path},
        GET /join/{token}, GET /study/{link}, POST /sign-in, POST /sign-out,
        GET /sign-in/provider, GET /sign-in/callback""",
    ),
    (SIGNED_IN, "GET ~/me"),
    (
        {"labeller"},
        """POST ~@/assignments, GET ~/assignments/{assignment_id},
        PUT ~/assignments/{assignment_id}/answer, PUT ~/assignments/{assignment_id}/skip,
        GET /label/{seat}, GET /label/{seat}/tasks/{assignment_id},
        GET ~/assignments/{assignment_id}/media/{media}, PUT ~/assignments/{assignment_id}/moves,
        GET /label/{seat}/tasks/{assignment_id}/media/{media}""",
    ),
    (STAFF, "GET /, GET ~/projects, POST ~/projects, GET ~/jobs, GET ~/tokens, GET ~/endpoints"),
    (
        {"admin", "researcher"},
        """GET @, GET @/labellers, GET @/quality, GET @/data, GET @/settings, GET @/leaderboard,
        GET @/prompts, GET @/prompt, GET @/judgements,
        GET ~@, PATCH ~@, DELETE ~@, GET ~@/progress, POST ~@/imports, POST ~@/records,
        GET ~@/prompts, GET ~@/prompt, GET ~@/judgements, GET ~@/export,
        GET ~@/media/{media},
        POST ~@/fits, GET ~@/fits, GET ~@/fits/latest, GET ~@/fits/{fit_id},
        PATCH ~@/fits/{fit_id}, GET ~@/rewards, GET ~@/policy, GET ~@/leaderboard,
        GET ~@/insights, GET ~@/learning, POST ~@/score,
        POST ~@/labellers, GET ~@/labellers, PATCH ~@/labellers/{labeller_id},
        DELETE ~@/labellers/{labeller_id}, GET ~@/work-sheet, PUT ~@/study, GET ~@/study,
        POST ~@/gold, GET ~@/gold, DELETE ~@/gold/{gold_id}, GET ~@/skips,
        PUT ~@/skips/{skip_id}/decision, POST ~@/rulings,
        PUT ~@/tasks, PUT ~@/scenes, GET @/training, GET ~@/runs,
        PUT ~@/runs/{run_id}, GET ~@/runs/{run_id},
        PUT ~@/runs/{run_id}/judgements, GET ~@/runs/{run_id}/judgements, DELETE ~@/runs/{run_id},
        GET @/generate, POST ~@/generate, POST ~@/judge, POST ~@/read-comments,
        GET ~/jobs/{job_id}, POST ~/jobs/{job_id}/cancel, POST ~/jobs/{job_id}/retry,
        DELETE ~/tokens/{token_id}""",
    ),
    ({"admin", "metrics"}, "GET /metrics"),
    (
        {"admin"},
        """GET /operations, GET /access, GET /audit, GET ~/status, GET ~/audit, GET ~/users,
        POST ~/users, PATCH ~/users/{user_id}, DELETE ~/users/{user_id},
        GET /endpoints, POST ~/endpoints, POST ~/endpoints/{name}/check,
        DELETE ~/endpoints/{name}""",
    ),
]
TABLE = {
    route.strip().replace("~", "/api/v1").replace("@", "/projects/{slug}"): roles
    for roles, routes in ALLOWED
    for route in routes.split(",")
}


def test_the_table_names_every_route(tmp_path):
    routes = iter_route_contexts(create_app(Settings(home=tmp_path)).routes)
    served = {f"{method} {one.path}" for one in routes for method in one.methods - {"HEAD"}}
    assert served == TABLE.keys()


def set_the_scene(service):
    """A session for each role, and something real for each name in an address."""
    project = service.project([one | {"media": media_url(picture())} for one in prompts()])
    labeller, spare = service.labeller(project), service.labeller(project)
    skipped = spare.task()
    spare.put(skipped, "skip")
    people = {
        "researcher": service.client.invite_user(f"in-{project.slug}", projects=[project.slug]),
        "outsider": service.client.invite_user(f"out-{project.slug}"),
        "metrics": service.client.invite_user(f"scraper-{project.slug}", "metrics"),
    }
    sessions = {role: service.session(one.token) for role, one in people.items()}
    sessions |= {
        "admin": service.admin,
        "labeller": labeller.session,
        "stranger": service.session(),
    }
    own = {"name": project.slug, "url": f"{service.url}/v1", "models": ["none"]}
    service.admin.post("/endpoints", json=own).raise_for_status()
    project.report_run("first", RunReport(kind="test"))
    names = {
        "run_id": "first",
        "media": project.prompts()[0].media[0],
        "name": project.slug,
        "slug": project.slug,
        "name:path": "prefloop.css",
        "token": spare.invitation.token,
        "link": re.search(r"/study/([^?]+)", project.open_study(1).url)[1],
        "seat": labeller.id,
        "assignment_id": labeller.task()["id"],
        "fit_id": project.pin(project.fit().id).id,
        "labeller_id": service.labeller(project).id,
        "gold_id": project.add_gold("q0", ["r1", "r0"], choice="a").id,
        "skip_id": skipped["id"],
        "job_id": service.client.jobs(project=project.slug)[0].id,
        "token_id": service.labeller(project).invitation.token_id,
        "user_id": service.client.invite_user(f"spare-{project.slug}").id,
    }
    return sessions, names


def test_each_role_reaches_its_routes_and_no_other(service):
    sessions, names = set_the_scene(service)
    wrong = []
    # Deleting comes last, and the project last of all.
    for route in sorted(TABLE, key=lambda r: (r.startswith("DELETE"), r.endswith("{slug}"))):
        method, pattern = route.split()
        url = service.url + re.sub(r"{(.*?)}", lambda name: str(names[name[1]]), pattern)
        for role in sorted(sessions, key=lambda role: (role in TABLE[route], role == "admin")):
            sessions[role].cookies.clear()
            status = sessions[role].request(method, url).status_code
            admitted = status not in (401, 403, 404) or "/sign-in/" in route  # has no provider
            if status >= 500 or admitted != (role in TABLE[route]):
                wrong.append((route, role, status))
            if method == "DELETE" and role in TABLE[route]:
                break
    assert wrong == []


def test_a_researcher_sees_nothing_of_other_projects_in_lists(service):
    theirs, other = service.project(prompts(1)), service.project(prompts(1))
    hidden = service.labeller(other)
    session = service.session(service.client.invite_user(theirs.slug, projects=[theirs.slug]).token)
    listed = "".join(session.get(path).text for path in ("/projects", "/jobs", "/tokens"))
    assert theirs.slug in listed
    assert other.slug not in listed
    assert hidden.name not in listed
    assert session.delete(f"{theirs.path}/labellers/{hidden.id}").status_code == 404
    assert session.get(f"{theirs.path}/rewards?fit={other.fit().id}").status_code == 404


def test_tokens_are_stored_hashed_and_can_expire_or_be_revoked(service):
    project = service.project()
    brief, revoked = service.labeller(project, expires_in=0.3), service.labeller(project)
    assert revoked.session.get("/me").json()["role"] == "labeller"
    with service.database().read() as connection:
        rows = connection.exec_driver_sql("SELECT * FROM tokens").all()
    assert revoked.invitation.token not in str(rows)
    service.client.revoke(revoked.invitation.token_id)
    assert revoked.session.get("/me").status_code == 401
    assert service.session().get(revoked.invitation.url).status_code == 401
    eventually(lambda: brief.session.get("/me").status_code == 401)


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_another_site_cannot_ride_on_the_cookie(sqlite_service, method):
    project, browser = sqlite_service.project(), sqlite_service.session()
    cookie = browser.get(f"{sqlite_service.url}/join/{sqlite_service.token}").headers["set-cookie"]
    assert "HttpOnly" in cookie
    path = project.path + {"GET": "/export", "POST": "/fits"}[method]
    for site in ("cross-site", "same-site"):
        assert browser.request(method, path, headers={"Sec-Fetch-Site": site}).status_code == 401
    assert browser.request(method, path, headers={"X-Prefloop-As": "staff"}).is_success
    asking = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": method}
    assert "access-control-allow-origin" not in browser.options(path, headers=asking).headers


def test_the_audit_log_says_who_exported_and_who_changed_access(service):
    project = service.project()
    ada = service.client.invite_user(f"ada-{project.slug}", projects=[project.slug])
    service.session(ada.token).get(f"{project.path}/export").raise_for_status()
    export, invitation = service.admin.get("/audit?limit=2").json()["items"]
    assert (export["who"], export["action"], export["project"]) == (
        ada.name,
        "export",
        project.slug,
    )
    assert invitation["who"] == "admin"
    assert ada.name in invitation["detail"]
