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
    from crawler.api.live import read
    from crawler.api.pages import Page
    from crawler.api.projects import new_project
    from crawler.errors import ConfigError, CrawlerError, FolderError, LoginError
    from crawler.index.reading import Reading
    from crawler.index.search import Hit
    from crawler.markdown.chunks import Chunk
    from crawler.spider.base import Spider
    from crawler.spider.items import DropItem
    from crawler.spider.request import FormRequest, JsonRequest, Request
    from crawler.spider.response import Failure, Response
    from crawler.spider.selectors import Selector
    from crawler.store.folder import Status
    from crawler.store.sites import SiteStatus
    from crawler.version import __version__

__all__ = [
    "AuditFinding",
    "AuditResult",
    "Changes",
    "CheckResult",
    "Chunk",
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
    "Hit",
    "JsonRequest",
    "LinkFinding",
    "LoginError",
    "Page",
    "Reading",
    "Request",
    "Response",
    "Selector",
    "SiteStatus",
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
    "read",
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
    "api.live": ("read",),
    "api.pages": ("Page",),
    "api.projects": ("new_project",),
    "errors": ("ConfigError", "CrawlerError", "FolderError", "LoginError"),
    "index.reading": ("Reading",),
    "index.search": ("Hit",),
    "markdown.chunks": ("Chunk",),
    "spider.base": ("Spider",),
    "spider.items": ("DropItem",),
    "spider.request": ("FormRequest", "JsonRequest", "Request"),
    "spider.response": ("Failure", "Response"),
    "spider.selectors": ("Selector",),
    "store.folder": ("Status",),
    "store.sites": ("SiteStatus",),
    "version": ("__version__",),
}
_FROM_SCRAPY = {
    "Item": "an item is a dict or a dataclass",
    "Field": "an item is a dict or a dataclass",
    "CrawlSpider": "import scrapy itself; or extend Spider, and use response.follow_all",
    "SitemapSpider": "a crawl with [[extract]] rules reads sitemaps",
}

if not TYPE_CHECKING:  # or a type checker would let any name pass
    import sys

    class _Package(type(sys)):
        def __setattr__(self, name, value):
            # Importing the subpackage `crawler.read` would put it in the place of the function of that name.
            if not (name == "read" and isinstance(value, type(sys))):
                super().__setattr__(name, value)

    sys.modules[__name__].__class__ = _Package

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
