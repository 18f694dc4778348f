"""The actions among the links that a Scrapy spider takes from a page wholesale. A URL that it names is its own will."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import HtmlResponse, Response

from crawler.model import LINK, Roles, marked
from crawler.policy.actions import Actions
from crawler.read import Unreadable, marks, reading
from crawler.read.html import Document
from crawler.urls import resolve

_META_KEY = "_crawler_action"
_NAMES_A_CREDENTIAL = re.compile(rb"auth|token|key|session", re.I).search


@dataclass
class Taken:
    """The URLs that were taken from one page."""

    extracted: set[str] = field(default_factory=set)  # by a link extractor
    selected: set[str] = field(default_factory=set)  # by follow_all
    marked: dict[str, tuple[Roles, str]] | None = None  # once the page has been read for actions


class Action(NamedTuple):
    asked: str  # the request's URL, as its meta may be copied to another
    roles: Roles
    url: str  # as it may be stored


_taken: WeakKeyDictionary[Response, Taken] = WeakKeyDictionary()


def taken_from(response: Response) -> Taken:
    return _taken.get(response) or _taken.setdefault(response, Taken())


def action_of(request: Request) -> Action | None:
    """What `LinkJudge.mark` found."""
    action: Action | None = request.meta.get(_META_KEY)
    return action if action and action.asked == request.url else None


class LinkJudge:
    def __init__(self, release: list[str], *, signed_in: bool, has_jar: bool) -> None:
        """`has_jar` is whether Scrapy keeps the site's cookies. If not, any that is sent is the project's own."""
        self._has_jar = has_jar
        self._actions = Actions(release, signed_in=signed_in)
        self._has_posted = False

    def watch(self, request: Request) -> None:
        """A spider counts as signed in once it sends a credential, or a cookie after a form."""
        if self._actions.signed_in:
            return
        has_session = "Cookie" in request.headers and (self._has_posted or not self._has_jar)
        if request.cookies or has_session or any(map(_NAMES_A_CREDENTIAL, request.headers)):
            self._actions.signed_in = True
        self._has_posted |= request.method == "POST"

    def mark(self, request: Request, response: Response | None) -> None:
        """For a request that a callback has yielded."""
        taken = _taken.get(response) if isinstance(response, Response) else None
        if not (taken and response and request.method == "GET"):
            return
        # With no login at stake, a selector is trusted, as it is in Scrapy.
        if request.url not in taken.extracted and not (self._actions.signed_in and request.url in taken.selected):
            return
        if taken.marked is None:
            taken.marked = self._marked_links(response)
        url = resolve("about:blank", request.url) or ""
        if found := taken.marked.get(url):
            request.meta[_META_KEY] = Action(request.url, *found)
        elif url and (sign := self._actions.of_url(url)):
            request.meta[_META_KEY] = Action(request.url, marked(sign), self._actions.to_keep(url))

    def _marked_links(self, response: Response) -> dict[str, tuple[Roles, str]]:
        if isinstance(response, HtmlResponse):
            with contextlib.suppress(Unreadable), reading():
                page = Document(response.url, response.text, response.encoding)
                return marks.marked_as_kept(page.links().get(LINK, []), self._actions, page)
        return {}
