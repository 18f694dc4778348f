"""Every setting, defined once: this gives its TOML key, its flag, its help text and its Python keyword."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cached_property
from typing import Any

from crawler.config import values as v
from crawler.errors import ConfigError
from crawler.version import __version__

Given = dict[str, Any]  # checked values, of only the settings that someone set

_TO_ONE_SITE = 8
_TO_ALL_SITES = 1024  # most of which are for sites that stay silent: see frontier/schedule.py


class Keep(Enum):
    """What a crawl folder remembers of a setting."""

    VALUE = auto()
    NEED = auto()  # only that it was set: a secret, or code to run, must be given again
    NOTHING = auto()


@dataclass(frozen=True)
class Definition:
    default: Any  # as written in TOML
    check: v.Check
    metavar: str  # empty for a switch, and for a table that has no flag
    help: str
    keep: Keep


def _setting(default: Any, check: v.Check, metavar: str, help: str, keep: Keep = Keep.VALUE) -> Any:
    definition = Definition(default, check, metavar, help, keep)
    return field(default_factory=lambda: check(default), metadata={"is": definition}, repr=keep is Keep.VALUE)


# fmt: off
@dataclass(frozen=True)
class Settings:
    urls: list[str] = _setting(
        [], v.texts, "URL", "the start URLs")
    urls_file: str | None = _setting(
        "none", v.optional(v.existing_file), "FILE", "a file that lists start URLs, one to a line", Keep.NOTHING)
    output: str | None = _setting(
        "", lambda value: None if value in (None, "") else v.path(value), "DIR",
        "the directory to crawl into, by default named after the host or list; - prints URLs and keeps nothing",
        Keep.NOTHING)

    concurrency: int | None = _setting(
        "auto", lambda value: None if str(value).lower() in ("auto", "none") else v.whole_number(1, 10_000)(value), "N",
        "the most parallel requests; auto is 8 connections to each site, with many sites side by side")
    delay: float = _setting(
        "0s", v.duration, "TIME", "the least wait between two requests to one host, to keep the rate down")
    timeout: float = _setting(
        "30s", v.positive(v.duration), "TIME", "how long a server may send nothing")
    retries: int = _setting(
        3, v.whole_number(0, 100), "N", "how many more times a failing URL is asked for")

    scope: str = _setting(
        "host", v.Choice("host", "prefix", "domain"), "SCOPE",
        "host: the start URL's host; prefix: its folder, and no parent; domain: its subdomains too")
    include: list[str] = _setting(
        [], v.texts, "PATTERN", "follow only links that hold one of these; * is the only wildcard")
    exclude: list[str] = _setting(
        [], v.texts, "PATTERN", "never fetch a URL that holds one of these")
    assets: bool = _setting(
        True, v.switch, "", "save the images, styles, scripts and fonts that pages need")
    external_assets: bool = _setting(
        False, v.switch, "", "save assets from other hosts too")
    also: list[str] = _setting(
        [], v.links, "URL", "save these files too, which no page names; `crawler serve` lists them", Keep.NOTHING)
    max_depth: int | None = _setting(
        "none", v.optional(v.whole_number(0)), "N", "limit the levels of links to follow from a start URL")
    max_pages: int | None = _setting(
        "none", v.optional(v.whole_number(1)), "N", "limit the HTML pages to save; assets do not count")
    max_pages_per_site: int | None = _setting(
        "none", v.optional(v.whole_number(1)), "N", "limit the HTML pages to save of each start URL's site")
    max_time: float | None = _setting(
        "none", v.optional(v.positive(v.duration)), "TIME", "limit how long each run lasts; it can be resumed")
    max_file_size: int | None = _setting(
        "4GB", v.optional(v.positive(v.size)), "SIZE", "skip any body larger than this")
    ignore_robots: bool = _setting(
        False, v.switch, "", "ignore robots.txt and nofollow, for a site of your own")
    views: bool = _setting(
        False, v.switch, "", "also fetch the views of pages: histories, edit forms, sort orders, feeds")
    release: list[str] = _setting(
        [], v.texts, "PATTERN", "fetch these although they look like views, traps or actions; * takes in no action")
    accept_changes: bool = _setting(
        False, v.switch, "", "for this run, believe a site that gives many URLs one answer", Keep.NOTHING)

    quick: bool = _setting(
        False, v.switch, "", "in a refresh, ask only for what the sitemaps say has changed, and a sample", Keep.NOTHING)
    keep: int | None = _setting(
        "all", lambda value: None if value is None or str(value).lower() == "all" else v.whole_number(0)(value), "N",
        "for how many refreshes back the folder keeps each earlier text and file")

    content: str | None = _setting(
        "none", v.optional(v.css_selector), "SELECTOR",
        "the main content of each page, for a site where the crawler's own choice is wrong")
    drop: list[str] = _setting(
        [], v.css_selectors, "SELECTOR", "what is never a part of the content")

    user_agent: str = _setting(
        f"SiteCrawler/{__version__}", v.text, "TEXT", "the User-Agent header")
    robots_agent: str | None = _setting(
        "none", v.optional(v.text), "NAME", "the name to look for in robots.txt, if not that in user_agent")
    cookies: str | None = _setting(
        "none", v.optional(v.existing_file), "FILE", "a cookies.txt exported from a browser", Keep.NOTHING)
    auth: str | None = _setting(
        "none", v.optional(v.user_and_password), "USER:PASSWORD",
        "a username and password, for a login by Basic or Digest auth", Keep.NEED)
    proxy: str | None = _setting(
        "none", v.optional(v.proxy), "URL", "an HTTP or SOCKS proxy; without one, http_proxy and its kin apply")
    ca_file: str | None = _setting(
        "none", v.optional(v.existing_file), "FILE", "more certificate authorities to trust, in PEM")
    insecure: bool = _setting(
        False, v.switch, "", "do not verify TLS (SSL) certificates")

    spider: Any = _setting(
        "none", v.optional(v.spider), "FILE", "a spider's Python file, or its name in a Scrapy project", Keep.NEED)
    render: str = _setting(
        "never", v.Choice("never", "auto", "always"), "WHEN",
        "run JavaScript (JS) in a headless browser: never, auto (where a page needs it) or always")
    wait_for: str | None = _setting(
        "none", v.optional(v.text), "SELECTOR", "a rendered page is ready once this CSS selector matches")
    click: list[str] = _setting(
        [], v.texts, "SELECTOR", "on a rendered page, click what matches, again while that brings something new")
    chromium: str | None = _setting(
        "none", v.optional(v.existing_file), "FILE", "the browser to use, if not the one on PATH", Keep.NOTHING)
    ray: str | None = _setting(
        "none", v.optional(v.text), "ADDRESS", "run the visits on this Ray cluster", Keep.NOTHING)

    headers: dict[str, str] = _setting(
        {}, v.headers, "'NAME: VALUE'", "more request headers, sent to the start URL's site alone", Keep.NEED)
    spider_args: dict[str, str] = _setting(
        {}, v.table(v.spider_argument), "NAME=VALUE", "arguments for the spider")
    scrapy_settings: dict[str, str] = _setting(
        {}, v.table(v.secret), "NAME=VALUE", "settings for a Scrapy spider, over its project's", Keep.NOTHING)
    login: dict[str, Any] | None = _setting(
        {}, lambda value: v.login(value) if value else None, "",
        "a login form: the page that holds it, and what to type", Keep.NEED)
    extract: list[dict[str, Any]] = _setting(
        [], v.extraction_rules, "", "rules that turn pages into items")

    @property
    def agent_for_robots(self) -> str:
        return self.robots_agent or self.user_agent

    @property
    def most_to_one_site(self) -> int:
        return self.concurrency or _TO_ONE_SITE

    @cached_property
    def most_in_flight(self) -> int:
        """What a browser can take does not grow with the number of sites."""
        if self.concurrency or self.render != "never" or len(self.urls) < 2:
            return self.most_to_one_site
        from crawler.urls import site_of

        return min(_TO_ONE_SITE * len(set(map(site_of, self.urls))), _TO_ALL_SITES)
# fmt: on


DEFINITIONS: dict[str, Definition] = {each.name: each.metadata["is"] for each in fields(Settings)}
_HELPS = {key: each.help for key, each in DEFINITIONS.items()}


def flag_of(key: str) -> str:
    irregular = {"headers": "--header", "spider_args": "--arg", "scrapy_settings": "--set"}
    return irregular.get(key, "--" + key.replace("_", "-"))


def check(raw: Mapping[str, Any], source: str | None) -> Given:
    """Check settings from `source`, which errors name. None stands for the command line."""
    try:
        given = v.fixed_table(raw, _HELPS)
    except ValueError as error:
        raise ConfigError(f"{source} {error}") from None
    for key, value in given.items():
        try:
            given[key] = DEFINITIONS[key].check(value)
        except ValueError as error:
            raise ConfigError(f"{source}: {key} {error}" if source else f"{flag_of(key)} {error}") from None
    return given


def merge(under: Given, over: Given) -> Given:
    """Headers, and a spider's arguments and settings, are merged name by name; anything else is replaced whole."""
    by_name = {"headers", "spider_args", "scrapy_settings"} & under.keys() & over.keys()
    return under | over | {key: under[key] | over[key] for key in by_name}
