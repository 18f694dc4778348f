"""What happens on the driver to each scraped page: its items go through the pipelines, and its errors are counted."""

import contextlib
import inspect
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from crawler.config import Settings
from crawler.errors import CrawlerError
from crawler.model import Call, Harvest, Reason, Response, Visit
from crawler.spider import items
from crawler.spider.base import Spider, logger
from crawler.spider.mistakes import USER_ERRORS, Mistake, awaited, blaming, failed, stopping_with

Pipelines = Callable[[str, Call | None, Visit], Awaitable[Visit]]

_SAME_ERRORS = 20
_SAME_SHARE = 0.9


def check(spider: Spider) -> None:
    for pipeline in spider.pipelines:
        if not hasattr(pipeline, "process_item") and (isinstance(pipeline, type) or not callable(pipeline)):
            raise Mistake(f"{pipeline!r} is no pipeline: write a function of the item, or a class with process_item")


@contextlib.asynccontextmanager
async def running_pipelines(settings: Settings) -> AsyncIterator[Pipelines | None]:
    spider: Spider | None = settings.spider
    if spider is None:
        yield None
        return
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_exit(partial(_tell_closed, spider))
        stages = []
        for listed in spider.pipelines:
            with stopping_with(CrawlerError):
                pipeline = listed() if isinstance(listed, type) else listed
            await _hook(pipeline, "open", spider)
            stack.push_async_callback(_hook, pipeline, "close", spider)
            stages.append(getattr(pipeline, "process_item", pipeline))
        line = _Line(stages, spider)
        yield line.process
    if line.dropped:
        logger.info(f"Items dropped by pipelines: {line.dropped:,}.")


async def _hook(pipeline: Any, name: str, spider: Spider) -> None:
    if hook := getattr(pipeline, name, None) or getattr(pipeline, f"{name}_spider", None):
        with stopping_with(CrawlerError):
            await awaited(hook(*_spider_if_wanted(hook, 0, spider)))


async def _tell_closed(spider: Spider, error_kind: type[BaseException] | None, *_: object) -> None:
    if closed := getattr(spider, "closed", None):
        with stopping_with(CrawlerError):
            await awaited(closed("shutdown" if error_kind else "finished"))


def _spider_if_wanted(function: Callable[..., Any], others: int, spider: Spider) -> tuple[Spider, ...]:
    """A pipeline's function may take the spider as one more argument."""
    try:
        names = list(inspect.signature(function).parameters.values())[others:]
    except ValueError:  # a built-in
        return ()
    required = names and names[0].default is names[0].empty and names[0].kind <= names[0].POSITIONAL_OR_KEYWORD
    return (spider,) if required or (names and names[0].name == "spider") else ()


class _Line:
    def __init__(self, stages: list[Callable[..., Any]], spider: Spider) -> None:
        self.dropped = 0
        self._stages = [(stage, _spider_if_wanted(stage, 1, spider)) for stage in stages]
        self._pages: Counter[str] = Counter()  # by callback
        self._errors: Counter[tuple[str, str]] = Counter()  # by callback and place

    async def process(self, url: str, call: Call | None, visit: Visit) -> Visit:
        if visit.harvest and visit.harvest.objects:
            try:
                visit = replace(visit, harvest=Harvest(visit.harvest.requests, await self._kept(url, visit.harvest)))
            except USER_ERRORS as error:
                visit = Visit(failed(visit.response, error))
        self._watch((call and call.callback) or "parse", visit.response)
        return visit

    async def _kept(self, url: str, harvest: Harvest) -> list[bytes]:
        kept = []
        for item in harvest.objects:
            try:
                kept.append(await self._pass(item))
            except items.DropItem as why:
                self.dropped += 1
                logger.debug("Dropped an item of %s: %s", url, why)
        return kept

    async def _pass(self, item: Any) -> bytes:
        for stage, more in self._stages:
            with blaming(stage):
                item = await awaited(stage(item, *more))
                items.check(item, "a pipeline must raise DropItem or return the item")
        with blaming(self._stages[-1][0]):
            return items.encode(item)

    def _watch(self, callback: str, response: Response) -> None:
        """Stop once nearly all of one callback's pages have failed at one place: the rest would only do the same."""
        has_failed = response.problem == Reason.USER_CODE
        if not (has_failed or response.status == 200):
            return
        self._pages[callback] += 1
        if has_failed:
            self._errors[key := (callback, response.detail.partition(": ")[0])] += 1
            if self._errors[key] >= max(_SAME_ERRORS, _SAME_SHARE * self._pages[callback]):
                raise CrawlerError(
                    f"stopped early, as {self._errors[key]} pages failed at the same place. {response.detail}\n"
                    "After the fix, add --retry-failed to run those pages again."
                )
