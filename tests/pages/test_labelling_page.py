import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from prefloop.service.labelling.tables import assignments
from prefloop.service.projects.tables import projects
from tests.support.browsing import PHONE, answer_by_key, shown_task, violations
from tests.support.corpus import current_fit, prompts
from tests.support.service import Service, eventually


def pair(first, second, prompt="Which?"):
    responses = [{"id": "r0", "text": first}, {"id": "r1", "text": second}]
    return [{"id": "q0", "prompt": prompt, "responses": responses}]


def wait_for_the_next_task(page):
    fetched = "performance.getEntries().filter((one) => one.name.includes('/tasks/')).length"
    eventually(lambda: page.evaluate(fetched) > 1)


def stored(project, count):
    eventually(lambda: project.progress().judgements >= count)
    return project.judgements()[::-1]


@pytest.fixture
def begin(sqlite_service, open_page):
    def begin(records, device=None, **settings):
        project = sqlite_service.project(records, **settings)
        page = open_page(project.invite("simulated").url, **device or {})
        shown_task(page)
        return project, page

    return begin


def test_the_whole_loop_on_real_votes(service, open_page, shared):
    project = service.project()
    report = project.import_files(*(shared / "data" / "mtbench").iterdir())
    assert report.added == 1689
    before = current_fit(project)
    page = open_page(project.invite("simulated").url)
    for key in ("1", "2", "ArrowLeft", "ArrowRight", "t", "b"):
        answer_by_key(page, key)
    eventually(lambda: project.latest_fit().judgements == before.judgements + 6)
    winners = [one.winner for one in project.judgements(labeller="simulated")]
    assert winners[::-1] == ["a", "b", "a", "b", "tie", "both_bad"]
    rewards = project.rewards()
    assert len(rewards) == 480
    assert all(one.low < one.reward < one.high for one in rewards)
    for method in ("rlhf", "dpo"):
        policy = project.policy(rewards[0].prompt_id, method, beta=0.5)
        assert sum(one.probability for one in policy.items) == pytest.approx(1)
        assert policy.kl > 0
    assert project.leaderboard()[0].source == "gpt-4"


def test_a_held_key_or_a_double_click_answers_one_task(begin):
    project, page = begin(prompts(5))
    for _ in range(10):
        page.keyboard.down("1")
        page.wait_for_timeout(30)
    page.keyboard.up("1")
    shown_task(page)
    page.get_by_role("button", name="Response 2").dblclick(delay=60)
    answer_by_key(page, "t")
    assert [one.winner for one in stored(project, 3)] == ["a", "b", "tie"]


def test_undo_reopens_the_last_task_and_replaces_its_answer(begin):
    project, page = begin(prompts())
    first = answer_by_key(page, "1")
    stored(project, 1)
    page.keyboard.press("u")
    expect(page.locator(".task")).to_have_attribute("data-id", first)
    expect(page.get_by_role("button", name="Response 1")).to_have_attribute("aria-pressed", "true")
    answer_by_key(page, "2")
    eventually(lambda: [one.winner for one in project.judgements()] == ["b"])
    expect(page.locator("#count")).to_have_text("1 answered")


def test_an_answer_whose_reply_is_lost_is_sent_again_and_stored_once(begin):
    project, page = begin(prompts())
    page.route("**/answer*", lambda route: (route.fetch(), route.abort()))
    answer_by_key(page, "1")
    expect(page.locator("#status")).to_contain_text("kept on this device")
    page.unroute_all(behavior="wait")
    expect(page.locator("#status")).to_be_empty()
    assert len(project.judgements(history=True)) == 1
    expect(page.locator("#count")).to_have_text("1 answered")


def test_an_answer_to_a_task_that_the_service_lost_says_so_and_work_goes_on(sqlite_service, begin):
    project, page = begin(prompts(8))
    wait_for_the_next_task(page)
    with sqlite_service.database().write() as connection:  # as a restore of an older backup does
        ours = sa.select(projects.c.id).where(projects.c.slug == project.slug)
        connection.execute(assignments.delete().where(assignments.c.project_id.in_(ours)))
    answer_by_key(page, "1")
    expect(page.locator("#status")).to_contain_text("the service has lost its task")
    answer_by_key(page, "2")
    assert [one.winner for one in stored(project, 1)] == ["b"]


def test_answers_outlive_a_dead_server_and_a_closed_tab(tmp_path, open_page):
    with Service(tmp_path / "home") as service:
        project = service.project(prompts())
        page = open_page(project.invite("simulated").url)
        shown_task(page)
        wait_for_the_next_task(page)
        service.kill()
        answer_by_key(page, "1")
        answer_by_key(page, "2")
        expect(page.locator("#status")).to_contain_text("Your 2 answers are kept")
        address, profile = page.url, page.context
        page.close()
        service.start()
        page = profile.new_page()
        page.goto(address)
        expect(page.locator("#count")).to_have_text("2 answered")
        assert [one.winner for one in stored(project, 2)] == ["a", "b"]


