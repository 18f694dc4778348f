"""Finding a Scrapy spider and its project's settings, as Scrapy's own commands do."""

import ast
import asyncio
import inspect
import logging
import os
import re
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

import scrapy
from scrapy.commands.runspider import _import_file
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.conf import closest_scrapy_cfg, get_config
from scrapy.utils.log import configure_logging
from scrapy.utils.project import get_project_settings, inside_project
from scrapy.utils.spider import iter_spider_classes
from twisted.internet import asyncioreactor

from crawler.config.values import as_plain_text
from crawler.errors import ConfigError
from crawler.extras import install_command
from crawler.spider.base import logger
from crawler.spider.mistakes import check_arguments, stopping_with
from crawler.spider.scrapy import REQUIREMENT, VERSION, patches
from crawler.spider.scrapy import settings as translation
from crawler.spider.scrapy.signals import Signals
from crawler.tuning import fast_loop
from crawler.urls import origin_of, resolve

_ORIGIN = re.compile(r"https?://[^/?#\s]+")


class SpiderClass:
    """A spider's class and its project's settings. Making one runs the project's modules."""

    def __init__(self, name_or_file: str, overrides: Mapping[str, str]) -> None:
        """`overrides` are the settings of -s."""
        if scrapy.version_info[:2] != VERSION:
            raise ConfigError(
                f"Scrapy {scrapy.__version__} cannot be run here. To change it: {install_command(REQUIREMENT)}"
            )
        if "twisted.internet.reactor" not in sys.modules:  # before the project can import the default one
            asyncio.set_event_loop(fast_loop())
            asyncioreactor.install(fast_loop())  # type: ignore[no-untyped-call]
            patches.apply()
        if closest_scrapy_cfg() and get_config().get("settings", "default", fallback="").startswith("crawler."):
            raise ConfigError("the Scrapy project's package is named crawler, as this program's is; rename it")
        with stopping_with(ConfigError):
            self.settings = get_project_settings()
            self.settings.setdict(dict(overrides), "cmdline")
            self.kind = _in_file(name_or_file) if os.path.isfile(name_or_file) else _named(name_or_file, self.settings)


def _in_file(path: str) -> type[scrapy.Spider]:
    if kinds := list(iter_spider_classes(_import_file(path))):
        return kinds[-1]
    raise ConfigError(f"{path} holds no class that extends scrapy.Spider and has a name")


def _named(name: str, settings: Settings) -> type[scrapy.Spider]:
    if not inside_project():
        raise ConfigError(f"--spider names no file, and there is no Scrapy project here: {name}")
    loader = get_spider_loader(settings)
    if name not in loader.list():
        raise ConfigError(f"this Scrapy project has no spider {name!r}; it has: {', '.join(sorted(loader.list()))}")
    return loader.load(name)


class Project:
    """A spider that is ready to be opened, once. Raises ConfigError for what cannot be honoured."""

    def __init__(self, found: SpiderClass, arguments: Mapping[str, str]) -> None:
        with stopping_with(ConfigError):
            self.crawler = crawler = Crawler(found.kind, found.settings)
            crawler.signals = Signals(crawler)
            if found.kind.from_crawler.__module__.startswith("scrapy."):  # its own may add arguments
                check_arguments(found.kind, arguments)
            crawler.spider = self.spider = found.kind.from_crawler(crawler, **as_plain_text(arguments))
            _adopt_start_requests(self.spider)
            if crawler.settings["JOBDIR"]:
                vars(self.spider).setdefault("state", {})  # a replay fills it again
            translation.refuse_the_impossible(crawler.settings)
            translation.hand_over(crawler.settings)
            _route_log(crawler.settings)
            crawler._apply_settings()
            translation.refuse_the_impossible(crawler.settings)  # add-ons have had their say
        self.settings = translation.ours(crawler.settings)

    def first_urls(self) -> list[str]:
        """Where it starts, near enough to name the folder and to tell a private site from a public one.

        `start` should run only once the spider is open, so it is consulted last.
        """
        for attribute in ("start_urls", "sitemap_urls"):
            if (urls := getattr(self.spider, attribute, None)) and isinstance(urls, list | tuple):
                return list(urls)
        if domains := getattr(self.spider, "allowed_domains", None):
            return [f"http://{domain}/" for domain in domains if domain]
        with stopping_with(ConfigError):
            return [fast_loop().run_until_complete(self._peek())]

    def named_origins(self) -> set[str]:
        """Those of the URLs in its settings, its attributes and its source, such as that of a local Splash.

        The user wrote them, so they may be private. Ask before the spider has run, when none can be a site's choice.
        """
        attributes = [vars(each) for each in (self.spider, *type(self.spider).__mro__)]
        texts = _texts_in([self.crawler.settings, attributes, _constants_of(type(self.spider))])
        urls = (resolve("about:blank", found[0]) for text in texts if (found := _ORIGIN.match(text)))
        return {origin_of(url) for url in urls if url}

    async def _peek(self) -> str:
        rest = self.spider.start()
        first: list[Any] = []

        async def start() -> AsyncIterator[Any]:
            for each in first:
                yield each
            async for each in rest:
                yield each

        vars(self.spider)["start"] = start
        async for each in rest:
            first.append(each)
            if isinstance(each, scrapy.Request):
                return each.url
        raise ConfigError(f"{type(self.spider).__name__} has nowhere to start: its start() yields no request")


def _texts_in(value: object, levels: int = 5) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif levels and isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(each, levels - 1)


def _constants_of(kind: type) -> list[object]:
    """Those in the file that defines it."""
    try:
        tree = ast.parse(Path(inspect.getfile(kind)).read_bytes())
    except (OSError, TypeError, SyntaxError, ValueError):
        return []
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]


def _adopt_start_requests(spider: Any) -> None:
    """Older projects begin there. This Scrapy no longer calls it, and would run them with no start and no warning."""

    async def start() -> AsyncIterator[Any]:
        for each in spider.start_requests() or ():
            yield each

    if hasattr(spider, "start_requests") and type(spider).start.__module__.startswith("scrapy."):
        spider.start = start


def _route_log(settings: Settings) -> None:
    """Scrapy's own notes, below warnings, would repeat our progress and summary."""
    if settings["LOG_FILE"]:
        configure_logging(settings)
    elif settings.getbool("LOG_ENABLED"):
        root = logging.getLogger()
        root.handlers = root.handlers or list(logger.parent.handlers if logger.parent else ())
        is_verbose = logger.isEnabledFor(logging.DEBUG)
        root.setLevel(
            settings["LOG_LEVEL"] if translation.is_set(settings, "LOG_LEVEL") else logger.getEffectiveLevel()
        )
        for name in ("scrapy", "asyncio", "filelock"):
            logging.getLogger(name).setLevel(root.level if is_verbose else max(root.level, logging.WARNING))
