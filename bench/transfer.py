"""Data in and out of the running service.

python -m bench.transfer [--peers FOLDER] [--data FOLDER] [--parts PART...]

files  the same judgements into and out of Prefloop and Label Studio
sets   import and refit of the sets of real votes under --data

Times are as a client sees them: an import lasts from its upload until it is done. The first fit
also builds the features, and the refit starts from it, on the same votes.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from bench.markdown import begin_table, print_row
from bench.own_service import import_files, name_on, prefloop, wait_for_fit, wait_for_queue
from bench.peers import label_studio
from bench.stage import Stage, parser_for, staged
from bench.workload import made_up_prompts, simulated_votes, write_lines

PARTS = ("files", "sets")
Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def files(stage: Stage) -> None:
    count = stage.options.judgements
    prompts = made_up_prompts(count, responses=2)
    votes = list(simulated_votes(prompts, count))
    title = f"{count:,} judgements, each with a prompt and two responses of its own"
    begin_table(title, "service", "import s", "export s", "MB exported")

    def report(name: str, importing: float, exporting: float, size: int, found: int) -> None:
        if found != count:
            raise RuntimeError(f"{name} exported {found:,} of {count:,} judgements")
        print_row(name, importing, exporting, size / 1e6)

    file, own = write_lines(stage.new_folder(), prompts, votes), {}
    for database in stage.options.databases:
        with prefloop(stage, database) as service:
            wait_for_fit(service.project())  # the worker starts after the web process
            project = service.project()
            importing, _ = timed(partial(import_files, project, file))
            wait_for_queue(project)
            exporting, lines = timed(partial(b"".join, project.export_bytes()))
        found = sum("winner" in json.loads(line) for line in lines.splitlines())
        report(name_on(database), importing, exporting, len(lines), found)
        own[name_on(database)] = importing, exporting
    if not stage.options.peers:
        return

    tasks = label_studio.task_file(prompts, votes)
    with label_studio.label_studio(stage, "sqlite") as studio:
        theirs_in, _ = timed(partial(studio.import_tasks, tasks))
        theirs_out, content = timed(studio.export)
    found = sum(len(task["annotations"]) for task in json.loads(content))
    report(studio.name, theirs_in, theirs_out, len(content), found)
    print()
    for name, (importing, exporting) in own.items():
        leads = theirs_in / importing, theirs_out / exporting
        print("- {}: imports {:.1f} and exports {:.1f} times as fast".format(name, *leads))


def sets(stage: Stage) -> None:
    columns = ("prompts", "votes", "import s", "first fit after s", "refit s")
    begin_table("Through the running service", "project", "service", *columns)
    for name in stage.options.sets:
        paths = sorted((stage.options.data / name).iterdir())
        for database in stage.options.databases:
            with prefloop(stage, database) as service:
                project = service.project()
                wait_for_fit(project)
                importing, report = timed(partial(import_files, project, *paths))
                fitting, _ = timed(partial(wait_for_fit, project))
                wait_for_queue(project)
                refitting, _ = timed(project.fit)
            times = importing, fitting, refitting
            print_row(name, name_on(database), report.prompts, report.added, *times)


if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS, ["sqlite"])
    parser.add_argument("--data", type=Path, help="a folder with one folder for each set")
    parser.add_argument("--sets", nargs="+", default=["llmfao", "ukpconvarg1"])
    parser.add_argument("--judgements", type=int, default=10_000, help="for files")
    with staged(parser) as stage:
        if "files" in stage.options.parts:
            files(stage)
        if "sets" in stage.options.parts and stage.options.data:
            sets(stage)
