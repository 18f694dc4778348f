"""A Scrapy project beside our engine: the project asks, and the engine fetches and saves."""

import asyncio

from crawler.model import Stop
from crawler.runs.engine import Engine
from crawler.runs.live_answers import LiveAnswers
from crawler.runs.new_items import NewItems
from crawler.runs.plan import Plan
from crawler.spider.scrapy.engine import Engine as ScrapyEngine
from crawler.store.answers import AnswerLog
from crawler.store.folder import CrawlFolder


class ScrapyRun:
    def __init__(self, plan: Plan, folder: CrawlFolder, engine: Engine, *, starts_over: bool) -> None:
        settings = plan.settings
        self._log = AnswerLog(folder.path)
        if starts_over:
            self._log.clear()
        new_items = NewItems(folder, accept_changes=settings.accept_changes)
        self._answers = answers = LiveAnswers(folder, self._log, engine, new_items)
        engine.visit, engine.after_decision = answers.visit, answers.after_decision
        self._spider = ScrapyEngine(settings.spider, settings, answers, signed_in=plan.signed_in)

    async def run(self) -> None:
        watching = asyncio.create_task(self._answers.watch())
        try:
            await self._spider.run()
        finally:
            watching.cancel()

    def finish(self) -> Stop | None:
        return self._answers.finish()

    def close(self) -> None:
        self._log.close()
