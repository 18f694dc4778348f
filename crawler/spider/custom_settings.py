"""A spider's `custom_settings`, in our names or in Scrapy's."""

from collections.abc import Mapping
from typing import Any

from crawler.config import DEFINITIONS, Given, check
from crawler.errors import ConfigError

_SAME_AS = {
    "CONCURRENT_REQUESTS": "concurrency",
    "CONCURRENT_REQUESTS_PER_DOMAIN": "concurrency",
    "DOWNLOAD_DELAY": "delay",
    "DOWNLOAD_TIMEOUT": "timeout",
    "RETRY_TIMES": "retries",
    "DEFAULT_REQUEST_HEADERS": "headers",
}
_LIMITS = {  # where Scrapy writes 0 for none
    "DEPTH_LIMIT": "max_depth",
    "CLOSESPIDER_PAGECOUNT": "max_pages",
    "CLOSESPIDER_TIMEOUT": "max_time",
    "DOWNLOAD_MAXSIZE": "max_file_size",
}
_INSTEAD = {
    "ITEM_PIPELINES": "write `pipelines = [...]` in the spider",
    "DOWNLOADER_MIDDLEWARES": "write `middleware = [...]` in the spider",
    "FEEDS": "items go to DIR/items.jsonl, and -O FILE writes other formats",
}
# These choose the folder and the spider, which is done before the spider is read.
_NOT_ITS_OWN = ("urls", "urls_file", "output", "spider", "spider_args", "scrapy_settings")


def translate(custom: Mapping[str, Any], source: str) -> Given:
    raw = {}
    for key, value in custom.items():
        if key in _SAME_AS:
            raw[_SAME_AS[key]] = value
        elif key in _LIMITS:
            raw[_LIMITS[key]] = value or None
        elif key == "ROBOTSTXT_OBEY":
            raw["ignore_robots"] = not value
        elif str(key).isupper() and key.lower() not in DEFINITIONS:
            instead = _INSTEAD.get(key, "remove it; `crawler crawl --help` lists those that there are")
            raise ConfigError(f"{source}: there is no setting {key} here: {instead}")
        else:
            raw[key] = value
    given = check(raw, source)
    for key in given.keys() & _NOT_ITS_OWN:
        raise ConfigError(f"{source}: a spider cannot set {key}; give it as a flag or in the config")
    return given
