"""A running service with one project, its four interfaces, and a record of what each took."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from bench.own_service import wait_for_fit
from prefloop.client.project import ProjectClient
from prefloop.schemas.jobs import Job
from tests.support.service import PREFLOOP, Service

INTERFACES = ("page", "REST", "client", "command")
Figures = dict[tuple[str, str], float]
"""By feature and interface."""


@dataclass
class Session:
    service: Service
    page: Page
    folder: Path
    project: ProjectClient
    seconds: Figures = field(default_factory=dict)
    megabytes: Figures = field(default_factory=dict)
    most_elements: int = 0

    def time(self, feature: str, *, settle: bool = False, **ways: Callable[[], object]) -> None:
        """With `settle`, the refit that each way causes is over before the next begins."""
        for interface in INTERFACES:
            if work := ways.get(interface.lower()):
                self._peak = 0.0
                started = time.perf_counter()
                work()
                self.seconds[feature, interface] = time.perf_counter() - started
                if self._peak:
                    self.megabytes[feature, interface] = self._peak
                if settle:
                    wait_for_fit(self.project)

    def open(self, path: str) -> None:
        """A path that does not start with a slash is the project's."""
        reply = self.page.goto(self.service.url + self._whole(path))
        assert reply and reply.ok, path
        self.most_elements = max(self.most_elements, self.page.locator("*").count())

    def submit(self, button: str) -> None:
        """Press the first button of that name, and wait until its form has done its work."""
        self.page.get_by_role("button", name=button, exact=True).first.click()
        self.page.wait_for_selector("[aria-busy]", state="detached")
        assert not self.page.locator(".report.error").count()

    def rest(self, method: str, path: str, **content: Any) -> Any:
        """The reply, once any job that it starts is done."""
        reply = self.service.admin.request(method, self._whole(path), timeout=900, **content)
        assert reply.is_success, reply.text
        if reply.status_code == 202:
            self.service.client.transport.wait(Job.model_validate_json(reply.content))
        return reply

    def command(self, *arguments: object, **environment: str) -> None:
        with (
            (self.folder / "errors").open("w") as log,
            subprocess.Popen(
                [*PREFLOOP, *map(str, arguments)],
                cwd=self.folder,
                env=self.service.environment | environment,
                stdout=subprocess.DEVNULL,
                stderr=log,
            ) as process,
        ):
            # A child's own peak, unlike its rusage, leaves out what it was forked with.
            while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                self._peak = max(self._peak, _peak_megabytes(process.pid))
                time.sleep(0.01)
        assert process.returncode == 0, Path(log.name).read_text()

    def note_service_memory(self) -> None:
        web = self.service.process.pid
        tasks = Path(f"/proc/{web}/task").glob("*/children")
        children = [int(pid) for task in tasks for pid in task.read_text().split()]
        self.megabytes["the service", "web"] = _peak_megabytes(web)
        self.megabytes["the service", "worker"] = max(map(_peak_megabytes, children))

    def _whole(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.project.path}/{path}".rstrip("/")


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) / 1000
