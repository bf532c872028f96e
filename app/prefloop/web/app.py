"""Puts the web process together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

from prefloop.schemas.common import Problem
from prefloop.service.ops.traffic import Meter
from prefloop.service.store.database import Database
from prefloop.settings import Settings
from prefloop.web.api import (
    accounts,
    corpus,
    crowd,
    fits,
    generation,
    jobs,
    labelling,
    live,
    media,
    ops,
    projects,
    runs,
)
from prefloop.web.context import Site
from prefloop.web.guard import API
from prefloop.web.middleware import Recording
from prefloop.web.pages import admin, entry, label, project, reference, results, training
from prefloop.web.pages import generation as generation_pages
from prefloop.web.problems import handle_errors
from prefloop.web.throttle import Throttle

# Routes are tried in order, so the busiest stand first.
ROUTERS = (
    labelling.router,
    labelling.reading,
    label.router,
    live.labellers,
    live.trainers,
    media.labelling_page,
    media.labellers,
    media.staff,
    projects.router,
    corpus.uploads,
    corpus.router,
    fits.router,
    crowd.router,
    runs.router,
    jobs.router,
    generation.staff,
    generation.admins,
    accounts.everyone,
    accounts.staff,
    accounts.admins,
    ops.probes,
    ops.scraping,
    ops.router,
    entry.router,
    project.router,
    results.router,
    training.router,
    admin.router,
    generation_pages.staff,
    generation_pages.admins,
    reference.router,
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what the guard does, which FastAPI cannot see."""
        if self.openapi_schema is None:
            schema = super().openapi()
            schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
            schema["components"]["securitySchemes"] = {
                "token": {"type": "http", "scheme": "bearer"}
            }
            for path, operations in schema["paths"].items():
                for operation in operations.values():
                    if path.startswith((API, "/metrics")):
                        operation["security"] = [{"token": []}]
        return super().openapi()


def create_app(settings: Settings) -> FastAPI:
    """The database must have been migrated."""
    database = Database.of(settings)
    site = Site(settings, database, Meter(database), Throttle())

    async def save_counts() -> None:
        while True:
            await asyncio.sleep(1)
            await run_in_threadpool(site.meter.save)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        saving = asyncio.create_task(save_counts())
        yield
        saving.cancel()
        site.meter.save()
        database.close()

    app = _App(
        title="Prefloop",
        version=version("prefloop"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site
    root = urlsplit(settings.public_url or "").path.rstrip("/")
    app.add_middleware(Recording, meter=site.meter, root=root)
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(router)
    return app
