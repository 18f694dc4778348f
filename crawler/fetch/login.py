"""Filling in a login form as a person would."""

from collections.abc import Mapping
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.errors import LoginError
from crawler.fetch import Fetch
from crawler.fetch.body import content_of
from crawler.fetch.cookies import Cookies
from crawler.fetch.credentials import Credentials
from crawler.model import Call, Request, Sign
from crawler.policy.actions import Actions
from crawler.policy.retry import status_line
from crawler.read import OverLimit, indexing, login_forms
from crawler.read.html import Document
from crawler.urls import origin_of, resolve


class LoginForm:
    def __init__(self, fetch: Fetch, cookies: Cookies, url: str, entries: list[str]) -> None:
        self._fetch = fetch
        self._cookies = cookies
        self._url = url
        self._trusted = Credentials([url, *entries], {}, {})
        self._last_status = 0

    async def submit(self, fields: Mapping[str, str]) -> str:
        """Log in, and give the form's signature. Raises LoginError."""
        page = await self._open(self._url, None)
        form = _best_form(page, fields)
        if form is None:
            raise self._failure(f"it has no form with any of the fields {', '.join(fields)}")
        action = resolve(page.base, form.attrs.get("action") or page.url, page.encoding)
        if not action or not self._trusted.apply_to(action):
            raise self._failure(f"its form would send the password to {origin_of(action or page.url)}")
        encoding = "utf-8" if page.encoding.startswith("utf") else page.encoding
        data = urlencode(_preset_values(form) | dict(fields), encoding=encoding, errors="xmlcharrefreplace")
        headers = {"Referer": page.url, "Origin": origin_of(page.url)}
        if (form.attrs.get("method") or "post").lower() == "get":
            landing = await self._open(f"{action.partition('?')[0]}?{data}", Call(headers=headers))
        else:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            landing = await self._open(action, Call("POST", headers, data.encode()))
        signature = login_forms.form_signature(form)
        if any(login_forms.form_signature(each) == signature for each in landing.tree.tags("form")):
            raise self._failure("the form came back; check the user name and password")
        if not self._cookies.header_for(action) and not self._cookies.header_for(landing.url):
            raise self._failure("the site set no cookie; check the user name and password")
        return signature

    async def _open(self, url: str, call: Call | None) -> Document:
        for _ in range(limits.REDIRECTS):
            response = await self._fetch(Request(url, call=call, cookie=self._cookies.header_for(url)))
            self._cookies.learn(response.cookies)
            self._last_status = response.status
            if response.problem or response.status >= 400:
                raise self._failure(response.problem or f"the site answered {status_line(response.status)}")
            if not (onward := response.location):
                try:
                    page = Document.from_bytes(url, content_of(response.body), response.headers.get("content-type", ""))
                except OverLimit as error:
                    raise self._failure(str(error)) from None
                if not (onward := _refresh_to_follow(page, response.headers)):
                    return page
            url = onward
            if response.status not in (307, 308):
                call = None
            elif call and not self._trusted.apply_to(url):
                raise self._failure(f"it would send the password on to {origin_of(url)}")
        raise self._failure("too many redirects")

    def _failure(self, why: str) -> LoginError:
        return LoginError(f"login at {self._url} failed: {why}", url=self._url, status=self._last_status or None)


def _refresh_to_follow(page: Document, headers: Mapping[str, str]) -> str:
    """A login may go on by way of a page that says "One moment". A page with the form is where it has stopped."""
    url = "" if login_forms.password_forms(page) else indexing.forwards_to(page, headers)
    return "" if url and Actions([], signed_in=True).of_url(url) is Sign.LOGOUT else url


def _best_form(page: Document, fields: Mapping[str, str]) -> LexborNode | None:
    """The form with most of the fields; of equals, one that asks for a single password."""
    logins = {form.mem_id for form in login_forms.password_forms(page)}

    def fit(form: LexborNode) -> tuple[int, bool]:
        return len({node.attrs.get("name") for node in form.css("[name]")} & fields.keys()), form.mem_id in logins

    best = max(page.tree.tags("form"), key=fit, default=None)
    return best if best is not None and fit(best)[0] else None


def _preset_values(form: LexborNode) -> dict[str, str]:
    """What the form sends if left alone: hidden fields, ticked boxes, chosen options and its first button."""
    values = {}
    pressed = False
    for node in form.css(":is(input, button, select, textarea):not([disabled])"):
        attributes = node.attributes
        kind = (attributes.get("type") or ("submit" if node.tag == "button" else "text")).lower()
        value = attributes.get("value") or ""
        if kind == "submit":
            if pressed:
                continue
            pressed = True
        elif kind in ("checkbox", "radio"):
            if "checked" not in attributes:
                continue
            value = value or "on"
        elif kind in ("button", "reset", "file", "image"):
            continue
        elif node.tag == "textarea":
            value = node.text()
        elif option := node.css_first("option[selected]") or node.css_first("option"):
            value = (option.attrs.get("value") or "") if "value" in option.attrs else option.text(strip=True)
        if name := attributes.get("name"):
            values[name] = value
    return values
