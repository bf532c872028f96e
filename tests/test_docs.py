import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from prefloop.cli.main import app
from prefloop.feedback.registry import QUESTIONS
from prefloop.schemas.projects import ProjectSettings
from prefloop.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_every_setting_and_command_is_documented():
    commands = [one.name or one.callback.__name__ for one in app.registered_commands]
    commands += [group.name for group in app.registered_groups]
    wanted = {
        "agents": QUESTIONS,
        "operating": [f"PREFLOOP_{name.upper()}" for name in Settings.model_fields],
        "projects": ProjectSettings.model_fields,
        "commands": [f"prefloop {name}" for name in commands],
    }
    missing = [
        name for at, names in wanted.items() for name in names if f"`{name}`" not in page(at)
    ]
    assert missing == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for address, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text()):
        target = file.parent / (address or file.name)
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def examples(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def run(program, script, service, folder):
    found = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment = service.environment | found | {"PREFLOOP_TOKEN": service.token}
    ran = subprocess.run(
        [*program, "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_the_python_examples_run(sqlite_service, tmp_path):
    blocks = examples(page("client") + page("feedback") + page("crowd"), "python")
    run([sys.executable], "".join(blocks), sqlite_service, tmp_path)
    assert (tmp_path / "train.jsonl").read_text().count("Lima") == 1


def test_the_examples_of_generating_run(sqlite_service, mock, tmp_path):
    (tmp_path / "prompts.txt").write_text("Name a colour.\n")
    mock.answer = lambda body: json.dumps({"score": 7, "model": body["model"]})
    script = "".join(examples(page("generating"), "python"))
    script = script.replace("http://127.0.0.1:8080/v1", mock.url)
    run([sys.executable], script + "client.remove_endpoint('local')", sqlite_service, tmp_path)
    [prompt] = sqlite_service.client.project("colours").prompts()
    assert [one.scores for one in prompt.responses] == [{"kindness": 7}] * 2


def test_the_readme_s_commands_and_the_rest_examples_run(sqlite_service, tmp_path):
    [table] = examples(page("projects"), "csv")
    (tmp_path / "pairs.csv").write_text(table)
    [own_data] = [one for one in examples(PAGES[0].read_text(), "sh") if "pairs.csv" in one]
    commands = own_data.partition("terminal\n")[2]
    assert "/join/" in run(["bash", "-e"], commands, sqlite_service, tmp_path)
    sqlite_service.client.project("support").delete()

    [requests] = examples(page("rest"), "sh")
    assert '"best":true' in run(["bash", "-e"], requests, sqlite_service, tmp_path)


def test_the_worked_example_prints_what_the_method_shows(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    [line] = examples(page("method"), "sh")
    printed = " ".join(command(*shlex.split(line)[1:]).split())
    shown = re.search(r"```\n( +response .*?)```", page("method"), re.DOTALL)[1]
    assert [row for row in shown.splitlines() if " ".join(row.split()) not in printed] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_every_command_that_is_shown_has_its_options(file):
    text = file.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?m)(?:^|`)prefloop ([a-z][^`#|\n]*)", text):
        found, words = get_command(app), line.split()
        while words and hasattr(found, "commands"):
            found = found.commands[words.pop(0)]
        known = {name for one in found.params for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if re.match("--?[a-z]", word)} <= known | {"--help"}, line
