"""A page costs the same queries however much it lists, and draws only some of it."""

import re

import sqlalchemy as sa
from fastapi.testclient import TestClient

from prefloop.settings import Settings
from prefloop.web.app import create_app
from tests.support.corpus import current_fit, prompts, vote

TABS = "leaderboard prompts judgements labellers quality data settings generate training"
MANY = 70


def filled(service, size):
    texts = [{"id": f"r{number}", "text": f"Reply {number}"} for number in range(size)]
    wide = {"id": "wide", "prompt": "Say something.", "responses": texts}
    disputes = [
        vote(winner=winner, prompt_id=f"q{number}", labeller=f"simulated-{number}{winner}")
        for number in range(size)
        for winner in "ab"
    ]
    project = service.project([*prompts(size), wide, *disputes])
    for number in range(size):
        service.client.invite_user(f"{project.slug}-{number}", projects=[project.slug])
        service.admin.put(f"{project.path}/runs/r{number}", json={"kind": "lm dpo"})
        project.add_gold(f"q{number}", ["r2", "r3"], choice="a")
    current_fit(project)
    pages = [f"{project.path}/{tab}" for tab in (*TABS.split(), "prompt?prompt_id=wide")]
    return ["/", "/operations", "/access", "/audit", project.path, *pages]


def test_no_page_makes_a_query_for_each_row_or_draws_every_row(sqlite_service):
    settings = Settings(home=sqlite_service.home, admin_token=sqlite_service.token)
    app, queries = create_app(settings), []
    sa.event.listen(
        app.state.site.database.engine, "before_cursor_execute", lambda *one: queries.append(one)
    )
    browser = TestClient(app, headers={"Authorization": f"Bearer {sqlite_service.token}"})
    for address in filled(sqlite_service, MANY):
        queries.clear()
        page = browser.get(address).raise_for_status().text
        assert len(queries) < 25, address
        parts = page.split("<table")
        assert max(part.count("<tr") + part.count("<section") for part in parts) < MANY, address


def test_every_gold_task_is_on_some_page(sqlite_service):
    project = sqlite_service.project(prompts(MANY))
    gold = {project.add_gold(f"q{at}", ["r0", "r1"], choice="a").id for at in range(MANY)}
    browser, address, seen = sqlite_service.admin, f"{sqlite_service.url}{project.path}/quality", []
    first = browser.get(address).text
    following = re.search(r'href="(\?gold_cursor=\d+)"', first)[1]
    for page in (first, browser.get(address + following).text):
        seen += re.findall(r"/gold/([\w:,]+)", page)
    assert sorted(seen) == sorted(gold)
