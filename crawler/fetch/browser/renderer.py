"""A served page to a rendered one. Whatever goes wrong on the way becomes the Outcome's problem."""

from playwright.async_api import Error

from crawler.config import Settings
from crawler.fetch.body import set_content
from crawler.fetch.browser.chromium import Chromium
from crawler.fetch.browser.downloads import Downloads, wait_asked
from crawler.fetch.browser.gateway import Gateway, Incomplete, Rules
from crawler.fetch.browser.tab import TabFailed
from crawler.model import Job, Outcome, Reason
from crawler.parse.html import Document
from crawler.parse.shell import is_shell


class Renderer:
    def __init__(self, settings: Settings, rules: Rules, downloads: Downloads) -> None:
        self._chromium = Chromium(settings)
        self._rules = rules
        self._downloads = downloads

    async def render(self, job: Job, outcome: Outcome, encoding: str) -> Document | None:
        """Fills in `rendered`, and adds the cookies and links that the scripts made. None if the page failed.

        Raises OverLimit, and CrawlerError if there is no browser to be had.
        """
        try:
            try:
                return await self._try(job, outcome, encoding, fresh=False)
            except TabFailed as failure:
                if not failure.blameless:
                    raise
                return await self._try(job, outcome, encoding, fresh=True)
        except (Incomplete, TabFailed) as failure:
            if isinstance(failure, Incomplete) and failure.refusal:
                _take_for_own(outcome, failure.refusal)
            else:
                outcome.problem, outcome.detail = Reason.RENDER_FAILED, str(failure)
            outcome.links = {}
            return None

    async def _try(self, job: Job, outcome: Outcome, encoding: str, *, fresh: bool) -> Document:
        gateway = Gateway(job, self._rules, self._downloads)
        try:
            async with self._chromium.tab(fresh=fresh) as tab:
                html = await tab.render(job, outcome, gateway)
        except (Error, TimeoutError):
            raise TabFailed("the browser could not open a tab", blameless=True) from None
        finally:
            outcome.cookies += gateway.cookies
        page = Document(job.url, html, encoding)
        if gateway.missed and is_shell(page):
            raise Incomplete(gateway.missed)
        outcome.rendered = html.encode() or b"\n"
        for found in (page.links(), gateway.links):
            for role, urls in found.items():
                outcome.links[role] = list(dict.fromkeys([*outcome.links.get(role, ()), *urls]))
        return page

    async def close(self) -> None:
        await self._chromium.close()


def _take_for_own(outcome: Outcome, refusal: Outcome) -> None:
    """Make it the page that was refused, so that the frontier slows down and tries the page again."""
    outcome.status = refusal.status
    outcome.headers = {"retry-after": f"{wait_asked(refusal):.1f}"} if "retry-after" in refusal.headers else {}
    set_content(outcome, b"")
