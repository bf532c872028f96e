"""Where Chromium is installed."""

import shutil

WHOLE, HEADLESS = ["chromium", "chromium-browser"], ["chromium-headless-shell"]


def find_chromium(*, light=False):
    """Its path, or None. Benchmarks prefer the build that people use, and tests the light one."""
    names = HEADLESS + WHOLE if light else WHOLE + HEADLESS
    return next(filter(None, map(shutil.which, names)), None)
