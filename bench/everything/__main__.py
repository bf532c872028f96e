"""Times every feature through every interface that offers it, on projects of unlike shapes.

python -m bench.everything [--parts SHAPE...] [--databases DATABASE...] [--scales 1 10]

Each figure is one first try, so caches are as a user finds them. A page is timed in Chromium, and a
command from its start. The last table holds each shape's worst growth across the scales.
"""

import shutil
import threading

from playwright.sync_api import Browser, sync_playwright

from bench.everything.features import every_feature
from bench.everything.session import Figures, Session
from bench.everything.shapes import SHAPES, SMALL
from bench.markdown import begin_table, print_row
from bench.own_service import name_on, prefloop
from bench.page_latency import CHROMIUM_OPTIONS
from bench.stage import DATABASES, Stage, parser_for, staged
from tests.generation.servers import Mock
from tests.support.chromium import find_chromium

NOTICED_SECONDS = 0.05
"""Growth is counted from at least this, since shorter times are mostly noise."""


def measure(stage: Stage, browser: Browser, database: str, shape: str, scale: int) -> Session:
    with prefloop(stage, database) as service, browser.new_context() as context, Mock() as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        context.set_default_timeout(900_000)
        project = service.client.project("measured")
        session = Session(service, context.new_page(), stage.new_folder(), project)
        every_feature(session, SHAPES[shape](scale), mock, stage.new_database(database))
        mock.shutdown()
    shutil.rmtree(session.folder)
    shutil.rmtree(service.home.parent)
    return session


def print_figures(title: str, scales: list[int], figures: list[Figures]) -> None:
    begin_table(title, "Feature", "Through", *(f"Scale {scale}" for scale in scales))
    for key in figures[0]:
        print_row(*key, *(one[key] for one in figures))


def worst_growth(figures: list[Figures], floor: float) -> tuple[float, str]:
    first, last = figures[0], figures[-1]
    return max((last[key] / max(first[key], floor), ", ".join(key)) for key in first)


def main() -> None:
    parser = parser_for(__doc__, list(SHAPES), list(DATABASES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    summary = []
    with staged(parser) as stage, sync_playwright() as playwright:
        chromium = find_chromium()
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS)
        for database in stage.options.databases:
            for shape in stage.options.parts:
                scales = [1] if shape == SMALL else stage.options.scales
                sessions = [measure(stage, browser, database, shape, scale) for scale in scales]
                title = f"{name_on(database)}, {shape}"
                seconds = [session.seconds for session in sessions]
                megabytes = [session.megabytes for session in sessions]
                print_figures(f"{title}: seconds", scales, seconds)
                print_figures(f"{title}: peak MB", scales, megabytes)
                elements = max(session.most_elements for session in sessions)
                growth = (*worst_growth(seconds, NOTICED_SECONDS), *worst_growth(megabytes, 1))
                summary.append((title, *growth, elements))
    begin_table("Worst growth", "Shape", "Time", "Of", "Memory", "Of", "Most elements on a page")
    for row in summary:
        print_row(*row)


if __name__ == "__main__":
    main()
