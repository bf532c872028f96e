"""In Chromium: the time from a key press to the next pair painted, and what the page loads.

python -m bench.page_latency [--peers FOLDER] [--parts PART...]

A peer takes two actions, to choose and to move on. Only the second is timed. Script is counted
uncompressed, inline script included. Requests to other hosts are counted, and cannot get out.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from bench.markdown import begin_table, print_row
from bench.own_service import import_files, name_on, prefloop, wait_for_queue
from bench.peers import label_studio, potato
from bench.stage import Stage, parser_for, staged
from bench.workload import Line, made_up_prompts, write_lines
from tests.support.chromium import find_chromium

PROBE = Path(__file__).with_name("page_probe.js").read_text()
SCRIPT_BYTES = """() => {
  const files = performance.getEntriesByType("resource")
    .filter(({ name }) => /\\.m?js$/.test(new URL(name).pathname));
  const sizes = new Map(files.map((file) => [file.name, file.decodedBodySize]));
  const inline = [...document.querySelectorAll("script:not([src], [type$=json])")];
  return [...sizes.values(), ...inline.map(({ text }) => new Blob([text]).size)]
    .reduce((sum, size) => sum + size, 0);
}"""
# Playwright's own blocking switches the cache off, which would be unfair to a page that reloads.
CHROMIUM_OPTIONS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
]
CALLS_OUT = "heidi-tips"
"""A route of Label Studio's whose server would ask an outside host."""
UNTIMED_PRESSES = 2


@dataclass(frozen=True)
class Desk:
    """A labelling page, and how to work it."""

    name: str
    url: str
    response: str
    """A selector for the text of the first response."""
    key: str
    stored: Callable[[], int]
    choose: Callable[[Page], object] = lambda _: None
    cookies: dict[str, str] = field(default_factory=dict)


def own_desks(stage: Stage, prompts: list[Line]) -> Iterator[Desk]:
    for database in stage.options.databases:
        with prefloop(stage, database) as service:
            project = service.project()
            import_files(project, write_lines(stage.new_folder(), prompts))
            wait_for_queue(project)
            yield Desk(
                name_on(database),
                project.invite("simulated").url,
                response="#stage .candidates",
                key="1",
                stored=lambda project=project: project.progress().answers,
            )


def potato_desks(stage: Stage, prompts: list[Line]) -> Iterator[Desk]:
    with potato.potato(stage, prompts) as peer:
        yield Desk(
            potato.NAME,
            f"http://127.0.0.1:{peer.port}/annotate",
            response=".pairwise-item-box",
            key="ArrowRight",
            stored=peer.stored,
            choose=lambda page: page.keyboard.press("1"),
            cookies=dict(peer.register("simulated").cookies),
        )


def label_studio_desks(stage: Stage, prompts: list[Line]) -> Iterator[Desk]:
    response = ".lsf-object + div > .lsf-richtext__container"
    with label_studio.label_studio(stage, "sqlite") as studio:
        studio.import_tasks(label_studio.task_file(prompts))
        yield Desk(
            studio.name,
            studio.labelling_page,
            response,
            key="Control+Enter",
            stored=studio.stored,
            choose=lambda page: page.click(response),
            cookies=dict(studio.owner.cookies),
        )


DESKS = {"prefloop": own_desks, "potato": potato_desks, "label-studio": label_studio_desks}


@contextmanager
def opened(browser: Browser, desk: Desk, outside: set[str]) -> Iterator[Page]:
    def note(url: str) -> None:
        parts = urlsplit(url)
        if (parts.scheme.startswith("http") and parts.hostname != "127.0.0.1") or CALLS_OUT in url:
            outside.add(url)

    size = {"width": 1280, "height": 800}
    with browser.new_context(viewport=size, service_workers="block") as context:
        origin = f"http://{urlsplit(desk.url).netloc}"
        context.add_cookies(
            [{"name": name, "value": value, "url": origin} for name, value in desk.cookies.items()]
        )
        watched = {"selector": desk.response, "key": desk.key.split("+")[-1]}
        context.add_init_script(f"({PROBE})({json.dumps(watched)})")
        context.on("request", lambda request: note(request.url))
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.setBlockedURLs", {"urls": [f"*{CALLS_OUT}*"]})
        page.goto(desk.url)
        page.wait_for_selector(desk.response)
        yield page


def press(page: Page, desk: Desk, pause: float) -> float:
    page.wait_for_timeout(pause / 2)
    desk.choose(page)
    page.wait_for_timeout(pause / 2)
    with page.expect_console_message(lambda line: line.text.startswith("painted ")) as painted:
        page.keyboard.press(desk.key)
    return float(painted.value.text.split()[1])


def measure(browser: Browser, desk: Desk, presses: int, pause: float) -> None:
    outside: set[str] = set()
    with opened(browser, desk, outside) as page:
        times = [press(page, desk, pause) for _ in range(UNTIMED_PRESSES + presses)]
        page.wait_for_timeout(1000)  # for the last answer to arrive
        script = page.evaluate(SCRIPT_BYTES)
    if (stored := desk.stored()) != len(times):
        raise RuntimeError(f"{desk.name} stored {stored} of {len(times)} answers")
    spread = np.percentile(times[UNTIMED_PRESSES:], [50, 90, 100])
    print_row(desk.name, *spread, script / 1000, len(outside))


def main(stage: Stage) -> None:
    options, prompts = stage.options, made_up_prompts(stage.options.prompts)
    program = find_chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_OPTIONS)
        title = f"{options.presses} key presses in Chromium {browser.version}"
        columns = ("median ms", "90% ms", "longest ms", "kB of script", "outside requests")
        begin_table(title, "service", *columns)
        for part in options.parts:
            if options.peers or part == "prefloop":
                for desk in DESKS[part](stage, prompts):
                    measure(browser, desk, options.presses, options.pause)


if __name__ == "__main__":
    parser = parser_for(__doc__, list(DESKS), ["sqlite"])
    parser.add_argument("--presses", type=int, default=20)
    parser.add_argument("--pause", type=float, default=400, help="ms spent on each pair")
    parser.add_argument("--prompts", type=int, default=200)
    with staged(parser) as stage:
        main(stage)
