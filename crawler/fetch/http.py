"""One HTTP request. Redirects, retries and cookies are the frontier's business, so none happens here."""

import asyncio
import contextlib
import errno
import re
import ssl
import time
from typing import Any

import aiohttp
from msgspec.structs import replace

from crawler import limits
from crawler.config import Settings
from crawler.fetch import Problem, codings
from crawler.fetch.asking import Conditions, referer
from crawler.fetch.body import BodyReader, Unfinished
from crawler.fetch.credentials import Credentials
from crawler.fetch.framing import TolerantResponse, cookie_text
from crawler.fetch.network import Sessions
from crawler.fetch.partial import Download, Partials
from crawler.fetch.switches import cookies_to_keep
from crawler.fetch.tls import Handshakes
from crawler.model import Body, Purpose, Reason, Request, Response
from crawler.policy.retry import has_body_to_save
from crawler.read.fields import media_type
from crawler.urls import on_the_wire, origin_of, resolve_header, site_of

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_NO_ANSWER = Response()
_SECRET_HEADERS = {"set-cookie", "set-cookie2", "cookie", "authorization", "authentication-info"}
_SINGLE_HEADERS = ("location", "content-length", "etag", "last-modified", "date")  # of two, the last is kept


class Http:
    def __init__(self, settings: Settings, credentials: Credentials, sessions: Sessions, spool_folder: str) -> None:
        self._credentials = credentials
        self._sessions = sessions
        self._silence = settings.timeout
        self._partials = Partials(spool_folder)
        self._bodies = BodyReader(self._partials, settings.max_file_size, settings.timeout)
        self._handshakes = Handshakes(settings, lambda url: self.fetch_small(Request(url, Purpose.ROBOTS)))
        self._conditions = Conditions()
        self._headers = {
            "User-Agent": settings.user_agent,
            "Accept": _ACCEPT,
            "Accept-Encoding": codings.ACCEPTED,
        }
        self._unrecorded = _SECRET_HEADERS | {name.lower() for name in credentials.headers} - {"content-type"}
        self._challenged: dict[str, aiohttp.ClientMiddlewareType] = {}  # by origin

    async def fetch(self, request: Request) -> Response:
        head = _NO_ANSWER
        earlier = await self._partials.take_up(request) if self._partials.may_hold(request) else None
        starts_over = request.is_retry  # which is no progress, or a file that cannot be resumed would never end
        began = time.monotonic()
        try:
            async with await self._send(request, earlier) as answer:
                assert isinstance(answer, TolerantResponse)
                head = self._read_head(request, answer, time.monotonic() - began)
                if earlier and earlier.is_continued_by(head):
                    starts_over = False
                    head = head_of(request.url, 200, earlier.headers, head.cookies, head.latency)
                    body = await self._bodies.read_rest(request, answer, head, earlier)
                else:
                    if earlier and has_body_to_save(head.status):
                        earlier.discard()
                    body = await self._read_body(request, answer, head)
        except Exception as error:
            problem, detail = _explain(error, self._silence, answered=head is not _NO_ANSWER)
            advanced = isinstance(error, Unfinished) and not starts_over
            return replace(head, problem=problem, detail=detail, advanced=advanced, elapsed=time.monotonic() - began)
        return replace(head, body=body, elapsed=time.monotonic() - began)

    async def fetch_small(self, request: Request) -> Response:
        """For robots.txt or a certificate. Their redirects are followed here, as they may leave the site."""
        response = await self.fetch(request)
        for _ in range(limits.ROBOTS_REDIRECTS):
            if not response.location:
                break
            response = await self.fetch(Request(response.location, request.purpose))
        return response

    def _headers_for(self, request: Request, earlier: Download | None, *, trusted: bool) -> dict[str, str]:
        headers = self._headers.copy()
        if request.referrer and (source := referer(request.referrer, request.url, request.withheld)):
            headers["Referer"] = source
        if trusted:
            headers |= self._credentials.headers
        if request.conditions:
            headers |= self._conditions.headers_for(request)
        if earlier:
            headers |= earlier.range_headers()
        if request.call:
            headers |= request.call.headers
        if request.purpose is Purpose.SECOND_LOOK:
            headers["Cache-Control"] = "no-cache"
        if request.cookie:
            headers["Cookie"] = f"{headers['Cookie']}; {request.cookie}" if "Cookie" in headers else request.cookie
        return headers

    async def _send(self, request: Request, earlier: Download | None) -> aiohttp.ClientResponse:
        url, call, origin = request.url, request.call, origin_of(request.url)
        trusted = self._credentials.apply_to(url)
        options: dict[str, Any] = {"headers": self._headers_for(request, earlier, trusted=trusted)}
        if call:
            options["data"] = call.body or None
        # A retry gets a new connection, in case it was a stale one that failed.
        session = self._sessions.for_url(url, fresh=request.is_retry and not request.reuses_connection)
        password = self._credentials.passwords.get(site_of(url)) if trusted else None
        while True:
            if authenticate := password and self._challenged.get(origin):
                options["middlewares"] = (authenticate,)
            if context := self._handshakes.contexts.get(origin):
                options["ssl"] = context
            try:
                async with asyncio.timeout(self._silence):
                    method = call.method if call else "GET"
                    response = await session.request(method, on_the_wire(url), allow_redirects=False, **options)
            except aiohttp.ClientConnectorError as error:  # nothing has been sent
                if await self._handshakes.mend(origin, context, error):
                    continue
                raise
            if response.status != 401 or not password or authenticate:
                return response
            from crawler.fetch.passwords import authenticator

            # The password waits for a challenge: Basic, sent unasked, would give it away to a Digest site.
            self._challenged[origin] = authenticator(password, response)
            response.close()

    def _read_head(self, request: Request, answer: aiohttp.ClientResponse, latency: float) -> Response:
        headers: dict[str, str] = {}
        cookies = []
        for raw_name, raw_value in answer.raw_headers:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
            if name in self._unrecorded:
                if name == "set-cookie":
                    cookies.append((request.url, cookie_text(raw_value)))
            elif name not in headers or name in _SINGLE_HEADERS:
                headers[name] = value
            else:  # each X-Robots-Tag may be for another crawler, so those stay apart
                headers[name] += ("\n" if name == "x-robots-tag" else ", ") + value
        head = head_of(request.url, answer.status, headers, cookies, latency)
        if cookies:
            head = replace(head, cookies=cookies_to_keep(request, head))
        if request.conditions:
            self._conditions.learn(request, head)
        return head

    async def _read_body(self, request: Request, answer: TolerantResponse, head: Response) -> Body:
        if not has_body_to_save(head.status, request.call):
            with contextlib.suppress(Problem, TimeoutError):  # the status is the answer
                async with asyncio.timeout(2):
                    return await self._bodies.read_start(answer, head, limits.ERROR_BODY_BYTES)
        elif request.purpose in (Purpose.CONTENT, Purpose.SECOND_LOOK):
            return await self._bodies.read(request, answer, head)
        elif request.purpose is Purpose.ROBOTS:
            async with asyncio.timeout(self._silence):
                return await self._bodies.read_start(answer, head, limits.ROBOTS_BYTES)
        return Body()

    async def close(self) -> None:
        await self._sessions.close()


