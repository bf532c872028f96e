"""The command line. Commands import what they need when they run, so that help comes at once."""

import os
import sys
from typing import Annotated

import typer

from prefloop.cli import agent, lm, operating, projects
from prefloop.cli.convert import convert
from prefloop.cli.fit import fit
from prefloop.cli.generate import endpoints, generate
from prefloop.cli.simulate import simulate

FAILED, BAD_INPUT, UNREACHABLE, REFUSED = 1, 2, 3, 4

app = typer.Typer(
    help="Human-feedback labelling that reaches the same quality from a fraction of the labels.",
    epilog="Exit codes: 1 failed, 2 bad input, 3 service or database unreachable, 4 not allowed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _panel, _commands in {
    "The service": (
        operating.demo,
        operating.serve,
        operating.worker,
        operating.backup,
        operating.restore,
    ),
    "Projects, through a running service": (
        projects.import_,
        endpoints,
        generate,
        projects.invite,
        projects.status,
        projects.export,
    ),
    "Files, with no service": (fit, simulate, convert),
}.items():
    for _command in _commands:
        app.command(_command.__name__.rstrip("_"), rich_help_panel=_panel)(_command)
app.add_typer(lm.app, name="lm", rich_help_panel="Training")
app.add_typer(agent.app, name="agent", rich_help_panel="Training")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("prefloop"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    # Fits multiply small matrices, where more threads only take turns away from other work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="prefloop")
    except Exception as error:
        message, code = _explain(error)
        typer.echo(f"Error: {message}", err=True)
        sys.exit(code)


def _explain(error: Exception) -> tuple[str, int]:
    """Anything else is a fault of ours, and keeps its traceback."""
    from pydantic import ValidationError

    from prefloop.formats.errors import FileError, explain_fields
    from prefloop.learning.errors import FitError
    from prefloop.service.errors import ServiceError
    from prefloop.training.errors import TrainingError

    if isinstance(error, FileError | OSError | TrainingError):
        return str(error), BAD_INPUT
    if isinstance(error, FitError):
        return str(error), FAILED
    if isinstance(error, ValidationError) and error.title == "Settings":
        faults = [{**one, "loc": [f"PREFLOOP_{one['loc'][0]}".upper()]} for one in error.errors()]
        return explain_fields(faults), BAD_INPUT

    from sqlalchemy.exc import DatabaseError

    from prefloop.client.transport import PrefloopError

    if isinstance(error, ServiceError | PrefloopError):
        codes = {401: REFUSED, 403: REFUSED, 409: REFUSED, 500: FAILED, 503: UNREACHABLE}
        return str(error), codes.get(error.status, BAD_INPUT)
    if isinstance(error, DatabaseError):
        return f"the database cannot be used: {error.orig}", UNREACHABLE
    raise error
