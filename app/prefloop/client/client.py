"""The way in, for researchers, admins and programs that label."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self, Unpack
from urllib.parse import quote, urlsplit

from prefloop.client.project import ProjectClient, SettingsGiven
from prefloop.client.transport import PrefloopError, Rows, Transport
from prefloop.schemas.accounts import Invitation, StaffRole, TokenView
from prefloop.schemas.generation import EndpointCheck, EndpointView
from prefloop.schemas.jobs import Job, JobState
from prefloop.schemas.labelling import Work
from prefloop.schemas.projects import ProjectView
from prefloop.settings import LOOPBACK, Settings


class Client:
    """`url` and `token` default to PREFLOOP_URL and PREFLOOP_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        settings = Settings()
        url = url or settings.url
        self.transport = Transport(url, token or _default_token(settings, url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.transport.http.close()

    def create_project(self, slug: str, **settings: Unpack[SettingsGiven]) -> ProjectClient:
        self.transport.call("POST", "/projects", json={"slug": slug, **settings})
        return self.project(slug)

    def project(self, slug: str) -> ProjectClient:
        return ProjectClient(self.transport, slug)

    def projects(self, *, archived: bool = False) -> Rows[ProjectView]:
        return self.transport.every(ProjectView, "/projects", archived=archived)

    def jobs(self, *, project: str | None = None, state: JobState | None = None) -> Rows[Job]:
        return self.transport.every(Job, "/jobs", project=project, state=state)

    def cancel(self, job_id: str) -> Job:
        return self.transport.one(Job, "POST", f"/jobs/{job_id}/cancel")

    def endpoints(self) -> Rows[EndpointView]:
        return self.transport.every(EndpointView, "/endpoints")

    def set_endpoint(
        self,
        name: str,
        url: str,
        models: str | Iterable[str],
        *,
        key: str | None = None,
        concurrency: int = 4,
    ) -> EndpointView:
        """As an admin. With no `key`, the stored one stays unless the URL changes."""
        offered = [models] if isinstance(models, str) else list(models)
        endpoint = {"name": name, "url": url, "models": offered, "concurrency": concurrency}
        return self.transport.one(EndpointView, "POST", "/endpoints", json=endpoint | {"key": key})

    def check_endpoint(self, name: str) -> EndpointCheck:
        return self.transport.one(EndpointCheck, "POST", f"/endpoints/{quote(name, safe='')}/check")

    def remove_endpoint(self, name: str) -> None:
        self.transport.call("DELETE", f"/endpoints/{quote(name, safe='')}")

    def invite_user(
        self,
        name: str,
        role: StaffRole = "researcher",
        *,
        projects: Iterable[str] = (),
        expires_in: float | None = None,
    ) -> Invitation:
        user = {"name": name, "role": role, "projects": list(projects), "expires_in": expires_in}
        return self.transport.one(Invitation, "POST", "/users", json=user)

    def tokens(self) -> Rows[TokenView]:
        return self.transport.every(TokenView, "/tokens")

    def revoke(self, token_id: int) -> None:
        self.transport.call("DELETE", f"/tokens/{token_id}")

    def assignments(self, slug: str, *, hold: int | None = None) -> Work:
        """With a labeller's token: the tasks in hand, which are made up to `hold`."""
        path = f"{self.project(slug).path}/assignments"
        return self.transport.one(Work, "POST", path, params={"hold": hold})

    def answer(self, assignment_id: str, *, hold: int | None = None, **answer: Any) -> Work:
        """With a labeller's token: store an answer such as `choice="a"`, and get the next tasks."""
        path = f"/assignments/{assignment_id}/answer"
        return self.transport.one(Work, "PUT", path, params={"hold": hold}, json=answer)


def _default_token(settings: Settings, url: str) -> str:
    """This machine's admin token goes to no other machine."""
    if settings.token:
        return settings.token.get_secret_value()
    if urlsplit(url).hostname in LOOPBACK:
        if settings.admin_token:
            return settings.admin_token.get_secret_value()
        with suppress(FileNotFoundError):
            return settings.admin_token_file.read_text().strip()
    raise PrefloopError(401, "no token: set PREFLOOP_TOKEN, or start `prefloop serve` here first")
