"""A real Chromium that can reach this machine's loopback and nothing else."""

import contextlib
import shutil

import pytest

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


def playwright_or_skip():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    return pytest.importorskip("playwright.sync_api")


def launch(driver, rules="MAP * ~NOTFOUND"):
    from crawler.fetch.browser.chromium import FEATURES_OFF

    flags = [f"--host-resolver-rules={rules}", f"--disable-features={FEATURES_OFF}"]
    return driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextlib.contextmanager
def open_tab():
    with playwright_or_skip().sync_playwright() as driver:
        tab = launch(driver, "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1").new_page()
        tab.set_default_timeout(90_000)
        yield tab
