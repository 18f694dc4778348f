"""Between a Request and the plain data that the queue keeps of it."""

import math
import re
from collections.abc import Callable
from typing import Any

from crawler.config import values
from crawler.model import Call
from crawler.spider.base import Spider
from crawler.spider.mistakes import Mistake
from crawler.spider.request import Callback, Request

META = "@meta"  # where Call.kwargs holds it; no parameter can have this name

_SECRET_HEADER = re.compile(r"authorization|cookie|api-?key|secret|password|(auth|access|private)-?token")
# In Scrapy these change how a request is sent. To ignore them would send it some other way, unannounced.
_SCRAPY_META = {
    "proxy": "use the `proxy` setting",
    "download_timeout": "use the `timeout` setting",
    "playwright": "use the `render` setting",
    "cookiejar": "a crawl has one set of cookies",
    "dont_redirect": "redirects are always followed; a middleware sees each one",
    "dont_obey_robotstxt": "use the `ignore_robots` setting",
}
_DEEPEST = 50


def to_call(request: Request, spider: Spider) -> Call:
    """Raises Mistake if the request cannot be stored."""
    call = on_the_wire(request)
    for name in call.headers:
        if _SECRET_HEADER.search(name.lower()):
            raise Mistake(
                f"a request's headers are stored in crawl.db, so {name} cannot be one of them; "
                "give it in the `headers` setting, or add it in a middleware"
            )
    callback, errback = _name_of(request.callback, spider), _name_of(request.errback, spider)
    if not callback:
        method_of(spider, "parse")
    kwargs = _plain(request.cb_kwargs, "cb_kwargs") if request.cb_kwargs else {}
    if request.meta:
        for key in request.meta.keys() & _SCRAPY_META.keys():
            raise Mistake(f"meta[{key!r}] has no effect here: {_SCRAPY_META[key]}")
        kwargs[META] = _plain(request.meta, "meta")
    return Call(call.method, call.headers, call.body, callback, errback, kwargs)


def on_the_wire(request: Request) -> Call:
    """Only what is sent."""
    if not (request.method.isascii() and request.method.isalpha()) or request.method == "CONNECT":
        raise Mistake(f"{request.method!r} is not a method that can be sent")
    if not isinstance(request.body, bytes):
        raise Mistake(f"a request's body must be bytes or text, not {type(request.body).__name__}")
    try:
        headers = values.headers(request.headers) if request.headers else {}
    except ValueError as error:
        raise Mistake(f"headers {error}") from None
    return Call(request.method, headers, request.body)


def to_request(url: str, call: Call | None, spider: Spider | None) -> Request:
    if call is None:
        return Request(url)
    return Request(
        url,
        getattr(spider, call.callback, None),
        call.method,
        call.headers,
        call.body,
        errback=getattr(spider, call.errback, None),
        cb_kwargs=arguments_of(call),
        meta=call.kwargs.get(META),
    )


def arguments_of(call: Call) -> dict[str, Any]:
    return {name: value for name, value in call.kwargs.items() if name != META}


def method_of(spider: Spider, name: str) -> Callable[..., Any]:
    """A name may come from a folder, which is data: it can reach the spider's own methods and nothing else."""
    method = None if name.startswith("__") or name in vars(Spider) else getattr(spider, name, None)
    if not callable(method):
        raise Mistake(f"{type(spider).__name__} has no callback named {name!r}")
    return method  # type: ignore[no-any-return]


def _name_of(callback: Callback, spider: Spider) -> str:
    if callback is None:
        return ""
    if isinstance(callback, str):
        method_of(spider, callback)
        return callback
    name: str = getattr(callback, "__name__", "")
    if getattr(spider, name, None) == callback:
        return name
    for name in dir(type(spider)):  # a decorator may have hidden the name
        if getattr(callback, "__func__", callback) is getattr(type(spider), name, None):
            return name
    raise Mistake(
        "a request is stored with its callback's name, so that must be a method of the spider, "
        f"not {getattr(callback, '__name__', type(callback).__name__)}; pass values in cb_kwargs"
    )


def _plain(value: Any, where: str, depth: int = 0) -> Any:
    """A copy of `value`, if JSON will give back the same."""
    kind = type(value)
    if value is None or kind in (int, bool) or (kind is float and math.isfinite(value)):
        return value
    if isinstance(value, str):
        try:
            return value.encode().decode()
        except UnicodeError:
            raise Mistake(f"{where} cannot be stored: it is not valid Unicode") from None
    if depth > _DEEPEST:
        raise Mistake(f"{where.partition('[')[0]} cannot be stored: it holds itself, or is nested too deep")
    if kind is list:
        return [_plain(each, f"{where}[{index}]", depth + 1) for index, each in enumerate(value)]
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise Mistake(f"{where} cannot be stored: its keys must be text")
        return {_plain(key, where): _plain(each, f"{where}[{key!r}]", depth + 1) for key, each in value.items()}
    raise Mistake(
        f"{where} cannot be stored: it is a {kind.__name__}, and a request holds only "
        "text, finite numbers, True, False, None, lists and dicts"
    )
