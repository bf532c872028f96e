"""Each feature, through every interface that offers it."""

import gc
import json
from collections.abc import Callable
from itertools import count
from pathlib import Path

from bench.everything.session import Session
from bench.everything.shapes import Shape
from bench.own_service import wait_for_fit, wait_for_queue
from bench.workload import Line, made_up_prompts, write_lines
from prefloop import Client
from prefloop.schemas.runs import Chart, Point, RunReport
from tests.generation.servers import Mock
from tests.support.browsing import answer_by_key, shown_task

ANSWERS = 10
GENERATED = 10
SMALL_IMPORT = 10


def first_import(at: Session, shape: Shape, file: Path) -> None:
    client = at.service.client
    for number in range(shape.other_projects):
        other = client.create_project(f"other-{number}")
        at.service.admin.post(f"{other.path}/records", json=shape.prompts[:5]).raise_for_status()
        other.invite("simulated")
    for number in range(shape.other_projects):
        wait_for_fit(client.project(f"other-{number}"))
    at.time("import everything", command=lambda: at.command("import", at.project.slug, file))
    at.time("first fit and plan", client=lambda: wait_for_queue(at.project))


def reading(at: Session, shape: Shape) -> None:
    client, project, prompt = at.service.client, at.project, shape.prompts[-1]
    texts = [response["text"] for response in prompt["responses"][:1000]]

    def read(feature: str, page: str | None, rest: str | None, **others: Callable) -> None:
        ways = {"page": lambda: at.open(page)} if page is not None else {}
        ways |= {"rest": lambda: at.rest("GET", rest)} if rest else {}
        at.time(feature, **ways, **others)

    at.open(f"/join/{at.service.token}")
    read("projects", "/", "/projects", client=client.projects, command=lambda: at.command("status"))
    read(
        "progress",
        "",
        "progress",
        client=project.progress,
        command=lambda: at.command("status", project.slug),
    )
    read("accuracy", None, "learning", client=project.learning)
    read("leaderboard", "leaderboard", "leaderboard", client=project.leaderboard)
    read("agreement", "quality", "insights", client=project.insights)
    read("fits", "data", "fits", client=project.fits)
    read("settings", "settings", project.path, client=project.settings)
    read("a page of prompts", "prompts", "prompts")
    read("search", *["prompts?search=zzzzz+z"] * 2, client=lambda: project.prompts("zzzzz z"))
    read(
        "one prompt's policy",
        f"prompt?prompt_id={prompt['id']}",
        f"policy?prompt_id={prompt['id']}",
        client=lambda: project.policy(prompt["id"]),
    )
    read("a page of judgements", "judgements", "judgements")
    read(
        "one labeller's judgements",
        *["judgements?labeller=simulated-1"] * 2,
        client=lambda: project.judgements(labeller="simulated-1", prompt_id=prompt["id"]),
    )
    read("a page of labellers", "labellers", "labellers")
    read("a page of rewards", None, "rewards")
    read("work sheet", None, "work-sheet")
    for listed in ("prompts", "judgements", "labellers", "rewards"):
        at.time(f"all {listed}", client=getattr(project, listed))
    scored = {"prompt": prompt["prompt"], "responses": texts}
    at.time(
        "score new text",
        rest=lambda: at.rest("POST", "score", json=scored),
        client=lambda: project.score(**scored),
    )
    read("operations", "/operations", "/status")
    at.time("metrics", rest=lambda: at.service.admin.get(f"{at.service.url}/metrics"))
    read("tokens", "/access", "/tokens", client=client.tokens)
    read("audit", "/audit", "/audit")
    read("jobs", None, "/jobs", client=client.jobs)


def exporting(at: Session) -> None:
    def download() -> None:
        with at.page.expect_download() as begun:
            at.page.get_by_role("button", name="Download").click()
        begun.value.path()

    at.open("data")
    at.time(
        "export",
        page=download,
        rest=lambda: at.rest("GET", "export"),
        client=lambda: at.project.export(at.folder / "out.jsonl"),
        command=lambda: at.command("export", at.project.slug, "-o", "out.jsonl"),
    )
    for format in ("trl-preference", "rewards-csv"):
        at.time(
            f"export {format}",
            client=lambda format=format: at.project.export(at.folder / "out", format=format),
        )


