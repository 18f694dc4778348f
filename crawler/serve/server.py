"""Answering a browser from the folder."""

import contextlib
import hashlib
import json
import socket
from collections.abc import AsyncIterator, Callable
from functools import lru_cache, partial
from importlib.resources import files

from aiohttp import web

from crawler import limits
from crawler.errors import FolderError
from crawler.model import Reason, State
from crawler.serve.addresses import OURS, Addresses
from crawler.serve.finding import find
from crawler.serve.lacking import Lacking
from crawler.serve.sending import send_file
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import origin_of, resolve, resolve_header

HOST = "127.0.0.1"

_BLOCKED = f"{OURS}blocked"
_NAVIGATING = ("form-action", "frame-src")
_SERVED_AS_SAVED = ("content-disposition", "content-language")
_HOLDS_ADDRESSES = ("html", "xhtml+xml", "/css", "script", "json")  # how their types end
_RELOADING = b"<script>%b</script>" % files(__package__).joinpath("reloading.js").read_bytes()
_CODE_OR_DATA = ("script", "empty")  # of Sec-Fetch-Dest
_ON_EVERY_ANSWER = {
    # The browser is to load nothing from the live site or any other, and to tell us what it was kept from.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; "
    f"frame-ancestors 'self'; report-uri {_BLOCKED}",
    "Cross-Origin-Resource-Policy": "same-origin",  # the folder may hold what was behind a login
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-cache",  # another folder may be served on this port tomorrow
}


