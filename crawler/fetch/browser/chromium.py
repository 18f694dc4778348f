"""The browser's process and its tabs: started when first needed, replaced when dead, and stopped."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import AsyncIterator

from playwright.async_api import Browser, Error, Playwright, async_playwright

from crawler.config import Settings
from crawler.errors import CrawlerError
from crawler.fetch.browser.finding import find_chromium
from crawler.fetch.browser.tab import Tab

_MOST_TABS = 16
FEATURES_OFF = (
    # Playwright turns these off too, but our flag replaces its own.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,DestroyProfileOnBrowserClose,MediaRouter,Translate,"
    "OptimizationHints,LensOverlay,NetworkTimeServiceQuerying,AimEnabled,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "AvoidCorsURLLoaderRestartOnRedirect,"
    # A process for each window's address bar; a spare one that tabs keep taking from each other; a frame a page.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess,RenderDocument"
)
_FLAGS = [
    # No name resolves, and no address literal either, so whatever is not intercepted goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    # WebRTC's UDP is the one thing that does not ask the resolver. Builds differ in the flag's name.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-gpu",
    f"--disable-features={FEATURES_OFF}",
]


class Chromium:
    """If this process is killed, its pipe to Playwright's driver closes, and the driver and browser exit."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path = find_chromium(settings)
        self._driver: asyncio.Task[Playwright] | None = None
        self._browser: Browser | None = None
        self._process = 0
        self._room = asyncio.Semaphore(_MOST_TABS)
        self._opening = asyncio.Lock()
        self._idle: list[Tab] = []

    @contextlib.asynccontextmanager
    async def tab(self, *, fresh: bool) -> AsyncIterator[Tab]:
        """Opening a tab costs as much as many pages, so one is used again unless something went wrong in it."""
        async with self._room:
            tab = await self._take(fresh)
            try:
                yield tab
            except Exception:
                await tab.close()
                raise
            if tab.worn_out:
                await tab.close()
            else:
                self._idle.append(tab)

    async def _take(self, fresh: bool) -> Tab:
        if fresh and self._idle:
            await self._idle.pop().close()
        if fresh or not self._idle:
            async with self._opening:  # one at a time, as another may come free meanwhile
                if fresh or not self._idle:
                    return await Tab.open(await self._running(), self._settings)
        return self._idle.pop()

    async def _running(self) -> Browser:
        if self._browser is None or not self._browser.is_connected():
            self._idle.clear()
            self._browser = await self._launch()
            session = await self._browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            self._process = next(each["id"] for each in processes if each["type"] == "browser")
        return self._browser

    async def _launch(self) -> Browser:
        self._driver = self._driver or asyncio.create_task(async_playwright().start())
        # The sandbox does not start for root, nor where user namespaces are forbidden.
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for sandbox in (False,) if is_root else (True, False):
            try:
                driver = await asyncio.shield(self._driver)
                return await driver.chromium.launch(
                    executable_path=self._path,
                    args=_FLAGS,
                    chromium_sandbox=sandbox,
                    handle_sigint=False,  # Ctrl-C reaches the driver too, but stopping is ours to do
                    timeout=90_000,
                )
            except Exception as error:  # a driver that has died raises plain Exceptions
                why = (re.findall(r"\[err\] (.+)", str(error)) or [str(error).partition("\n")[0]])[-1]
                if "sandbox" not in str(error).lower():
                    break
        raise CrawlerError(f"the browser {self._path} did not start: {why[:300]}")

    async def close(self) -> None:
        if self._driver is None:
            return
        if self._browser and self._browser.is_connected():
            try:
                await asyncio.wait_for(self._browser.close(), 0.7)
            except (Error, TimeoutError):
                if self._process:
                    with contextlib.suppress(OSError):
                        os.kill(self._process, getattr(signal, "SIGKILL", signal.SIGTERM))
        with contextlib.suppress(Exception):
            driver = await self._driver
            await driver.stop()
