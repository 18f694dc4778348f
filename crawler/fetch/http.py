"""One HTTP request. Redirects, retries and cookies are the frontier's business, so none happens here."""

import asyncio
import errno
import re
import ssl
import time
from typing import Any

import aiohttp

from crawler import limits
from crawler.config import Settings
from crawler.fetch import Problem, codings
from crawler.fetch.body import BodyReader
from crawler.fetch.credentials import Credentials
from crawler.fetch.network import Sessions
from crawler.model import Errand, Job, Outcome, Reason, Role
from crawler.policy.retry import has_body_to_save
from crawler.urls import on_the_wire, origin_of, resolve_header, site_of

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_SECRET_HEADERS = {"set-cookie", "set-cookie2", "cookie", "authorization", "authentication-info"}


class Http:
    def __init__(self, settings: Settings, credentials: Credentials, sessions: Sessions, spool_folder: str) -> None:
        self._credentials = credentials
        self._sessions = sessions
        self._silence = settings.timeout
        self._bodies = BodyReader(spool_folder, settings.max_file_size, settings.timeout)
        self._headers = {
            "User-Agent": settings.user_agent,
            "Accept": _ACCEPT,
            "Accept-Encoding": codings.ACCEPTED,
        }
        self._unrecorded = _SECRET_HEADERS | {name.lower() for name in credentials.headers} - {"content-type"}
        self._challenged: dict[str, aiohttp.ClientMiddlewareType] = {}  # by origin

    async def fetch(self, job: Job) -> Outcome:
        outcome = Outcome()
        began = time.monotonic()
        try:
            async with await self._send(job) as response:
                outcome.latency = time.monotonic() - began
                self._read_head(job, response, outcome)
                await self._read_body(job, response, outcome)
        except Exception as error:
            outcome.problem, outcome.detail = _explain(error, self._silence, answered=outcome.status != 0)
        outcome.elapsed = time.monotonic() - began
        return outcome

    async def _send(self, job: Job) -> aiohttp.ClientResponse:
        url, call = job.url, job.call
        trusted = self._credentials.apply_to(url)
        headers = self._headers | self._credentials.headers if trusted else self._headers.copy()
        options: dict[str, Any] = {"headers": headers, "allow_redirects": False}
        if job.validators:
            headers |= job.validators
        if call:
            headers |= call.headers
            options["data"] = call.body or None
        if job.cookie:
            headers["Cookie"] = f"{headers['Cookie']}; {job.cookie}" if "Cookie" in headers else job.cookie
        # A retry gets a new connection, in case it was a stale one that failed.
        session = self._sessions.for_url(url, fresh=job.failed_at > 0 or job.errand == Errand.CANARY)
        password = self._credentials.passwords.get(site_of(url)) if trusted else None
        while True:
            if authenticate := password and self._challenged.get(origin_of(url)):
                options["middlewares"] = (authenticate,)
            async with asyncio.timeout(self._silence):
                response = await session.request(call.method if call else "GET", on_the_wire(url), **options)
            if response.status != 401 or not password or authenticate:
                return response
            # The password waits for a challenge: Basic, sent unasked, would give it away to a Digest site.
            challenges = ",".join(response.headers.getall("WWW-Authenticate", ()))
            self._challenged[origin_of(url)] = _authenticator(password, challenges)
            response.close()

    def _read_head(self, job: Job, response: aiohttp.ClientResponse, outcome: Outcome) -> None:
        outcome.status = response.status
        headers = outcome.headers
        for raw_name, raw_value in response.raw_headers:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
            if name in self._unrecorded:
                if name == "set-cookie":
                    outcome.cookies.append((job.url, raw_value.decode(errors="replace")))
            elif name not in headers or name in ("content-type", "location", "content-length"):
                headers[name] = value
            else:  # each X-Robots-Tag may be for another crawler, so those stay apart
                headers[name] += ("\n" if name == "x-robots-tag" else ", ") + value
        outcome.content_type = media_type(headers.get("content-type", ""))
        if 300 <= outcome.status < 400 and outcome.status != 304 and headers.get("location", "").strip():
            outcome.location = resolve_header(job.url, headers["location"]) or ""

    async def _read_body(self, job: Job, response: aiohttp.ClientResponse, outcome: Outcome) -> None:
        if not has_body_to_save(outcome.status):
            try:
                async with asyncio.timeout(2):
                    await self._bodies.read_start(response.content, outcome, limits.ERROR_BODY_BYTES)
            except (Problem, aiohttp.ClientError, TimeoutError):
                pass  # the status is the answer
        elif job.errand == Errand.ROBOTS:
            async with asyncio.timeout(self._silence):
                await self._bodies.read_start(response.content, outcome, limits.ROBOTS_BYTES)
        elif job.errand is None and not job.roles & Role.PROBE:
            await self._bodies.read(response.content, outcome)

    async def close(self) -> None:
        await self._sessions.close()


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip(" \t\"'").lower()


def _authenticator(user_and_password: str, challenges: str) -> aiohttp.ClientMiddlewareType:
    user, _, password = user_and_password.partition(":")
    if re.search(r"(^|,)\s*digest\s", challenges, re.I):
        return aiohttp.DigestAuthMiddleware(user, password)

    async def basic(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.headers["Authorization"] = aiohttp.encode_basic_auth(user, password)
        return await send(request)

    return basic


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
