"""A project's settings: those that our engine takes over, and those that it cannot honour."""

from scrapy.settings import Settings, default_settings

from crawler.config import Given
from crawler.errors import ConfigError
from crawler.model import Response
from crawler.policy.retry import may_pass
from crawler.spider.custom_settings import translate

_OUR_CLIENT = "requests are sent by the crawler's own HTTP client"
_IMPOSSIBLE = {
    "DOWNLOAD_HANDLERS": f"{_OUR_CLIENT}; for a browser, use --render",
    "DOWNLOAD_HANDLERS_BY_NAME": _OUR_CLIENT,
    "DOWNLOADER": _OUR_CLIENT,
    "DOWNLOADER_CLIENTCONTEXTFACTORY": _OUR_CLIENT,
    "DOWNLOAD_BIND_ADDRESS": _OUR_CLIENT,
    "DOWNLOAD_TLS_MIN_VERSION": _OUR_CLIENT,
    "DOWNLOAD_TLS_MAX_VERSION": _OUR_CLIENT,
    "DNS_RESOLVER": _OUR_CLIENT,
    "TWISTED_DNS_RESOLVER": _OUR_CLIENT,
    "DOWNLOAD_SLOTS": "one delay applies to every host",
    "HTTPCACHE_IGNORE_MISSING": "to run a spider with no network, use `crawler extract`",
    "SCHEDULER": "the queue is the crawler's own",
    "TWISTED_REACTOR": "only the asyncio reactor can share the crawler's loop",
}
_FEED_STORAGE = "crawler.spider.scrapy.feeds.WholeFile"
_FORCED = {
    "TWISTED_REACTOR_ENABLED": True,  # or a pipeline that waits on the reactor hangs
    "ASYNCIO_EVENT_LOOP": None,
    "TELNETCONSOLE_ENABLED": False,  # these two listen on ports
    "REMOTE_CONTROL_ENABLED": False,
    "JOBDIR": None,  # the folder does the work of these two
    "HTTPCACHE_ENABLED": False,
}
# The crawler does their work. A project's own subclass of one still runs.
_TAKEN_OVER = (
    "robotstxt.RobotsTxtMiddleware",
    "httpcompression.HttpCompressionMiddleware",
    "httpproxy.HttpProxyMiddleware",
    "downloadtimeout.DownloadTimeoutMiddleware",
)
_ONLY_WARNS = "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware"
_PASSED_ON = ("DOWNLOAD_DELAY", "DOWNLOAD_MAXSIZE", "RETRY_TIMES")
_AT_ONCE = ("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN")


def is_set(settings: Settings, name: str) -> bool:
    return bool(settings.getpriority(name))


def refuse_the_impossible(settings: Settings) -> None:
    for name, why in _IMPOSSIBLE.items():
        value, default = settings[name], getattr(default_settings, name, None)
        if isinstance(default, dict):  # None only turns an entry off
            value = {key: each for key, each in settings.getdict(name).items() if each is not None}
        if value and value != default:
            raise ConfigError(f"the Scrapy setting {name} = {value!r} cannot be honoured: {why}")


def hand_over(settings: Settings) -> None:
    """Turn off the parts of Scrapy whose work is ours."""
    settings.setdict(_FORCED, "cmdline")
    # Scrapy is left to retry only the statuses that the crawler would take for an answer.
    codes = [int(code) for code in settings.getlist("RETRY_HTTP_CODES") if not may_pass(Response(int(code)))]
    settings.setdict({"RETRY_HTTP_CODES": codes, "RETRY_EXCEPTIONS": []}, "cmdline")
    for name in (*_TAKEN_OVER, *(() if codes else ("retry.RetryMiddleware",))):
        settings["DOWNLOADER_MIDDLEWARES"].set(f"scrapy.downloadermiddlewares.{name}", None, "cmdline")
    settings["SPIDER_MIDDLEWARES"].set(_ONLY_WARNS, None, "cmdline")
    for scheme in ("", "file"):
        settings["FEED_STORAGES_BASE"][scheme] = _FEED_STORAGE


def ours(settings: Settings) -> Given:
    chosen = {name: settings.getfloat(name) for name in _PASSED_ON if is_set(settings, name)}
    chosen["DOWNLOAD_TIMEOUT"] = settings.getfloat("DOWNLOAD_TIMEOUT")  # a project may count on the long default
    raw = {name: int(value) if value.is_integer() else value for name, value in chosen.items()}
    if any(is_set(settings, name) for name in _AT_ONCE):
        raw["concurrency"] = min(filter(None, map(settings.getint, _AT_ONCE)), default=8)
    if not settings.getbool("RETRY_ENABLED"):
        raw["RETRY_TIMES"] = 0
    identity = {"user_agent": settings["USER_AGENT"]} if settings["USER_AGENT"] else {}
    if settings["ROBOTSTXT_USER_AGENT"]:
        identity["robots_agent"] = settings["ROBOTSTXT_USER_AGENT"]
    return translate(raw | identity | {"ROBOTSTXT_OBEY": settings.getbool("ROBOTSTXT_OBEY")}, "the Scrapy settings")
