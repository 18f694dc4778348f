"""Between Scrapy's requests and responses, and ours."""

from collections.abc import Collection
from typing import Any

from scrapy import Request, exceptions
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from crawler.errors import CrawlerError
from crawler.model import RENDERED_TYPE, Call, Reason, Visit
from crawler.spider.answers import Question
from crawler.spider.base import logger
from crawler.spider.scrapy.links import action_of
from crawler.urls import resolve

# To ignore one of these would send the request some other way, unannounced.
_IMPOSSIBLE_META = {
    "proxy": "give one for the whole crawl with --proxy",
    "bindaddress": "requests leave from the default address",
    "playwright": "use --render",
    "body_file": "the folder keeps each body",
    "download_handler": "requests are sent by the crawler's own HTTP client",
}
# The request is sent as it is meant, but under the crawl's limits.
_WITHOUT_EFFECT = {
    "download_timeout": "DOWNLOAD_TIMEOUT",
    "download_maxsize": "DOWNLOAD_MAXSIZE",
    "max_retry_times": "RETRY_TIMES",
    "dont_obey_robotstxt": "ROBOTSTXT_OBEY",
}
_OTHER_SCHEMES = ("file", "data", "ftp", "ftps", "s3")  # that Scrapy would fetch
_CHANGING_HEADERS = ("Cookie", "Authorization", "Referer")  # between a run and its replay
_ERRORS: dict[Reason, type[Exception]] = {
    Reason.DNS: exceptions.CannotResolveHostError,
    Reason.REFUSED: exceptions.DownloadConnectionRefusedError,
    Reason.TIMED_OUT: exceptions.DownloadTimeoutError,
    Reason.CUT_OFF: exceptions.ResponseDataLossError,
    Reason.PRIVATE_ADDRESS: exceptions.IgnoreRequest,
    Reason.MAX_FILE_SIZE: exceptions.DownloadCancelledError,
}


class Questions:
    def __init__(self, left_to_us: Collection[str]) -> None:
        """`left_to_us` are names of headers."""
        self._left_to_us = left_to_us
        self._untold = set(_WITHOUT_EFFECT)

    def question_of(self, request: Request, source: int, *, is_redirect: bool) -> Question:
        """Raises CrawlerError for a request that cannot be made as it is meant."""
        meta, scheme = request.meta, request.url.partition(":")[0]
        self._check(meta)
        if scheme in _OTHER_SCHEMES:
            raise CrawlerError(f"a {scheme}: URL cannot be fetched, so the crawl stops: only http and https can")
        if not (url := resolve("about:blank", request.url)):
            raise exceptions.UnsupportedURLSchemeError(f"cannot fetch {request.url:.200}")
        if delay := float(meta.pop("delay", None) or 0):  # as in Scrapy, a redirect is not held again
            meta["delayed"] = [*meta.get("delayed", []), delay]
        headers = {name.decode(): _text_of(b", ".join(values)) for name, values in dict.items(request.headers)}
        headers = {name: value for name, value in headers.items() if value and name not in self._left_to_us}
        steady = [each for each in headers.items() if each[0] not in _CHANGING_HEADERS]
        context = repr((steady, meta.get("cookiejar"), source if request.dont_filter else 0))
        call = Call(request.method, headers, request.body, once=bool(meta.get("dont_retry")))
        question = Question(url, call, context, meta.get("depth", 0), source, is_redirect, delay)
        return question._replace(url=action.url, roles=action.roles) if (action := action_of(request)) else question

    def _check(self, meta: dict[str, Any]) -> None:
        for key in meta.keys() & _IMPOSSIBLE_META.keys():
            if meta[key]:
                raise CrawlerError(f"meta[{key!r}] cannot be honoured, so the crawl stops: {_IMPOSSIBLE_META[key]}")
        for key in meta.keys() & self._untold:
            self._untold.remove(key)
            logger.warning(f"meta[{key!r}] has no effect: {_WITHOUT_EFFECT[key]} applies to every request.")


def _text_of(value: bytes) -> str:
    """Our client sends text as UTF-8, so this gives the same bytes back wherever that can be done."""
    try:
        return value.decode()
    except UnicodeError:
        return value.decode("latin-1")


def response_of(request: Request, visit: Visit) -> Response:
    """Raises what Scrapy's downloader would, if no whole answer came."""
    served = visit.response
    if served.problem:
        raise _ERRORS.get(served.problem, exceptions.DownloadFailedError)(f"{served.problem} {served.detail}".strip())
    fields = {name: [value.encode("latin-1")] for name, value in served.headers.items() if name != "content-encoding"}
    if served.cookies:
        fields["set-cookie"] = [text.encode(errors="surrogateescape") for _, text in served.cookies]
    if visit.rendered:
        fields["content-type"] = [RENDERED_TYPE.encode()]
    headers, body = Headers(fields), visit.rendered or served.body.data
    request.meta["download_latency"] = served.latency
    url = request.url.partition("#")[0]
    kind = responsetypes.from_args(headers=headers, url=url, body=body)
    return kind(url, status=served.status, headers=headers, body=body)
