"""Reading one page or document from its site. It is a crawl of one URL that keeps nothing, so all its rules apply."""

import contextlib
from functools import partial
from typing import Unpack

from crawler import limits
from crawler.api.background import finish
from crawler.api.given import given_to
from crawler.api.keywords import Keywords
from crawler.api.running import Mode, open_run, plan_run
from crawler.config import Given
from crawler.errors import ConfigError, CrawlerError
from crawler.fetch.body import content_of
from crawler.index.reading import Reading, part_of
from crawler.markdown.kinds import check_size, kind_of
from crawler.markdown.reading import text_of
from crawler.markdown.text import Selectors
from crawler.model import RENDERED_TYPE, Settled
from crawler.read import Unreadable
from crawler.read.html import Document
from crawler.runs.plan import Plan
from crawler.store.names import natural_name

_ONE_URL = {
    "output": "-",
    "max_depth": 0,
    "assets": False,
    "also": [],
    "urls_file": None,
    "spider": None,
    "extract": [],
}


class _Answered(Exception):
    """Ends the run, which would go on to ask again in order to be sure that it is complete."""


def read(url: str, **settings: Unpack[Keywords]) -> Reading:
    """One live page or document as Markdown, or one section of it if `url` has an anchor. It leaves nothing on disk.

    Keywords are the settings, such as `render`, `cookies` and `content`. Raises CrawlerError.
    """
    if "output" in settings:
        raise ConfigError("read() keeps nothing, so it takes no output")
    return read_live(url, given_to("read()", settings))


def read_live(url: str, given: Given) -> Reading:
    anchor = url.partition("#")[2]
    plan = plan_run(given | _ONE_URL | {"urls": [url]}, Mode.CRAWL)
    answer, body = finish(partial(_fetch, plan))
    url, response, rendered = answer.target.url, answer.visit.response, answer.visit.rendered
    kind, content_type = _kind_of(answer), RENDERED_TYPE if rendered else response.headers.get("content-type", "")
    if not (kind or answer.is_page):
        raise CrawlerError(f"{url} is neither a page nor a document, but {response.content_type}", url=url)
    selectors = Selectors(plan.settings.content, tuple(plan.settings.drop))
    try:
        if kind:
            check_size(response.body.size, kind)
        text, relations = text_of(url, body, content_type, kind, selectors, had_login=plan.signed_in)
    except Unreadable as error:
        raise CrawlerError(f"cannot read {url}: {error}", url=url, status=response.status) from None
    if relations.lacks_content:
        raise CrawlerError(f"the selector {selectors.content!r} matches nothing in {url}", url=url)
    anchor = "" if anchor.startswith(("/", "!")) else anchor  # that is an app's route
    return part_of(text, anchor, lambda: None if kind else Document.from_bytes(url, body, content_type))


def _kind_of(answer: Settled) -> str:
    response = answer.visit.response
    disposition = response.headers.get("content-disposition", "")
    return kind_of(response.content_type, "".join(natural_name(answer.target.url, response.content_type, disposition)))


async def _fetch(plan: Plan) -> tuple[Settled, bytes]:
    answers: list[tuple[Settled, bytes]] = []

    async def listen(settled: Settled) -> None:
        if settled.decision.new_copy:
            body = settled.visit.response.body
            is_wanted = (settled.is_page or _kind_of(settled)) and body.size <= limits.DOCUMENT_BYTES
            answers.append((settled, settled.visit.rendered or (content_of(body) if is_wanted else b"")))
            raise _Answered

    with open_run(plan, Mode.CRAWL) as running:
        with contextlib.suppress(_Answered):
            await running.to_the_end(listen)
        if not answers:
            url = plan.settings.urls[0]
            raise running.error() or CrawlerError(f"{url} gave nothing to read", url=url)
    return answers[0]
