"""From the `spider` setting to a spider that is ready to run, and its first requests."""

import asyncio
import inspect
import re
from collections import Counter
from collections.abc import AsyncIterable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from crawler.config import Given
from crawler.config.values import as_plain_text
from crawler.errors import ConfigError
from crawler.model import Call
from crawler.spider import calls, custom_settings, middleware, pipelines
from crawler.spider.base import Spider
from crawler.spider.files import spider_in
from crawler.spider.mistakes import Mistake, blaming, check_arguments, stopping_with
from crawler.spider.request import Request
from crawler.urls import parse_typed, site_of

Start = list[tuple[str, Call | None]]

_PASSWORD = re.compile(r"^(\w+://)?[^/?#]*@")


@dataclass(frozen=True)
class Loaded:
    spider: Spider
    settings: Given
    start: Start
    domains: list[str]
    borrowed_start: bool  # it names no start of its own, so it has the folder's


def load(spider: Any, args: Mapping[str, str], urls: list[str], urls_were_typed: bool) -> Loaded:
    """`spider` is a file, a class or an instance. `urls` were typed, or else are the folder's. Raises ConfigError."""
    arguments = as_plain_text(args)
    remembered = [url for url in arguments.pop("start_urls", "").split("\t") if url]
    chosen = urls if urls_were_typed else remembered
    with stopping_with(ConfigError):
        instance = _instantiate(spider, arguments)
        settings = _settings_of(instance)
        _check(instance)
        if chosen:
            instance.start_urls = chosen
        start = _start(instance, chosen)
        if borrowed := not start:
            instance.start_urls = urls
            start = _start(instance, urls)
    if not start:
        raise ConfigError(f"{type(instance).__name__} has nowhere to start: give it start_urls, or type a URL")
    if urls_were_typed:  # kept as an argument, so that they still replace the spider's own when it continues
        settings["spider_args"] = {"start_urls": "\t".join(_PASSWORD.sub(r"\1", url) for url in urls)}
    return Loaded(instance, settings, start, [each.lower() for each in instance.allowed_domains or ()], borrowed)


def class_in(spider: Any) -> Any:
    """The class in a spider's file, which this runs. A class or an instance is given back as it is."""
    with stopping_with(ConfigError):
        return spider_in(spider) if isinstance(spider, str) else spider


def _instantiate(spider: Any, arguments: dict[str, str]) -> Spider:
    if isinstance(spider, Spider):
        vars(spider).update(arguments)
        return spider
    kind = class_in(spider)
    if not (isinstance(kind, type) and issubclass(kind, Spider)):
        raise ConfigError(f"spider must be a file, or a class that extends crawler.Spider, not {spider!r}")
    check_arguments(kind, arguments)
    return kind(**arguments)


def _settings_of(spider: Spider) -> Given:
    custom = {**getattr(spider, "settings", {}), **(spider.custom_settings or {})}
    return custom_settings.translate(custom, f"{type(spider).__name__}.custom_settings")


def _check(spider: Spider) -> None:
    for name in ("start_urls", "allowed_domains", "pipelines", "middleware", "handle_httpstatus_list"):
        value = getattr(spider, name)
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise Mistake(f"{type(spider).__name__}.{name} must be a list")
    for domain in spider.allowed_domains:
        if not isinstance(domain, str) or "/" in domain:
            raise Mistake(f"allowed_domains holds names such as example.com, not {domain!r}")
    pipelines.check(spider)
    middleware.check(spider)


def _start(spider: Spider, chosen: list[str]) -> Start:
    begin = getattr(spider, "start", None)
    if not callable(begin):  # `-a start=5` is only an argument
        if type(spider).start_requests is Spider.start_requests:
            return _start_at_urls(spider)
        begin = spider.start_requests
    if chosen:  # its own code will make Requests of them, which need a scheme
        spider.start_urls = [url if "://" in url else parse_typed(url)[0] for url in chosen]
    requests = begin()
    made: Counter[tuple[str, bytes]] = Counter()
    with blaming(begin), blaming(requests):
        if isinstance(requests, AsyncIterable) or inspect.isawaitable(requests):
            with ThreadPoolExecutor(1) as thread:  # this thread may be running a loop already
                start = thread.submit(asyncio.run, _gather(requests, spider, made)).result()
        else:
            start = [_entry(request, spider, made) for request in requests or ()]
    if chosen and start and _sites(chosen).isdisjoint(_sites(url for url, _ in start)):
        raise Mistake(f"{type(spider).__name__} makes its own start requests, and took no notice of the URL given")
    return start


def _start_at_urls(spider: Spider) -> Start:
    # With nothing to parse pages, it is the plain crawl, with the spider's middleware and pipelines.
    plain = not hasattr(spider, "parse") and (spider.pipelines or spider.middleware)
    return [(url, None) if plain else _entry(Request(url), spider, Counter()) for url in spider.start_urls]


async def _gather(requests: Any, spider: Spider, made: Counter[tuple[str, bytes]]) -> Start:
    with blaming(requests):
        if isinstance(requests, AsyncIterable):
            return [_entry(request, spider, made) async for request in requests]
        return [_entry(request, spider, made) for request in await requests or ()]


def _entry(request: Any, spider: Spider, made: Counter[tuple[str, bytes]]) -> tuple[str, Call]:
    """`made` counts the requests so far."""
    if not isinstance(request, Request):
        raise Mistake(f"a spider starts with Requests, not {type(request).__name__}")
    call, earlier = calls.to_call(request, spider), made[request.url, request.body]
    made[request.url, request.body] += 1
    return request.url, replace(call, repeat=str(earlier)) if request.dont_filter and earlier else call


def _sites(urls: Iterable[str]) -> set[str]:
    return {site_of(parse_typed(url)[0]) for url in urls}
