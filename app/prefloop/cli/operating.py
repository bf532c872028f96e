"""Commands that run the service or work on its database."""

import os
from pathlib import Path
from typing import Annotated

import typer

from prefloop.cli.terminal import Json, print_json, progress_bar

Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]


def serve(
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Web processes.")] = 1,
    jobs: Annotated[
        bool, typer.Option(help="Run jobs too. Without, `prefloop worker` must.")
    ] = True,
) -> None:
    """Run the service, with its own jobs."""
    from prefloop.cli import processes
    from prefloop.service.accounts.users import ensure_admin_token

    settings, database = processes.open_database()
    ensure_admin_token(database, settings)
    listener, url = processes.listen(settings, host, port)
    place = "PREFLOOP_ADMIN_TOKEN" if settings.admin_token else settings.admin_token_file
    typer.echo(f"Prefloop is at {url}\nSign in with the admin's token, which is in {place}")
    processes.serve(listener, workers, jobs=jobs)


def demo(
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Else 8000, or any free one.")
    ] = None,
) -> None:
    """Start a sample project, and print the labeller's and the researcher's links."""
    os.environ.setdefault("PREFLOOP_LOG_LEVEL", "warning")
    from prefloop.cli import processes
    from prefloop.service.accounts.users import ensure_admin_token
    from prefloop.service.sample.project import set_up_sample

    settings, database = processes.open_database()
    admin_token = ensure_admin_token(database, settings)
    try:
        listener, url = processes.listen(settings, host, 8000 if port is None else port)
    except OSError:
        if port is not None:
            raise
        listener, url = processes.listen(settings, host, 0)
        typer.echo(f"Port 8000 is taken, so other commands need PREFLOOP_URL={url}\n")
    slug, labeller = set_up_sample(database)
    typer.echo(
        f"Labeller:   {labeller.invitation(url).url}\n"
        f"Researcher: {url}/join/{admin_token}?to=/projects/{slug}/leaderboard\n\n"
        "Open both. Answer a few pairs, and watch the leaderboard move. Ctrl+C stops the demo."
    )
    processes.serve(listener, 1, jobs=True)


def worker() -> None:
    """Run imports, fits and other jobs. Any number can share a database."""
    from prefloop.cli import processes

    processes.keep_working()


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A new SQLite file.")],
    as_json: Json = False,
) -> None:
    """Copy the whole database as it is at one moment. People can go on labelling."""
    from prefloop.service.ops import backup as backups
    from prefloop.service.store.database import Database
    from prefloop.settings import Settings

    with progress_bar("Backing up"):
        rows = backups.backup(Database.of(Settings()), file)
    _report("Saved", rows, as_json)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    as_json: Json = False,
) -> None:
    """Fill a new database, SQLite or PostgreSQL, from a backup."""
    from prefloop.service.ops import backup as backups
    from prefloop.service.store.database import Database
    from prefloop.settings import Settings

    with progress_bar("Restoring"):
        rows = backups.restore(Database.of(Settings()), file)
    _report("Restored", rows, as_json)
    if rows["endpoints"]:
        typer.echo(
            "A backup holds no keys. Give each: prefloop endpoints NAME --key-env ...", err=True
        )


def _report(done: str, rows: dict[str, int], as_json: bool) -> None:
    from prefloop.schemas.common import so_many

    counts = ", ".join(
        so_many(rows[f"{one}s"], one) for one in ("project", "response", "judgement")
    )
    print_json(rows) if as_json else typer.echo(f"{done} {counts}.")
