"""Copy a site into a folder, or extract data from it. Each name is imported when it is first used."""

TYPE_CHECKING = False  # as in typing, which takes longer to import than all of this
if TYPE_CHECKING:
    from crawler.api.audits import AuditFinding, AuditResult, audit
    from crawler.api.changes import Changes, Diff
    from crawler.api.check_results import CheckResult, LinkFinding
    from crawler.api.checks import check
    from crawler.api.crawls import Crawl, crawl, extract, refresh, resume, run, run_async
    from crawler.api.damage import Verification
    from crawler.api.exports import ExportResult
    from crawler.api.failures import FailedUrl
    from crawler.api.folders import Folder, open_folder
    from crawler.api.pages import Page
    from crawler.api.projects import new_project
    from crawler.errors import ConfigError, CrawlerError, FolderError, LoginError
    from crawler.spider.base import Spider
    from crawler.spider.items import DropItem
    from crawler.spider.request import FormRequest, JsonRequest, Request
    from crawler.spider.response import Failure, Response
    from crawler.spider.selectors import Selector
    from crawler.store.folder import Status
    from crawler.version import __version__

__all__ = [
    "AuditFinding",
    "AuditResult",
    "Changes",
    "CheckResult",
    "ConfigError",
    "Crawl",
    "CrawlerError",
    "Diff",
    "DropItem",
    "ExportResult",
    "FailedUrl",
    "Failure",
    "Folder",
    "FolderError",
    "FormRequest",
    "JsonRequest",
    "LinkFinding",
    "LoginError",
    "Page",
    "Request",
    "Response",
    "Selector",
    "Spider",
    "Status",
    "Verification",
    "__version__",
    "audit",
    "check",
    "crawl",
    "extract",
    "new_project",
    "open_folder",
    "refresh",
    "resume",
    "run",
    "run_async",
]

_HOMES = {
    "api.audits": ("AuditFinding", "AuditResult", "audit"),
    "api.changes": ("Changes", "Diff"),
    "api.check_results": ("CheckResult", "LinkFinding"),
    "api.checks": ("check",),
    "api.crawls": ("Crawl", "crawl", "extract", "refresh", "resume", "run", "run_async"),
    "api.damage": ("Verification",),
    "api.exports": ("ExportResult",),
    "api.failures": ("FailedUrl",),
    "api.folders": ("Folder", "open_folder"),
    "api.pages": ("Page",),
    "api.projects": ("new_project",),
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
