"""A request as a spider writes it."""

import copy
import json as jsonlib
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlencode

from crawler.policy.actions import Anchor
from crawler.spider.headers import Headers
from crawler.spider.mistakes import Mistake

if TYPE_CHECKING:
    from crawler.spider.response import Response

Callback = Callable[..., Any] | str | None
Form = Mapping[str, Any] | Iterable[tuple[str, Any]]


class Request:
    """With `form`, `json` or `body` it is a POST, unless `method` says otherwise."""

    link: Anchor | None = None  # set if it was one of a page's many links, and not asked for by name

    def __init__(
        self,
        url: str,
        callback: Callback = None,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | str | None = None,
        *,
        form: Form | None = None,
        json: Any = None,
        errback: Callback = None,
        cb_kwargs: Mapping[str, Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        dont_filter: bool = False,
        priority: int = 0,  # as Scrapy takes it; the order here is always by depth
        cookies: None = None,
    ) -> None:
        if not isinstance(url, str):
            raise Mistake(f"a request's URL must be text, not {type(url).__name__}")
        if cookies:
            raise Mistake("a request cannot carry cookies, as it is stored; use the `cookies` setting or a middleware")
        has_body = (form is not None) + (json is not None) + bool(body)
        if has_body > 1:
            raise Mistake("a request takes only one of form, json and body")
        self.url = url
        self.callback = callback
        self.errback = errback
        self.method = (method or ("POST" if has_body else "GET")).upper()
        self.headers = Headers(headers)
        self.body = body.encode() if isinstance(body, str) else body or b""
        self.cb_kwargs = dict(cb_kwargs or ())
        self.meta = dict(meta or ())
        self.dont_filter = dont_filter
        if json is not None:
            self.body = jsonlib.dumps(json).encode()
            self.headers.setdefault("Content-Type", "application/json")
        elif form is not None and self.method == "GET":
            self.url = f"{url.partition('#')[0].partition('?')[0]}?{_encode_form(form)}"  # as a browser does
        elif form is not None:
            self.body = _encode_form(form).encode()
            self.headers.setdefault("Content-Type", "application/x-www-form-urlencoded")

    def replace(self, **changes: Any) -> Self:
        """A copy, with other values for some attributes."""
        same = {name: value for name, value in vars(self).items() if name != "link"}
        if unknown := changes.keys() - same.keys():
            raise Mistake(f"a request has no {min(unknown)!r} to replace")
        other = copy.copy(self)
        Request.__init__(other, **(same | changes))
        return other

    def __repr__(self) -> str:
        return f"<{self.method} {self.url}>"


def _encode_form(form: Form) -> str:
    pairs = form.items() if isinstance(form, Mapping) else form
    return urlencode([(name, value) for name, value in pairs if value is not None], doseq=True)


class FormRequest(Request):
    """Scrapy's spelling of `Request(url, form=...)`."""

    def __init__(self, url: str, callback: Callback = None, *, formdata: Form | None = None, **options: Any) -> None:
        super().__init__(url, callback, form=formdata, **options)

    @classmethod
    def from_response(cls, response: "Response", **options: Any) -> Self:
        raise Mistake(
            "from_response is not here: to log in, use the `login` setting; for another form, "
            "write response.follow(action, form={...}) with its hidden fields"
        )


class JsonRequest(Request):
    """Scrapy's spelling of `Request(url, json=...)`."""

    def __init__(self, url: str, callback: Callback = None, *, data: Any = None, **options: Any) -> None:
        super().__init__(url, callback, json=data, **options)
        self.headers.setdefault("Accept", "application/json")