def test_the_page_waits_for_leased_tasks_and_goes_on_by_itself(service, open_page):
    project = service.project(prompts(1, 2), selection="all", completion_code="C0DE")
    other = service.labeller(project)
    task = other.task()
    page = open_page(project.invite("simulated").url)
    expect(page.locator("#waiting")).to_be_visible()
    other.put(task, "skip").raise_for_status()
    answer_by_key(page, "1")
    expect(page.locator("#done")).to_contain_text("C0DE")


def test_a_quota_ends_the_page_with_the_code(begin):
    _, page = begin(prompts(), quota=2, completion_code="C0DE")
    for key in "12":
        answer_by_key(page, key)
    expect(page.locator("#code")).to_have_text("C0DE")
    expect(page.locator("#count")).to_have_text("2 of 2 answered")


def test_a_flag_is_sent_by_keyboard_with_its_reason(sqlite_service, begin):
    project, page = begin(prompts())
    page.keyboard.press("s")
    page.keyboard.type("1 is garbled")
    page.get_by_label("Flag it").check()
    page.keyboard.press("Enter")
    [skip] = eventually(lambda: sqlite_service.admin.get(f"{project.path}/skips").json()["items"])
    assert (skip["reason"], skip["flagged"]) == ("1 is garbled", True)
    assert project.judgements() == []


def test_changed_instructions_open_once(begin):
    project, page = begin(prompts(), instructions="Pick the kinder")
    for instructions, opens in (("Pick the kinder", False), ("Pick the longer", True)):
        project.change(instructions=instructions)
        page.reload()
        shown_task(page)
        expect(page.locator("#instructions")).to_be_visible(visible=opens)


def test_markup_in_a_response_shows_as_text_and_fetches_nothing(sqlite_service, begin):
    marked_up = "<script>window.ran = 1</script> <think>hm</think> ![x](http://127.0.0.1:1/x.png)"
    _, page = begin(pair(marked_up, "It costs $5 or $10, and $x^2$ is maths."))
    text = page.locator(".candidates").inner_text()
    assert marked_up in text
    assert "It costs $5 or $10" in text
    assert page.locator("math").count() == 1
    assert page.evaluate("window.ran") is None
    loaded = page.evaluate("performance.getEntriesByType('resource').map((one) => one.toJSON())")
    assert all(one["name"].startswith(sqlite_service.url) for one in loaded)
    assert sum(one["decodedBodySize"] for one in loaded if one["name"].endswith(".js")) < 50_000


def test_raw_text_and_differences_are_a_key_away(begin):
    _, page = begin(pair("The **cat** sat", "The **cat** stood"))
    assert "**" not in page.locator(".candidates").inner_text()
    page.keyboard.press("r")
    assert "**cat**" in page.locator(".candidates").inner_text()
    page.keyboard.press("d")
    assert sorted(page.locator("mark").all_inner_texts()) == ["sat", "stood"]


@pytest.mark.parametrize("device", [None, PHONE], ids=["desktop", "phone"])
def test_arabic_very_long_and_empty_texts_are_usable(begin, device):
    _, page = begin(pair("word " * 30_000 + "x" * 500, " ", prompt="ما هي العاصمة؟"), device)
    expect(page.locator(".prompt .prose p")).to_have_css("direction", "rtl")
    expect(page.get_by_role("button", name="Response 2")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("Empty response")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


KINDS = {
    "strength": (
        {"kind": "comparison", "strength": True, "edit": True},
        ["w"],
        {"strength": "strong"},
    ),
    "comment": (
        {"kind": "comparison", "comment": True},
        [*"c1t", "Escape", "2"],
        {"comment": "1t"},
    ),
    "criteria": (
        {"kind": "good_bad", "criteria": ["kind", "true"]},
        "gb",
        {"criterion": "kind", "good": True},
    ),
    "ranking": ({"kind": "ranking"}, ["2", "Backspace", *"31t42"], {"ranks": [2, 3, 1, 2]}),
    "best": ({"kind": "best", "size": 3}, "3", {"best": 2}),
    "scale": ({"kind": "rating", "points": 10}, "0", {"value": 10}),
    "labels": ({"kind": "rating", "labels": {"no": -1, "yes": 4}}, "2", {"value": 4}),
    "correction": ({"kind": "correction"}, ["!", "Control+Enter"], {"kind": "correction"}),
    "demonstration": (
        {"kind": "demonstration"},
        [*"us1", "Control+Enter"],
        {"kind": "demonstration"},
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_accessible_and_answered_by_keyboard(begin, name):
    question, keys, expected = KINDS[name]
    project, page = begin(prompts(2), questions=[question])
    assert violations(page) == []
    answer_by_key(page, *keys)
    assert stored(project, 1)[0].model_dump().items() >= expected.items()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_rich_text_is_accessible_on_a_phone_and_answered_by_touch(begin, scheme):
    rich = (
        "# Title\n|a|b|\n|-|-|\n|1|2|\n\n```python\n# note\ndef f(): return 'x' + 1" + " + 1" * 30
    )
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": r"\(a^2\)"}]
    project, page = begin(
        pair(rich, "[link](https://example.org)", chat), PHONE | {"color_scheme": scheme}
    )
    assert violations(page) == []
    page.get_by_role("button", name="Tie").tap()
    assert stored(project, 1)[0].winner == "tie"
