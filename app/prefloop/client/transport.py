"""Requests, their retries, paging and waiting for jobs."""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import httpx
from pydantic import BaseModel

from prefloop.schemas.common import Page
from prefloop.schemas.jobs import Job

if TYPE_CHECKING:
    import pandas

Item = TypeVar("Item", bound=BaseModel)
OnJob = Callable[[Job], None]

PAUSES = (0.2, 0.5, 1, 2, 4, 8)
"""Seconds before each retry: long enough in all for a service or its database to restart."""


class PrefloopError(Exception):
    """A refusal, a failed job (status 422), or a service that cannot be reached (status 503)."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Rows(list[Item]):
    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.json_normalize([row.model_dump() for row in self])


class Transport:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(300, connect=10),
        )
        self._reached = False

    @contextmanager
    def stream(self, method: str, path: str, **content: Any) -> Iterator[httpx.Response]:
        given = content.pop("params", {})
        params = {name: value for name, value in given.items() if value is not None}
        try:
            reply = self._send(method, path, params=params, **content)
            try:
                if not reply.is_success:
                    raise _refusal(reply)
                yield reply
            finally:
                reply.close()
        except httpx.TransportError as error:
            hint = "" if self._reached else "; start `prefloop serve`, or set PREFLOOP_URL"
            cause = f"no answer from Prefloop at {self.url} ({error}){hint}"
            raise PrefloopError(503, cause) from error

    def call(self, method: str, path: str, **content: Any) -> bytes:
        with self.stream(method, path, **content) as reply:
            return reply.read()

    def one(self, kind: type[Item], method: str, path: str, **content: Any) -> Item:
        return kind.model_validate_json(self.call(method, path, **content))

    def every(self, kind: type[Item], path: str, /, **params: Any) -> Rows[Item]:
        rows, cursor = Rows[Item](), None
        while True:
            asked = {"limit": 5000, **params, "cursor": cursor}
            content = self.call("GET", path, params=asked)
            with _no_collections():
                page = Page[kind].model_validate_json(content)  # type: ignore[valid-type]
            rows += page.items
            if not (cursor := page.next):
                return rows

    def wait(self, job: Job, on_progress: OnJob | None = None) -> Job:
        started, warned = time.monotonic(), False
        while job.state in ("queued", "running"):
            if job.state == "queued" and job.outcome and not warned:
                logging.getLogger(__name__).warning(job.outcome)
                warned = True
            if on_progress:
                on_progress(job)
            time.sleep(min(0.03 + (time.monotonic() - started) / 30, 1))
            job = self.one(Job, "GET", f"/jobs/{job.id}")
        if job.state != "done":
            raise PrefloopError(422, job.outcome)
        return job

    def _send(self, method: str, path: str, **content: Any) -> httpx.Response:
        """A POST may have taken effect, so it is sent again only if it surely did not arrive."""
        repeatable = method != "POST"
        for pause in PAUSES:
            try:
                reply = self.http.send(
                    self.http.build_request(method, path, **content), stream=True
                )
            except httpx.TransportError as error:
                # A service that has never answered is more likely absent than restarting.
                if not self._reached or not (repeatable or isinstance(error, httpx.ConnectError)):
                    raise
            else:
                self._reached = True
                if reply.status_code != 429 and not (
                    repeatable and reply.status_code in (502, 503, 504)
                ):
                    return reply
                reply.close()
            time.sleep(pause)
        return self.http.send(self.http.build_request(method, path, **content), stream=True)


@contextmanager
def _no_collections() -> Iterator[None]:
    """Rows hold no cycles, yet making many has Python search all the earlier ones for some."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _refusal(reply: httpx.Response) -> PrefloopError:
    reply.read()
    if reply.headers.get("content-type") == "application/problem+json":
        return PrefloopError(reply.status_code, reply.json()["detail"])
    return PrefloopError(
        reply.status_code, f"{reply.url} answered {reply.status_code} {reply.reason_phrase}"
    )