def head_of(url: str, status: int, headers: dict[str, str], cookies: list[tuple[str, str]], latency: float) -> Response:
    """A response with no body yet."""
    redirects = 300 <= status < 400 and status != 304 and headers.get("location", "").strip()
    location = resolve_header(url, headers["location"]) or "" if redirects else ""
    return Response(status, headers, cookies, media_type(headers.get("content-type", "")), location, latency=latency)


def _explain(error: Exception, silence: float, *, answered: bool) -> tuple[Reason, str]:
    """In our own words only: a library's message may quote a header or a proxy's password."""
    if isinstance(error, Problem):
        return error.reason, error.detail
    if isinstance(error, TimeoutError):
        return Reason.CUT_OFF if answered else Reason.TIMED_OUT, f"timed out after {silence:g} s of silence"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return Reason.PROXY, f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError) or "socks" in type(error).__module__:
        return Reason.PROXY, "no connection through the proxy"
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorSSLError) else error.__cause__ or error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Reason.TLS, cause.verify_message
    if isinstance(error, aiohttp.ClientSSLError):
        return Reason.TLS, (getattr(cause, "reason", "") or "").lower().replace("_", " ")
    if isinstance(error, aiohttp.ClientConnectorDNSError | UnicodeError | aiohttp.InvalidURL):
        return Reason.DNS, ""
    if isinstance(error, aiohttp.ClientConnectorError):
        if error.errno == errno.ECONNREFUSED or isinstance(error.os_error, ConnectionRefusedError):
            return Reason.REFUSED, ""
        return Reason.UNREACHABLE, error.strerror or ""
    if answered:
        return Reason.CUT_OFF, ""
    if isinstance(error, aiohttp.ClientResponseError):  # how aiohttp reports what it could not parse
        if re.search("Got more than|Too many headers", error.message):
            return Reason.OVER_LIMIT, "the response's headers are too large or too many"
        return Reason.BAD_RESPONSE, "not valid HTTP"
    if isinstance(error, aiohttp.ClientError | OSError):
        return Reason.DROPPED, ""
    return Reason.INTERNAL, type(error).__name__
