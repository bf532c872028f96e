import tomllib
from contextlib import suppress
from importlib.resources import files

from prefloop.schemas.accounts import NewLabeller
from prefloop.schemas.projects import NewProject
from prefloop.service.accounts.access import OPERATOR, open_project
from prefloop.service.accounts.tokens import Issued
from prefloop.service.corpus.uploads import submit_records
from prefloop.service.errors import ConflictError
from prefloop.service.projects.manage import create
from prefloop.service.quality.labellers import invite
from prefloop.service.store.database import Database


def set_up_sample(database: Database) -> tuple[str, Issued]:
    """Make the sample project unless it is there. Returns its slug and a labeller's token."""
    sample = tomllib.loads((files(__package__) / "sample.toml").read_text("utf-8"))
    new = NewProject(**sample["project"])
    with suppress(ConflictError):
        prompts = [
            {
                "id": key,
                "prompt": texts.pop("prompt"),
                "responses": [
                    {"id": bird, "source": bird, "text": text} for bird, text in texts.items()
                ],
            }
            for key, texts in sample["prompts"].items()
        ]
        submit_records(database, create(database, OPERATOR, new), prompts)
    project = open_project(database, OPERATOR, new.slug)
    return project.slug, invite(database, OPERATOR, project, NewLabeller(name="guest"))
