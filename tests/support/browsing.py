"""A real Chromium that can reach this machine's loopback and nothing else."""

import contextlib
import shutil

import pytest

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@contextlib.contextmanager
def open_tab():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        tab = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        tab.set_default_timeout(90_000)
        yield tab
