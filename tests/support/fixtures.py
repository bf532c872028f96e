"""Real parts: both databases, the service and Chromium. Each starts once, when first needed."""

import secrets
import threading

import pytest
from typer.testing import CliRunner

from prefloop.cli.main import app
from tests.generation.servers import KEY, Mock
from tests.support.chromium import find_chromium
from tests.support.postgres import Cluster, find_programs
from tests.support.service import Service

DATABASES = ["sqlite", "postgresql"]


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        pytest.skip("PostgreSQL is missing: sudo apt-get install postgresql")
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path):
    """Of a new, empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/home/prefloop.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def sqlite_service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service") / "home") as service:
        yield service


@pytest.fixture(scope="session")
def postgresql_service(tmp_path_factory, postgres):
    with Service(
        tmp_path_factory.mktemp("service") / "home", database_url=postgres.new_database()
    ) as service:
        yield service


@pytest.fixture(params=DATABASES)
def service(request):
    """Tests share it, so each makes a project of its own."""
    return request.getfixturevalue(f"{request.param}_service")


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: while Playwright runs, `asyncio.run` fails in this thread."""
    from playwright.sync_api import sync_playwright

    program = find_chromium(light=True)
    if not program:
        pytest.skip("Chromium is missing: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def open_page(chromium):
    """Opens an address in a new profile. A script error or a broken policy fails the test."""
    contexts, faults = [], []

    def open_(url, **options):
        context = chromium.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def mock():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def offer():
    """Sets an endpoint on a service that other tests share, for this test only."""
    offered = []

    def offer_(service, url, models, key=KEY, **settings):
        name = f"e-{secrets.token_hex(3)}"
        service.client.set_endpoint(name, url, models, key=key, **settings)
        offered.append((service, name))
        return name

    yield offer_
    for service, name in offered:
        service.admin.delete(f"/endpoints/{name}")


@pytest.fixture
def command(sqlite_service, monkeypatch):
    """Runs a command in this process, whose libraries are loaded, and returns what it printed."""
    monkeypatch.setenv("PREFLOOP_URL", sqlite_service.url)
    monkeypatch.setenv("PREFLOOP_TOKEN", sqlite_service.token)

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
