"""The web processes and the worker: starting, watching and stopping them."""

import errno
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from prefloop.service.errors import UnavailableError
from prefloop.service.ops.logs import configure_logs
from prefloop.service.ops.status import check_ready
from prefloop.service.store.database import UNAVAILABLE, Database
from prefloop.service.store.migrate import migrate
from prefloop.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


def open_database() -> tuple[Settings, Database]:
    settings = _begin()
    database = Database.of(settings)
    migrate(database)
    return settings, database


def listen(settings: Settings, host: str, port: int) -> tuple[socket.socket, str]:
    """Connections wait on the socket from now on, so its address can be printed at once."""
    is_v6 = ":" in host
    family = socket.AF_INET6 if is_v6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno == errno.EADDRINUSE else error
        raise OSError(f"cannot listen on {host}:{port}: {cause}; see --host and --port") from None
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if is_v6 else host)
    url = settings.public_url or f"http://{name}:{listener.getsockname()[1]}"
    return listener, url.rstrip("/")


def serve(listener: socket.socket, web_processes: int, *, jobs: bool) -> None:
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    config = uvicorn.Config(
        f"{__name__}:web_app",
        factory=True,
        workers=web_processes,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=60,
    )
    # Once it has drained, uvicorn raises the signal again. The worker has yet to be stopped.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    with _own_worker() if jobs else nullcontext():
        server = uvicorn.Server(config)
        if web_processes > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            server.run(sockets=[listener])


def web_app() -> "FastAPI":
    from prefloop.web.app import create_app

    return create_app(_begin())


def keep_working() -> None:
    """Run a worker, and another whenever it ends."""
    stop = _stop_signal()
    open_database()[1].close()
    with _own_worker():
        stop.wait()


def _stop_signal() -> threading.Event:
    stop = threading.Event()
    for reason in (signal.SIGTERM, signal.SIGINT):
        signal.signal(reason, lambda *_: stop.set())
    return stop


def _work() -> None:
    """Fits run in a process of their own, where they cannot hold up a request."""
    stop = _stop_signal()
    os.nice(5)  # on a busy machine, labellers go first
    database = Database.of(_begin())
    from prefloop.service.worker.engine import Worker

    # A database that was lost must stay empty, and so unavailable, until it is restored.
    while not _is_ready(database):
        if stop.wait(2):
            return

    Worker(database).run(stop)
    os._exit(0)  # a job that is still running has been handed on, and must not hold up the exit


def _is_ready(database: Database) -> bool:
    try:
        check_ready(database)
    except (UnavailableError, *UNAVAILABLE) as error:
        log.error("The worker waits for the database: %s", getattr(error, "orig", error))
        return False
    return True


def _begin() -> Settings:
    settings = Settings()
    configure_logs(settings.log_level)
    os.umask(0o077)
    # A thread waits for the interpreter after each SQL statement, often with a lock held. Behind
    # an import, an export or a plot, the usual 5 ms a time would add up to a stall.
    sys.setswitchinterval(0.0002)
    # Imports and exports make objects by the million, and few cycles.
    gc.set_threshold(50_000, 20, 20)
    if parent := multiprocessing.parent_process():

        def stop_with_parent() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=stop_with_parent, daemon=True).start()
    return settings


@contextmanager
def _own_worker() -> Iterator[None]:
    stopping = threading.Event()

    def keep_running() -> None:
        while not stopping.is_set():
            process = multiprocessing.get_context("spawn").Process(target=_work)
            process.start()
            while not stopping.wait(0.2) and process.is_alive():
                pass
            process.terminate()
            process.join(DRAIN_SECONDS)
            process.kill()
            if process.exitcode:
                log.error("The worker ended with code %s", process.exitcode)
            stopping.wait(1)

    watcher = threading.Thread(target=keep_running)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
