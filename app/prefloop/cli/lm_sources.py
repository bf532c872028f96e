"""Opening what a language model's command reads: files, a project, or a service of its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import prefloop
from prefloop.cli import embedded
from prefloop.cli.training_options import require_extra
from prefloop.formats.options import ReadOptions
from prefloop.training.errors import TrainingError

if TYPE_CHECKING:
    from prefloop.client.project import ProjectClient
    from prefloop.lm.source import Source


def project_or_files(data: list[str]) -> tuple[str | None, list[Path]]:
    path = Path(data[0])
    is_slug = len(data) == 1 and not path.is_file() and path.name == data[0]
    is_slug &= path.suffix.lower() not in (".jsonl", ".json", ".csv", ".gz", ".parquet", ".xlsx")
    return (data[0], []) if is_slug else (None, list(map(Path, data)))


@contextmanager
def reading(data: list[str]) -> Iterator["Source"]:
    require_extra("lm")
    slug, paths = project_or_files(data)
    if missing := [path for path in paths if not path.exists()]:
        raise TrainingError(f"there is no file {missing[0]}")
    if not (slug and is_first()):
        yield _source(None, paths)
        return
    with prefloop.Client() as client:
        client.project(slug).settings()
        yield _source(client.project(slug), [])


@contextmanager
def labelling(
    paths: list[Path], slug: str | None, out: Path, *, people: bool, quiet: bool
) -> Iterator["Source"]:
    if not is_first():
        yield _source(None, paths)
        return
    from prefloop.formats.collection import collect

    if paths and not collect(paths, ReadOptions(), None).prompts:
        raise TrainingError(f"{paths[0]} has no prompts")
    own = not (slug or embedded.is_configured())
    with embedded.service_for(out, embedded=own) as connect:
        import_module("prefloop.lm.policy")
        client = connect()
        if not paths:
            client.project(slug or "").settings()
        project = embedded.open_project(client, slug, out)
        embedded.print_links(client, project, embedded=own, people=people, err=quiet)
        yield _source(project, paths)


def _source(project: "ProjectClient | None", paths: list[Path]) -> "Source":
    from prefloop.lm.source import Source

    return Source(project, paths)


def is_first() -> bool:
    """Of the processes that Accelerate has started."""
    return os.environ.get("RANK", "0") == "0"
