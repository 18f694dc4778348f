"""Copy a site into a folder, or extract data from it. Each name is imported when it is first used."""

TYPE_CHECKING = False  # as in typing, which takes longer to import than all of this
if TYPE_CHECKING:
    from crawler.api import Crawl, Folder, Page, crawl, extract, open_folder, run
    from crawler.errors import ConfigError, CrawlerError, FolderError, LoginError
    from crawler.spider.base import Spider
    from crawler.spider.items import DropItem
    from crawler.spider.request import FormRequest, JsonRequest, Request
    from crawler.spider.response import Failure, Response
    from crawler.spider.selectors import Selector
    from crawler.store.folder import Status
    from crawler.version import __version__

__all__ = [
    "ConfigError",
    "Crawl",
    "CrawlerError",
    "DropItem",
    "Failure",
    "Folder",
    "FolderError",
    "FormRequest",
    "JsonRequest",
    "LoginError",
    "Page",
    "Request",
    "Response",
    "Selector",
    "Spider",
    "Status",
    "__version__",
    "crawl",
    "extract",
    "open_folder",
    "run",
]

_HOMES = {
    "api": ("Crawl", "Folder", "Page", "crawl", "extract", "open_folder", "run"),
    "errors": ("ConfigError", "CrawlerError", "FolderError", "LoginError"),
    "spider.base": ("Spider",),
    "spider.items": ("DropItem",),
    "spider.request": ("FormRequest", "JsonRequest", "Request"),
    "spider.response": ("Failure", "Response"),
    "spider.selectors": ("Selector",),
    "store.folder": ("Status",),
    "version": ("__version__",),
}
_FROM_SCRAPY = {
    "Item": "an item is a dict or a dataclass",
    "Field": "an item is a dict or a dataclass",
    "CrawlSpider": "import scrapy itself; or extend Spider, and use response.follow_all",
    "SitemapSpider": "a crawl with [[extract]] rules reads sitemaps",
}

if not TYPE_CHECKING:  # or a type checker would let any name pass

    def __getattr__(name):
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"crawler.{home}"), name)
                return globals()[name]
        hint = f": {_FROM_SCRAPY[name]}" if name in _FROM_SCRAPY else ""
        raise AttributeError(f"module 'crawler' has no attribute {name!r}{hint}")

    def __dir__():
        return __all__
