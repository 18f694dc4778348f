"""Which URLs of a crawl a person may mean by what they typed."""

import re

from crawler.errors import ConfigError
from crawler.store.folder import CrawlFolder
from crawler.urls import parse_typed, resolve, site_of

_LIKE_A_HOST = re.compile(r"[^/]*[.:][^/]*(?<!\.html)(?<!\.htm)(?<!\.php)(/|$)").match


def readings(folder: CrawlFolder, typed: str) -> list[str]:
    """The likeliest first. `typed` is a whole URL, one without its scheme, or a path."""
    entries = [*(entry.url for entry in folder.entries()[:1]), folder.settings["urls"][0]]
    if typed.startswith("/") and not typed.startswith("//"):
        urls = [resolve(entry, typed) for entry in entries]
    else:
        urls = [parse_typed(typed, scheme)[0] for scheme in (entries[0].partition(":")[0], "https", "http")]
        if "//" not in typed and site_of(urls[0] or "") not in map(site_of, entries):  # docs/a.html names no host
            paths = [resolve(entries[0], typed), resolve(entries[0], f"/{typed}")]
            urls = urls + paths if _LIKE_A_HOST(typed) else paths + urls
    if not any(urls):
        raise ConfigError(f"{typed!r} is not a valid URL")
    found, route = list(filter(None, urls)), typed.partition("#")[2]
    return [f"{url}#{route}" for url in found if route.startswith(("/", "!"))] + found
