import re
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_the_python_examples_run(sqlite_service, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", page("client") + page("feedback"), re.DOTALL)
    command = [sys.executable, "-c", "".join(blocks)]
    subprocess.run(command, cwd=tmp_path, env=sqlite_service.environment, check=True)
    assert (tmp_path / "train.jsonl").read_text().count("Lima") == 1
