"""Short ways to work the pages."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
LEVEL_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]

expect.set_options(timeout=30_000)


def shown_task(page):
    """Its id, once it has been painted."""
    task = page.locator(".task").get_attribute("data-id")
    page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    return task


def answer_by_key(page, *keys):
    task = shown_task(page)
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(f".task[data-id='{task}']")).to_have_count(0)
    return task


def violations(page):
    options = {"runOnly": LEVEL_AA, "resultTypes": ["violations"]}
    found = Axe().run(page, options=options).response["violations"]
    return [(one["id"], [node["html"][:150] for node in one["nodes"][:3]]) for one in found]
