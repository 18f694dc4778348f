"""Which browser to run. This can be imported without Playwright, in order to say that it is missing."""

import os
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from crawler.config import Settings
from crawler.errors import ConfigError
from crawler.extras import require

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


def find_chromium(settings: Settings) -> str:
    """Raises ConfigError."""
    require("playwright", "browser", "--render")
    if settings.chromium:
        if not os.access(settings.chromium, os.X_OK):
            raise ConfigError(f"--chromium {settings.chromium} is not a program that can be run")
        return os.path.abspath(settings.chromium)
    if path := next(filter(None, map(shutil.which, _COMMANDS)), None):
        return path
    with ThreadPoolExecutor(1) as thread:  # Playwright's blocking API refuses a thread that has an event loop
        path = thread.submit(_playwrights_own).result()
    if not os.path.isfile(path):
        raise ConfigError(
            "--render needs Chromium, and none was found. Install it with your package manager "
            f"or with `{shlex.quote(sys.executable)} -m playwright install chromium`, or name it with --chromium FILE"
        )
    return path


@cache
def _playwrights_own() -> str:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        return driver.chromium.executable_path
