import json
import secrets

import pytest
from playwright.sync_api import expect

from tests.support.browsing import PHONE, answer_by_key, violations
from tests.support.corpus import current_fit, prompts, rightly, vote
from tests.support.service import eventually

TABS = [
    "",
    "/leaderboard",
    "/prompts",
    "/judgements",
    "/labellers",
    "/quality",
    "/data",
    "/settings",
    "/generate",
    "/training",
]
MARKUP = "<img src=x>$\\bad$"


def test_a_researcher_goes_from_a_spreadsheet_to_a_trl_file_with_no_terminal(
    sqlite_service, open_page, tmp_path
):
    slug = f"by-hand-{secrets.token_hex(3)}"
    sheet = tmp_path / "pairs.csv"
    sheet.write_text("Question;Old;New\nCapital of Peru?;Quito;Lima\n")
    page = open_page(sqlite_service.client.invite_user(slug).url)
    page.get_by_label("Short name").fill(slug)
    page.get_by_role("button", name="Create project").click()

    page.get_by_label("Prompts, responses or votes").set_input_files(sheet)
    page.get_by_text("Name the columns").click()
    page.get_by_label("Columns").fill("prompt=Question\na=Old\nb=New")
    page.get_by_role("button", name="Check without adding").click()
    expect(page.locator(".report")).to_contain_text("Would add 1 prompt, 2 responses")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".report")).to_contain_text("Added 1 prompt, 2 responses")

    page.get_by_role("navigation", name="Project").get_by_role("link", name="Settings").click()
    page.get_by_label("Instructions").fill("Pick the **true** one.")
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator(".report")).to_contain_text("Saved")

    page.get_by_role("link", name="Labellers").click()
    page.get_by_label("Name", exact=True).fill("simulated")
    page.get_by_role("button", name="Invite").click()
    expect(page.get_by_label("Their link")).to_be_visible()
    desk = open_page(page.get_by_label("Their link").input_value())
    expect(desk.locator("#instructions strong")).to_have_text("true")
    desk.keyboard.press("Escape")
    answer_by_key(desk, "1" if "Lima" in desk.locator(".candidate").first.inner_text() else "2")
    expect(desk.locator("#done")).to_be_visible()

    page.get_by_role("link", name="Data").click()
    page.get_by_label("Format").select_option("trl-preference")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    line = json.loads(download.value.path().read_text())
    assert (line["chosen"].strip(), line["rejected"].strip()) == ("Lima", "Quito")


def test_saving_the_settings_page_unchanged_changes_nothing(sqlite_service, open_page):
    questions = [
        {"kind": "comparison", "criteria": ["a = b", "c"], "strength": True, "until": 9},
        {"kind": "rating", "labels": {"x = y": -1.5, "z": 2}, "comment": True},
    ]
    project = sqlite_service.project(
        questions=questions, instructions="\n Lead", budget=0, criteria_weights={"c": 0.1}
    )
    before = project.settings()
    page = open_page(f"{sqlite_service.url}/join/{sqlite_service.token}")
    page.goto(f"{sqlite_service.url}{project.path}/settings")
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator(".report")).to_contain_text("Saved")
    assert project.settings() == before


@pytest.fixture(scope="module")
def busy_project(sqlite_service):
    records = prompts(4)
    for record in records:
        record["responses"][0] |= {"source": MARKUP}
    votes = [vote(winner=winner, labeller=MARKUP + winner, comment=MARKUP) for winner in "ab"]
    project = sqlite_service.project(records + votes, title=MARKUP)
    labeller = sqlite_service.labeller(project)
    labeller.label(rightly, most=12)
    labeller.put(labeller.task(), "skip", reason=MARKUP, flag=True)
    project.add_gold("q1", ["r3", "r0"], choice="a")
    current_fit(project)
    return project


@pytest.mark.parametrize("device", [{}, PHONE | {"color_scheme": "dark"}], ids=["desk", "phone"])
def test_every_page_is_accessible_and_keeps_text_as_text(
    sqlite_service, open_page, busy_project, device
):
    page = open_page(f"{sqlite_service.url}/join/{sqlite_service.token}", **device)
    of_project = [busy_project.path + tab for tab in (*TABS, "/prompt?prompt_id=q0")]
    for path in ("/", "/operations", "/access", "/audit", "/endpoints", "/docs", *of_project):
        assert page.goto(sqlite_service.url + path).ok, path
        assert page.locator("img[src=x]").count() == 0, path
        assert (
            page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        ), path
        if path == "/docs":  # its many tables come from one template, and axe is slow
            later = page.locator(".card > :nth-child(n + 12)")
            later.evaluate_all("(all) => all.forEach((one) => one.remove())")
        assert violations(page) == [], path


def test_the_pages_of_an_empty_project_open(service):
    project = service.project()
    for _ in ("before its first fit", "after it"):
        assert [service.admin.get(service.url + project.path + t).status_code for t in TABS] == [
            200
        ] * len(TABS)
        current_fit(project)


def test_a_dispute_is_settled_and_a_labeller_excluded_by_a_click(sqlite_service, open_page):
    votes = [vote(winner=winner, labeller=winner) for winner in "ab"]
    project = sqlite_service.project(prompts(1) + votes)
    current_fit(project)
    page = open_page(f"{sqlite_service.url}/join/{sqlite_service.token}")
    page.goto(f"{sqlite_service.url}{project.path}/quality")
    page.get_by_role("button", name="Tie").click()
    eventually(lambda: project.judgements()[0].rule == "ruling")
    page.get_by_role("link", name="Labellers").click()
    page.get_by_role("button", name="Exclude").first.click()
    expect(page.get_by_role("button", name="Let back in")).to_be_visible()
    assert current_fit(project).judgements == 2


def test_signing_in_leads_to_the_page_that_was_asked_for(sqlite_service, open_page):
    address = f"{sqlite_service.url}{sqlite_service.project().path}/training"
    page = open_page(address)
    page.get_by_label("Your token").fill(sqlite_service.token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("Curves appear here")).to_be_visible()


def test_a_page_that_cannot_refresh_says_that_it_is_out_of_date(sqlite_service, open_page):
    page = open_page(f"{sqlite_service.url}/join/{sqlite_service.token}?to=/operations")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.route("**/operations", lambda route: route.fulfill(status=503))
    expect(page.get_by_role("alert")).to_contain_text("out of date")