def labelling(at: Session) -> None:
    project, name = at.project, f"{ANSWERS} answers"
    at.open("labellers")
    at.page.get_by_label("Name", exact=True).fill("simulated-a")
    at.time(
        "invite",
        page=lambda: at.submit("Invite"),
        rest=lambda: at.rest("POST", "labellers", json={"name": "simulated-b"}),
        client=lambda: project.invite("simulated-c"),
        command=lambda: at.command("invite", project.slug, "simulated-d"),
    )
    by_rest = at.service.labeller(project)
    by_client = Client(at.service.url, project.invite("simulated-e").token)

    def answer_through_client() -> None:
        work, left = by_client.assignments(project.slug), ANSWERS
        while left:
            left -= bool(work.assignments)
            work = (
                by_client.answer(work.assignments[0].id, choice="a")
                if work.assignments
                else by_client.assignments(project.slug)
            )

    link = project.invite("simulated-f").url
    at.time("first task", page=lambda: (at.page.goto(link), shown_task(at.page)))
    at.time(
        name,
        page=lambda: [answer_by_key(at.page, "1") for _ in range(ANSWERS)],
        rest=lambda: by_rest.label(lambda _: {"choice": "a"}, ANSWERS),
        client=answer_through_client,
    )
    wait_for_fit(project)
    at.time("refit", rest=lambda: at.rest("POST", "fits"), client=project.fit)
    at.time(
        "exclude a labeller",
        rest=lambda: at.rest("PATCH", f"labellers/{by_rest.id}", json={"state": "excluded"}),
        client=lambda: project.set_labeller("simulated-e", "excluded"),
        settle=True,
    )
    at.time("erase a labeller", rest=lambda: at.rest("DELETE", f"labellers/{by_rest.id}"))
    wait_for_fit(project)


def training(at: Session, shape: Shape) -> None:
    """What the trainers ask of the service. bench/lm and bench/agents time their own work."""
    tasks = [
        {"prompt_id": prompt["id"], "responses": ["r0", "r1"]} for prompt in shape.prompts[-50:]
    ]
    at.time(
        "request tasks",
        rest=lambda: at.rest("PUT", "tasks", json={"tasks": tasks}),
        client=lambda: at.project.request_tasks(tasks),
    )
    points = [Point(x=step, y=step % 7) for step in range(1000)]
    report = RunReport(kind="lm dpo", charts=[Chart(title="Loss", x="step", lines={"a": points})])
    at.time("report a run", client=lambda: at.project.report_run("run", report))
    at.time(
        "training runs",
        page=lambda: at.open("training"),
        rest=lambda: at.rest("GET", "runs"),
        client=at.project.runs,
    )


def adding(at: Session) -> None:
    project, batches = at.project, count()

    def fresh() -> list[Line]:
        batch = next(batches)
        return [line | {"id": f"{batch}-{line['id']}"} for line in made_up_prompts(SMALL_IMPORT)]

    files = [at.folder / f"more-{number}.jsonl" for number in range(3)]
    for file in files:
        file.write_text("\n".join(map(json.dumps, fresh())))
    at.open("data")
    at.page.set_input_files("[name=files]", files[0])
    at.time(
        f"import {SMALL_IMPORT} prompts",
        page=lambda: at.submit("Import"),
        rest=lambda: at.rest("POST", "imports", files={"files": files[1].read_bytes()}),
        client=lambda: project.add(fresh()),
        command=lambda: at.command("import", project.slug, files[2]),
    )
    wait_for_fit(project)
    project.add(fresh())
    at.time("fit after that import", client=lambda: wait_for_fit(project))


def generating(at: Session, mock: Mock) -> None:
    """The mock answers at once, so the times are Prefloop's own."""
    project, model, limit = at.project, mock.model, GENERATED
    at.service.client.set_endpoint("mock", mock.url, model)
    at.open("generate")
    at.page.locator("[name=n]").fill("1")
    at.page.locator("[name=limit]").first.fill(str(limit))
    at.time(
        f"generate for {limit} prompts",
        page=lambda: at.submit("Generate"),
        rest=lambda: at.rest("POST", "generate", json={"models": [model], "n": 2, "limit": limit}),
        client=lambda: project.generate(model, n=3, limit=limit),
        command=lambda: at.command("generate", project.slug, "-m", model, "-n4", "--limit", limit),
    )
    wait_for_fit(project)


def keeping(at: Session, empty_database: str | None) -> None:
    at.time("backup", command=lambda: at.command("backup", "backup.sqlite"))
    elsewhere = {"PREFLOOP_HOME": "restored", "PREFLOOP_DATABASE_URL": empty_database or ""}
    at.time("restore", command=lambda: at.command("restore", "backup.sqlite", **elsewhere))
    at.time("delete the project", client=at.project.delete)


def without_a_service(at: Session, file: Path) -> None:
    at.time("fit a file", command=lambda: at.command("fit", file, "--json"))
    at.time("fit a file, with plots", command=lambda: at.command("fit", file, "--report", "out"))
    at.time("convert", command=lambda: at.command("convert", file, "--to", "arena", "-o", "out"))
    at.time(
        "simulate 100 labels",
        command=lambda: at.command("simulate", file, "--budgets", 100, "--splits", 1),
    )


def every_feature(at: Session, shape: Shape, mock: Mock, empty_database: str | None) -> None:
    file = write_lines(at.folder, shape.lines())
    gc.freeze()  # or the client's collections would walk the made-up project too
    first_import(at, shape, file)
    reading(at, shape)
    exporting(at)
    labelling(at)
    training(at, shape)
    adding(at)
    generating(at, mock)
    at.note_service_memory()
    keeping(at, empty_database)
    if not empty_database:
        without_a_service(at, file)
