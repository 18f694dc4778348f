"""Where a run begins: at the URLs that were typed or remembered, or where its spider says."""

from typing import Any, NamedTuple

from crawler.config import Given
from crawler.config.settings import merge
from crawler.errors import ConfigError
from crawler.model import Call
from crawler.policy.scope import ANY_DOMAIN


class Start(NamedTuple):
    urls: list[str]
    calls: list[Call | None]
    domains: list[str]
    spider_settings: Given  # with the spider itself
    is_scrapy: bool = False
    name: str = ""  # of a Scrapy spider


class Starter:
    """A spider's file may read stdin or count its runs. So it is run once, and started once with the same arguments."""

    def __init__(self, given: Given) -> None:
        self._given = given
        self._kind: Any = None
        self._last: tuple[dict[str, str], Start] | None = None

    def start_with(self, saved: Given) -> Start:
        typed = self._given.get("urls", [])
        urls = typed or saved.get("urls", [])
        if not self._given.get("spider"):
            return Start(urls, [None] * len(urls), [], {})
        from crawler.spider.scrapy import is_for_scrapy

        arguments = merge(saved, self._given).get("spider_args", {})
        chosen = {name: value for name, value in arguments.items() if not (typed and name == "start_urls")}
        if self._last is None or self._last[0] != chosen:
            load = self._load_scrapy if is_for_scrapy(self._given["spider"]) else self._load_ours
            self._last = chosen, load(arguments, urls, bool(typed))
        return self._last[1]

    def _load_ours(self, arguments: dict[str, str], urls: list[str], were_typed: bool) -> Start:
        from crawler.spider.loading import class_in, load

        self._kind = self._kind or class_in(self._given["spider"])
        loaded = load(self._kind, arguments, urls, were_typed)
        urls, calls = [url for url, _ in loaded.start], [call for _, call in loaded.start]
        return Start(urls, calls, loaded.domains, loaded.settings | {"spider": loaded.spider})

    def _load_scrapy(self, arguments: dict[str, str], urls: list[str], were_typed: bool) -> Start:
        from crawler.spider.scrapy import require_scrapy

        require_scrapy(self._given["spider"])
        if were_typed or self._given.get("extract"):
            raise ConfigError("a Scrapy spider says where it starts and what it extracts: give it no URL and no rules")
        from crawler.spider.scrapy.project import Project, SpiderClass

        self._kind = self._kind or SpiderClass(self._given["spider"], self._given.get("scrapy_settings", {}))
        project = Project(self._kind, arguments)
        urls = project.first_urls()
        # Its own offsite middleware keeps it to its allowed_domains.
        settings = project.settings | {"spider": project}
        return Start(urls, [None] * len(urls), [ANY_DOMAIN], settings, is_scrapy=True, name=project.spider.name)
