"""A response as user code sees it. Nothing is decoded or parsed until it is asked for."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urljoin

from crawler import model
from crawler.fetch.body import content_of
from crawler.model import HTML_TYPES, RENDERED_TYPE, UNLINKED, Body, Call, Visit
from crawler.policy.actions import Anchor
from crawler.read.decoding import decode
from crawler.read.fields import media_type
from crawler.read.html import Document
from crawler.read.marks import label_of
from crawler.spider.base import Spider
from crawler.spider.calls import to_request
from crawler.spider.headers import Headers
from crawler.spider.mistakes import Mistake
from crawler.spider.request import Callback, Request
from crawler.urls import resolve, resolver

if TYPE_CHECKING:
    from parsel import Selector, SelectorList
    from selectolax.lexbor import LexborHTMLParser


class Response:
    _call: Call | None = None
    _spider: Spider | None = None
    _rendered = b""
    depth: int | None = 0  # None if no clicks lead to it

    def __init__(
        self, url: str, status: int = 200, headers: Mapping[str, str] | None = None, body: bytes | str = b""
    ) -> None:
        self.url = url
        self.status = status
        self._served = model.Response(body=Body(body.encode() if isinstance(body, str) else body))
        self.headers = Headers(headers)
        if isinstance(body, str):  # whatever charset was declared, it is UTF-8 now
            kind = media_type(self.headers.get("content-type", "text/html"))
            self.headers["content-type"] = f"{kind}; charset=utf-8"

    @classmethod
    def of(cls, request: model.Request, visit: Visit, spider: Spider | None = None) -> Self:
        response = cls.__new__(cls)
        response.url, response.status, response._served = request.url, visit.response.status, visit.response
        response.depth = None if request.depth == UNLINKED else int(request.depth)
        response._rendered, response._call, response._spider = visit.rendered, request.call, spider
        return response

    def __repr__(self) -> str:
        return f"<{self.status} {self.url}>"

    @cached_property
    def headers(self) -> Headers:
        return Headers(self._served.headers)

    @property
    def body(self) -> bytes:
        """As served; or, if the page was rendered, as its scripts left it."""
        return self._rendered or content_of(self._served.body)

    @property
    def _content_type(self) -> str:
        if self._rendered:
            return RENDERED_TYPE
        return str(vars(self).get("headers", self._served.headers).get("content-type", ""))

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        return decode(self.body, self._content_type)

    @property
    def encoding(self) -> str:
        return self._decoded[0]

    @property
    def text(self) -> str:
        return self._decoded[1]

    def json(self) -> Any:
        return json.loads(self.text)

    def replace(self, **changes: Any) -> "Response":
        """A copy, with another `status`, `headers` or `body`."""
        same: dict[str, Any] = {"url": self.url, "status": self.status, "headers": self.headers, "body": self.body}
        return Response(**same | changes)

    # The request

    @cached_property
    def request(self) -> Request:
        return to_request(self.url, self._call, self._spider)

    @property
    def cb_kwargs(self) -> dict[str, Any]:
        return self.request.cb_kwargs

    @cached_property
    def meta(self) -> dict[str, Any]:
        return self.request.meta | {"depth": self.depth}

    # Selecting

    @cached_property
    def tree(self) -> "LexborHTMLParser":
        """The page in selectolax."""
        return Document(self.url, self.text, self.encoding).tree

    @property
    def is_parsed(self) -> bool:
        return "_selector" in vars(self)

    @property
    def selector(self) -> "Selector":
        # Not a cached_property: before Python 3.12 those share one lock, and big pages are parsed in threads.
        if not self.is_parsed:
            from crawler.spider.selectors import parse

            kind = media_type(self._content_type)
            syntax = "html" if kind in HTML_TYPES else next((s for s in ("xml", "json") if kind.endswith(s)), "html")
            self._selector = parse(self.text, self.url, syntax)
        return self._selector

    def css(self, query: str) -> "SelectorList[Selector]":
        return self.selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":
        return self.selector.xpath(query, **variables)

    def jmespath(self, query: str) -> "SelectorList[Selector]":
        return self.selector.jmespath(query)

    # Following

    @cached_property
    def _base(self) -> str:
        from crawler.spider.selectors import base_href

        href = base_href(self.selector) if self._served.content_type in ("", *HTML_TYPES) else None
        return (href and resolve(self.url, href, self.encoding)) or self.url

    @cached_property
    def _resolve(self) -> Callable[[str], str | None]:
        return resolver(resolve("about:blank", self._base) or self._base, self.encoding)

    def urljoin(self, href: str | None) -> str:
        """`href` made absolute, with its fragment and its spelling kept."""
        try:
            return urljoin(self._base, href)
        except ValueError:
            return href or ""

    def follow(self, url: "str | Selector", callback: Callback = None, **options: Any) -> Request:
        """A request for a link: an href, or a selector of one, or of an element that has one."""
        href = _href_of(url)
        if href is None:
            raise Mistake(f"follow needs a link, not {url!r:.100}")
        # What is no web address gets a scheme that says so, and is passed over when it is yielded.
        return Request(self._resolve(href) or f"unusable:{href}", callback, **options)

    def follow_all(
        self,
        urls: "Iterable[str | Selector] | None" = None,
        callback: Callback = None,
        *,
        css: str | None = None,
        xpath: str | None = None,
        **options: Any,
    ) -> list[Request]:
        """A request for each link. Elements with no href, links such as mailto:, and actions are passed over."""
        if (urls is not None) + (css is not None) + (xpath is not None) != 1 or isinstance(urls, str):
            raise Mistake("follow_all takes one of: a list of links, css=, xpath=")
        if urls is None:
            urls = self.css(css) if css is not None else self.xpath(xpath or "")
        requests = []
        for link in urls:
            if (href := _href_of(link)) is not None and (url := self._resolve(href)):
                request = Request(url, callback, **options)
                element = getattr(link, "root", link)
                request.link = _anchor_of(self._elements.get(href) if isinstance(element, str) else element, self.url)
                requests.append(request)
        return requests

    @cached_property
    def _elements(self) -> dict[str, Any]:
        """An element for each href in the page, for links that were selected as text."""
        if self._served.content_type not in ("", *HTML_TYPES) or self.selector.type != "html":
            return {}
        # Of several, the one with the fewest attributes: a plain link beside one that is marked shows a page.
        anchors = sorted(self.selector.root.iter("a", "area"), key=lambda each: -len(each.attrib))
        return {each.get("href"): each for each in anchors}


def _anchor_of(element: Any, page: str) -> Anchor:
    if element is None:
        return Anchor("", {}, page)
    text = "".join(element.itertext()) if len(element) else element.text or ""
    return Anchor(label_of(text, _link_and_icon(element)), element.attrib, page)


def _link_and_icon(element: Any) -> Iterator[Mapping[str, str]]:
    yield element.attrib
    if (image := element.find(".//img")) is not None:
        yield image.attrib


def _href_of(link: Any) -> str | None:
    if isinstance(link, list):
        raise Mistake("follow takes one link; for several, use follow_all")
    root = getattr(link, "root", link)
    if root is None or isinstance(root, str):
        return root
    if not hasattr(root, "attrib"):
        raise Mistake(f"a link must be text or a selector, not {type(root).__name__}")
    href: str | None = root.get("href")
    return href


class Failure(Exception):
    """A request that came to nothing: what an errback is given, and what `fetch` raises in a middleware."""

    def __init__(self, request: Request, reason: str, response: Response | None) -> None:
        super().__init__(f"{request.url}: {reason}")
        self.request = request
        self.reason = reason
        self.response = response  # None unless the server answered
        self.status = response.status if response else None
        self.body = response.body if response else b""

    @property
    def value(self) -> Self:
        """For Scrapy's `failure.value.response`."""
        return self