class SavedSite:
    def __init__(self, folder: CrawlFolder, resume: str, say: Callable[[str], None]) -> None:
        """`resume` is the command that continues the crawl. `say` is told what the folder lacks."""
        self._folder = folder
        self._say = say
        self._entry = folder.home_url()
        home = origin_of(self._entry)
        self._has_copies = lru_cache(maxsize=10_000)(partial(lookup.has_copies_from, folder))
        self._version = lookup.version(folder)
        self._addresses = Addresses(home, self._has_copies)
        self._lacking = Lacking(folder, home, resume, say)
        self._hosts: tuple[str, ...] = ()

    @contextlib.asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[str]:
        """Gives the address of the entry page."""
        port = listener.getsockname()[1]
        self._hosts = tuple(name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost"))
        server = web.Server(self._answer, access_log=None, max_line_size=2 * limits.URL_LENGTH)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield f"http://{self._hosts[0]}{self._addresses.local(self._entry)}"
        finally:
            await runner.cleanup()
            self._lacking.conclude()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        # Any site can have its own name lead to this machine, and could then read the folder.
        if request.headers.get("Host", "").lower() not in self._hosts:
            return _notice(421, f"This server answers only as {self._hosts[0]}.")
        if request.method == "POST" and request.raw_path == _BLOCKED:
            return await self._note_blocked(request)
        if request.method not in ("GET", "HEAD"):
            return _notice(405, "A saved site can only be read.", Allow="GET, HEAD")
        if "Service-Worker" in request.headers:  # it would outlive us, and answer for the next site on this port
            return _notice(403, "A saved site runs no service worker.")
        try:
            return await self._from_folder(request)
        except ConnectionError:  # the browser has all that it wants
            return web.Response()
        except (FolderError, OSError) as error:
            self._say(words := f"Cannot serve {request.raw_path[:500]}: {error}")
            return _notice(500, words)

    async def _from_folder(self, request: web.BaseRequest) -> web.StreamResponse:
        here = f"http://{request.host}"
        referrer = request.headers.get("Referer", "").removeprefix(here)
        is_navigation = request.headers.get("Sec-Fetch-Mode") == "navigate"
        urls = self._addresses.live(request.raw_path, referrer) if request.raw_path.startswith("/") else []
        if not urls:
            return _notice(400, "That is no address of the saved site.")
        record = find(self._folder, urls, is_navigation=is_navigation)
        if record and record.has_copy:
            return await self._send(request, record, here, is_navigation=is_navigation)
        if record and record.redirects and record.location:
            status = record.status if record.status in (301, 302, 303, 307, 308) else 302
            return _notice(status, "", Location=here + self._addresses.local(record.location))
        if record and record.rule == Reason.UNLISTED:  # its status is that of its last good answer
            return _notice(404, f"{record.url} is gone: {record.reason}")
        if record and record.state in (State.ERROR, State.GONE, State.EMPTY):
            status = 204 if record.state == State.EMPTY else record.status or 404
            return _notice(status, f"The site answered {record.reason} for {record.url}")
        if record and record.rule == Reason.OFF_SITE and is_navigation:  # a link to a host that we have assets of
            return _notice(302, "", Location=record.url)
        if request.raw_path == "/" and (entry := self._addresses.local(self._entry)) != "/":
            return _notice(302, "", Location=here + entry)
        notice = _notice(
            404, self._lacking.note(record.url if record else urls[0], record, is_navigation=is_navigation)
        )
        if request.headers.get("Sec-Fetch-Dest") in _CODE_OR_DATA:
            notice.headers["Server-Timing"] = "lacking"  # the one header that reloading.js can see
            if record is None:
                self._lacking.note_script_at_work()
        return notice

    async def _send(
        self, request: web.BaseRequest, record: Record, here: str, *, is_navigation: bool
    ) -> web.StreamResponse:
        headers = self._headers_of(record, here)
        body = None if "Range" in request.headers else self._localised(record, here)
        if body and is_navigation and record.content_type == "text/html" and b"<script" in body:
            body += _RELOADING
        digest = record.digest if body is None else hashlib.sha1(body).digest()
        headers["ETag"] = f'"{(digest or b"").hex()}"'
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        if body is None:
            return await send_file(request, self._folder.file_path(record), headers)
        return web.Response(body=body, headers=headers)

    def _localised(self, record: Record, here: str) -> bytes | None:
        """None for a file that is sent as it is."""
        if not (record.content_type or "").endswith(_HOLDS_ADDRESSES) or (record.size or 0) > limits.HTML_BYTES:
            return None
        if (version := lookup.version(self._folder)) != self._version:
            self._version = version
            self._has_copies.cache_clear()
        return self._addresses.localise(self._folder.body(record), here, is_html=record.is_html)

    def _headers_of(self, record: Record, here: str) -> dict[str, str]:
        saved, kind = record.headers, record.content_type or "application/octet-stream"
        declared = saved.get("content-type", "")
        headers = {name: saved[name] for name in _SERVED_AS_SAVED if name in saved}
        headers["Content-Type"] = declared if declared.lower().startswith(kind) else kind  # or it was sniffed
        wait, _, href = saved.get("refresh", "").partition("=")
        if href and (url := resolve_header(record.url, href.strip("'\" "))):
            headers["Refresh"] = f"{wait}={here}{self._addresses.local(url)}"
        # A header is saved as the bytes that came, which were UTF-8 if they were not ASCII.
        text = {name: value.encode("latin-1", "replace").decode(errors="replace") for name, value in headers.items()}
        printable = {name: value for name, value in text.items() if value.isprintable()}
        return printable | _ON_EVERY_ANSWER

    async def _note_blocked(self, request: web.BaseRequest) -> web.Response:
        """A page asked another host, or the live site by an address that a script put together."""
        if request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin":
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                report = json.loads(await request.read())["csp-report"]
                if url := resolve("about:blank", str(report["blocked-uri"])):
                    self._note_unreachable(url, is_navigation=report.get("effective-directive") in _NAVIGATING)
        return web.Response(status=204)

    def _note_unreachable(self, url: str, *, is_navigation: bool) -> None:
        record = self._folder.find(url)
        if not (record and record.has_copy):
            self._lacking.note(url, record, is_navigation=is_navigation)


def _notice(status: int, words: str, **headers: str) -> web.Response:
    return web.Response(status=status, text=words if status != 204 else None, headers=_ON_EVERY_ANSWER | headers)
