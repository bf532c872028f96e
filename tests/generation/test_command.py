import json
import subprocess
import sys

import pytest

from tests.generation.servers import KEY, error
from tests.support.service import PREFLOOP, eventually


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "prompts.txt").write_text("".join(f"Question {at}?\n" for at in range(5)))
    return tmp_path


def command(mock, more=""):
    arguments = f"generate prompts.txt --url {mock.url} -m a -m b -o out.jsonl {more}"
    return [*PREFLOOP, *arguments.split()]


def run(arguments, folder):
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=120)


def sources(file):
    lines = map(json.loads, file.read_text().splitlines())
    return [sorted(response["source"] for response in line["responses"]) for line in lines]


def test_a_killed_run_resumes_and_its_file_imports(mock, folder, sqlite_service):
    mock.hang_after(3)
    with subprocess.Popen(command(mock, "--concurrency 2"), cwd=folder) as first:
        try:
            eventually(lambda: len(mock.requests) == 3 + 2)
            assert "another run is writing" in run(command(mock), folder).stderr
        finally:
            first.kill()
    with (folder / "out.jsonl.journal").open("ab") as journal:
        journal.write(b'{"id": "torn by the cra')
    mock.released.set()

    report = json.loads(run(command(mock, "--json"), folder).stdout)
    assert (report["added"], report["known"], len(mock.requests)) == (7, 3, 10 + 2)
    assert sources(folder / "out.jsonl") == [["a", "b"]] * 5
    assert sorted(path.name for path in folder.iterdir()) == ["out.jsonl", "prompts.txt"]

    project = sqlite_service.project()
    project.import_files(folder / "prompts.txt")
    imported = project.import_files(folder / "out.jsonl")
    assert (imported.prompts, imported.responses) == (0, 10)


def test_an_outage_leaves_a_whole_file_that_the_next_run_extends(mock, folder):
    mock.answer = lambda body: "Fine" if len(mock.requests) <= 4 else error(503, "Down")
    assert run(command(mock, "--concurrency 1"), folder).returncode == 3
    assert sources(folder / "out.jsonl") == [["a", "b"]] * 2 + [[]] * 3
    mock.answer = lambda body: "Fine"
    assert "Added 6 responses (4 there already)" in run(command(mock), folder).stdout


def test_a_file_that_holds_something_else_is_not_overwritten(mock, folder):
    (folder / "out.jsonl").write_text('{"chosen": "Yes", "rejected": "No", "prompt": "Well?"}')
    before, ran = (folder / "out.jsonl").read_text(), run(command(mock), folder)
    assert (ran.returncode, mock.requests) == (2, [])
    assert "name another file" in ran.stderr
    assert (folder / "out.jsonl").read_text() == before


def test_from_prompts_to_responses_in_a_project(sqlite_service, mock, folder):
    service, name = sqlite_service, mock.model
    setting = ("--url", mock.url, "-m", name, "--key-env", "PREFLOOP_THE_KEY")
    assert service.run("endpoints", name, *setting, the_key=KEY).stdout == f"{name}: works\n"
    assert service.run("endpoints", name, "--key-env", "PREFLOOP_K", k=KEY).returncode == 0
    assert mock.url in service.run("endpoints").stdout
    service.run("import", name, folder / "prompts.txt")
    assert (
        "Added 6 responses"
        in service.run("generate", name, "-m", name, "-n", 2, "--limit", 3).stdout
    )
    assert mock.headers[-1]["authorization"] == f"Bearer {KEY}"
    assert service.run("endpoints", name, "--remove").returncode == 0


def test_help_imports_neither_the_numerical_stack_nor_openai():
    ran = run([sys.executable, "-X", "importtime", "-m", "prefloop", "generate", "--help"], None)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "openai", "sqlalchemy"}
