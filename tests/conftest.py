import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# With PyTorch loaded, collecting at the default pace takes a tenth of the time.
gc.set_threshold(50_000, 20, 20)

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip(f"there is no {SHARED}")
    return SHARED


@pytest.fixture(autouse=True)
def deadline():
    """A test that hangs fails, and the rest go on."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test took over four minutes"))
    signal.alarm(240)
    yield
    signal.alarm(0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI has every part that a test can need but a GPU, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report
