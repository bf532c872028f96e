"""What the commands that train share."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prefloop.cli.terminal import print_json
from prefloop.extras import lacking
from prefloop.training.errors import TrainingError

if TYPE_CHECKING:
    from prefloop.training.runs import Run


Out = Annotated[
    Path,
    typer.Option("--out", "-o", file_okay=False, help="The run's folder. A stopped run resumes."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1)]
Project = Annotated[
    str | None, typer.Option(help="Label in this project of PREFLOOP_URL. Else in a new one.")
]


def require_extra(extra: str) -> None:
    if cause := lacking(extra):
        raise TrainingError(cause)


def import_from_here() -> None:
    """Let the user name modules in the current folder."""
    sys.path.append(str(Path.cwd()))


def import_function(named: str, option: str) -> Callable[..., Any]:
    module, colon, name = named.rpartition(":")
    if not (module and colon):
        raise TrainingError(f"write {option} module:function, not {named!r}")
    import_from_here()
    try:
        function = getattr(importlib.import_module(module.removesuffix(".py")), name)
    except (ImportError, AttributeError) as error:
        raise TrainingError(f"{option} {named}: {error}") from None
    if not callable(function):
        raise TrainingError(f"{option} {named} is no function")
    return function  # type: ignore[no-any-return]


def print_outcome(run: "Run", written: Path | None, as_json: bool) -> None:
    if run.was_done:
        more = ", or raise --labels to go on" if "labels" in run.report.settings else ""
        typer.echo(
            f"The run {run.record.id} is done already, so nothing was trained, and it knows no "
            f"later judgements. To train again, choose another --out{more}.",
            err=as_json,
        )
    if as_json:
        about = {"id": run.record.id, "done_already": run.was_done}
        print_json(about | {"warnings": run.report.warnings} | run.record.result)
    elif run.was_done:
        typer.echo(f"Its result was: {run.report.message}")
    else:
        typer.echo(run.report.message + (f" Wrote {written}." if written else ""))
