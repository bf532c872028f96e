"""The service that a training command labels in: the user's own, or one started for the run."""

import os
import re
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import prefloop

if TYPE_CHECKING:
    from prefloop.client.project import ProjectClient

FOLDER = "service"


@contextmanager
def service_for(out: Path, *, embedded: bool) -> Iterator[Callable[[], "prefloop.Client"]]:
    """Yields a function that connects, so that the service can start while libraries load.

    An embedded one keeps its data in the run's folder, and ends with this process.
    """
    if not embedded:
        yield prefloop.Client
        return
    home = out.absolute() / FOLDER
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    port, token = _port(home / "port"), secrets.token_urlsafe(24)
    # None of the user's settings apply: they may name another database.
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("PREFLOOP_")}
    environment |= {"PREFLOOP_HOME": str(home), "PREFLOOP_LOG_LEVEL": "warning"}
    environment |= {"PREFLOOP_ADMIN_TOKEN": token}
    command = [sys.executable, "-m", __name__, str(port)]
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # Ctrl+C must leave it up until the run has said that it stopped
    ) as process:

        def connect() -> "prefloop.Client":
            assert process.stdout
            if not (url := process.stdout.readline().strip()):
                raise prefloop.PrefloopError(503, f"the run's own service in {home} did not start")
            return prefloop.Client(url, token)

        yield connect


def is_configured() -> bool:
    from prefloop.settings import Settings

    return "url" in Settings().model_fields_set


def open_project(client: "prefloop.Client", slug: str | None, out: Path) -> "ProjectClient":
    """The one named, or else the run's own. It is made if there is none."""
    from prefloop.training.runs import record_in

    record = record_in(out)
    name = re.sub(r"[^A-Za-z0-9]+", "-", out.resolve().name).strip("-")[:40] or "run"
    project = client.project(
        slug or (record and record.project) or f"{name}-{secrets.token_hex(2)}"
    )
    try:
        project.settings()
    except prefloop.PrefloopError as error:
        if error.status != 404:
            raise
        client.create_project(project.slug, selection="requested")
    return project


def print_links(
    client: "prefloop.Client", project: "ProjectClient", *, embedded: bool, people: bool, err: bool
) -> None:
    page = f"/projects/{project.slug}/training"
    if embedded:
        page = f"{client.invite_user('researcher', projects=[project.slug]).url}?to={page}"
    lines = [f"Researcher: {page if embedded else project.url + page}"]
    if people and (embedded or not project.labellers()):
        lines.insert(0, f"Labeller:   {project.invite('labeller').url}")
    typer.echo("\n".join(lines), err=err)


def _port(file: Path) -> int:
    """The one that it had before, if that is free, so that open pages go on by themselves."""
    for wanted in (int(file.read_text() or 0) if file.exists() else 0, 0):
        try:
            with socket.create_server(("127.0.0.1", wanted)) as probe:
                port: int = probe.getsockname()[1]
        except OSError:
            continue
        file.write_text(str(port))
        return port
    raise OSError("there is no free port")


def _serve(port: int) -> None:
    """Until standard input closes, as it does however the parent ends."""
    import signal
    import threading

    from prefloop.cli import processes

    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    settings, _ = processes.open_database()
    listener, url = processes.listen(settings, "127.0.0.1", port)
    print(url, flush=True)
    processes.serve(listener, 1, jobs=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
