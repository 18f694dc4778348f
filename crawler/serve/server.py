"""Answering a browser from the folder."""

import contextlib
import json
import socket
import time
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from crawler import limits
from crawler.errors import CrawlerError
from crawler.model import Reason, State
from crawler.serve import own_pages, policies
from crawler.serve.addresses import OURS, Addresses
from crawler.serve.asking import Asking
from crawler.serve.earlier import EarlierSites
from crawler.serve.finding import find, saved_twin, twins
from crawler.serve.key import Key
from crawler.serve.lacking import Lack, Lacking
from crawler.serve.ports import HOST as HOST
from crawler.serve.ports import Ports, local_origin
from crawler.serve.searching import Searching
from crawler.serve.sending import notice, send_copy
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.privacy import had_login
from crawler.urls import origin_of, resolve, site_of

_NAVIGATING = ("form-action", "frame-src")
_LEFT = (State.QUEUED, State.FAILED, State.SKIPPED, State.SET_ASIDE)
_MOST_FRAMED_SITES = 50


class SavedSite:
    def __init__(self, folder: CrawlFolder, resume: str, say: Callable[[str], None]) -> None:
        """`resume` is the command that continues the crawl. `say` is told what the folder lacks."""
        self._folder = folder
        self._resume = resume
        self._say = say
        self._earlier = EarlierSites(folder.path, self._serve_earlier)
        self._entry = folder.home_url()
        self._entry_sites = {site_of(url) for url in (self._entry, *folder.settings["urls"])}
        self._lacking = Lacking(folder, resume, say)
        self._searching = Searching(folder.path, say)
        self._own_pages = own_pages.OwnPages(folder, self._searching)
        self._ports = Ports(origin_of(self._entry), self._listen)
        self._runner: web.ServerRunner
        self._key: Key
        self._version: int | None = None
        self._next_look = 0.0
        self._is_private = False
        self._saved_origins: dict[str, bool] = {}

    @contextlib.asynccontextmanager
    async def serving(self, listener: socket.socket, key: Key | None = None) -> AsyncIterator[str]:
        """Gives the address at which to open the entry page. `key` is one that the reader holds already."""
        server = web.Server(self._answer, access_log=None, max_line_size=4 * limits.URL_LENGTH)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        self._key = key or Key(listener.getsockname()[1])
        self._catch_up()
        await self._runner.setup()
        try:
            await self._ports.start(listener)
            here = local_origin(HOST, self._ports.main)
            yield here + (self._key.path if self._is_private else self._entry[len(origin_of(self._entry)) :])
        finally:
            await self._runner.cleanup()
            await self._earlier.close()
            self._searching.stop()
            self._lacking.conclude()

    def _serve_earlier(
        self, folder: CrawlFolder, listener: socket.socket
    ) -> contextlib.AbstractAsyncContextManager[str]:
        site = SavedSite(folder, self._resume, lambda text: None)  # what it lacked then cannot be fetched now
        return site.serving(listener, self._key)

    async def _listen(self, listener: socket.socket) -> None:
        await web.SockSite(self._runner, listener).start()

    def _catch_up(self) -> None:
        """With what a run has added to the folder meanwhile, which may be a login."""
        if (began := time.monotonic()) >= self._next_look and (
            version := lookup.version(self._folder)
        ) != self._version:
            was_open = self._version is not None and not self._is_private
            self._version = version
            self._saved_origins = lookup.saved_origins(self._folder)
            self._is_private = self._is_private or had_login(self._folder)
            # A running crawl commits often, and in a large folder each look is slow.
            self._next_look = began + 10 * (time.monotonic() - began)
            if was_open and self._is_private:
                self._say(f"The crawl now has a login. Open {local_origin(HOST, self._ports.main)}{self._key.path}")

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if (origin := self._ports.origin_shown_to(request)) is None:
            return notice(421, f"This server answers only as {HOST}:{self._ports.main}.")
        try:
            self._catch_up()
            asking = Asking(request, Addresses(origin, f"http://{request.host.lower()}", self._saved_origins))
            refusal = self._refusal(asking)
            return await self._route(asking) if refusal is None else refusal
        except ConnectionError:  # the browser has all that it wants
            return web.Response()
        except (CrawlerError, OSError) as error:
            self._say(words := f"Cannot serve {request.raw_path[:500]}: {error}")
            return notice(500, words)

    def _refusal(self, asking: Asking) -> web.Response | None:
        request = asking.request
        if self._key.is_presented(request):
            self._key.hand_over(response := notice(302, "", Location=asking.addresses.local(self._entry)))
            return response
        if self._is_private and not self._key.is_sent_with(request):
            return notice(403, "This copy was made with a login. Open the address that `crawler serve` printed.")
        if "Service-Worker" in request.headers:  # it would outlive us, and answer for the next site on this port
            return notice(403, "A saved site runs no service worker.")
        if request.method not in ("GET", "HEAD") and (request.method, request.raw_path) != ("POST", policies.REPORTS):
            response = self._own_pages.only_read(asking) if asking.is_navigation else notice(405, own_pages.ONLY_READ)
            response.headers.update({"Allow": "GET, HEAD", "Server-Timing": "refused"})
            return response
        return None

    async def _route(self, asking: Asking) -> web.StreamResponse:
        request, addresses = asking.request, asking.addresses
        if request.path == policies.REPORTS:
            return await self._note_blocked(asking)
        if request.path == own_pages.SCRIPT:
            return own_pages.script(addresses)
        if request.path == f"{OURS}missing":
            return self._about_address(asking, request.query.get("address", ""))
        if request.path in (OURS, own_pages.VERSIONS):
            if not addresses.is_home(self._entry):  # another site's scripts are not to read the list
                return notice(302, "", Location=self._at_port(asking, self._ports.main) + request.raw_path)
            return await (self._own_pages.front(asking) if request.path == OURS else self._versions(asking))
        if not (urls := addresses.live(request.raw_path, request.headers.get("Referer", ""))):
            return notice(400, "That is no address of the saved site.")
        return await self._from_folder(asking, urls)

    async def _versions(self, asking: Asking) -> web.Response:
        """The list of a page's earlier versions; with `as_of`, the way to one of them."""
        query = asking.request.query
        url = resolve("about:blank", query.get("of", ""))
        if not (record := self._folder.find(url) if url else None):
            return notice(404, "The crawl has no such page.")
        if "as_of" not in query:
            return self._own_pages.versions(asking, record)
        if query["as_of"] not in map(str, range(self._folder.refreshes.start, self._folder.refresh)):
            return notice(404, "The folder keeps no such refresh.")
        place = self._at_port(asking, await self._earlier.port_for(int(query["as_of"])))
        return notice(302, "", Location=place + asking.addresses.local(record.url).removeprefix(asking.addresses.here))

    async def _from_folder(self, asking: Asking, urls: list[str]) -> web.StreamResponse:
        addresses = asking.addresses
        record = find(self._folder, urls, is_navigation=asking.is_navigation)
        if (
            record
            and not addresses.is_home(record.url)
            and (diverted := await self._diverted(asking, record, urls[0])) is not None
        ):
            return diverted
        if record and record.has_copy:
            is_near = "?" in urls[0] and "?" not in record.url
            return await send_copy(asking, self._folder, record, await self._policy(asking), ignores_query=is_near)
        if record and record.redirects and record.location:
            status = record.status if record.status in (301, 302, 303, 307, 308) else 302
            return notice(status, "", Location=addresses.local(record.location))
        if record and record.state == State.EMPTY:
            return notice(204, "")
        if record and (record.rule == Reason.UNLISTED or record.state in (State.ERROR, State.GONE)):
            return self._site_lacks(asking, record)
        if record and record.rule == Reason.OFF_SITE and asking.is_navigation:  # a host that we have assets of
            return notice(302, "", Location=record.url)
        if twin := saved_twin(self._folder, urls):
            return notice(302, "", Location=addresses.local(twin))
        if asking.request.raw_path == "/" and addresses.is_home(self._entry) and self._entry not in urls:
            return notice(302, "", Location=addresses.local(self._entry))
        return self._folder_lacks(asking, urls[0], record)

    async def _diverted(self, asking: Asking, record: Record, url: str) -> web.Response | None:
        """For a file of another site than the port's. As a document it goes to a port of its own."""
        if asking.is_navigation:
            is_shown = record.has_copy and (record.roles.frame or asking.destination in ("document", ""))
            origin = origin_of(record.url)
            if (is_shown or site_of(origin) == site_of(self._entry)) and (port := await self._ports.port_for(origin)):
                return notice(302, "", Location=self._at_port(asking, port) + url[len(origin_of(url)) :])
            return None
        is_loaded = record.roles.asset and asking.destination != "empty"
        is_shared = is_loaded or record.headers.get("access-control-allow-origin") == "*"
        is_behind_login = self._is_private and site_of(record.url) in self._entry_sites
        if asking.addresses.is_home(self._entry) or (is_shared and not is_behind_login):
            return None
        return notice(403, "One saved site may not read another.")

    async def _policy(self, asking: Asking) -> str:
        framed = [origin for origin, is_framed in self._saved_origins.items() if is_framed and asking.is_navigation]
        ports = [await self._ports.port_for(origin) for origin in framed[:_MOST_FRAMED_SITES]]
        frames = [self._at_port(asking, port) for port in ports if port]
        is_entry_site = asking.addresses.is_home(self._entry)
        return policies.ours(frames, [] if is_entry_site else [self._at_port(asking, self._ports.main), *frames])

    def _at_port(self, asking: Asking, port: int) -> str:
        return local_origin(asking.request.host.lower().partition(":")[0], port)

    def _may_advise(self, asking: Asking, url: str) -> bool:
        """Advice is to be pasted, so only the reader and a site's own pages may put one of its URLs there."""
        is_own = asking.addresses.is_home(self._entry) or site_of(url) not in self._entry_sites
        return is_own and not asking.is_from_outside

    def _site_lacks(self, asking: Asking, record: Record) -> web.Response:
        is_unlisted = record.rule == Reason.UNLISTED  # its status is that of its last good answer
        why = record.reason if is_unlisted else f"the site answered {record.reason}"
        status = 404 if is_unlisted else record.status or 404
        if asking.is_navigation:
            return self._own_pages.missing(asking, Lack(record.url, why), status=status)
        return notice(status, f"{record.url} is not saved: {why}")

    def _folder_lacks(self, asking: Asking, url: str, record: Record | None) -> web.Response:
        if record is None and asking.is_navigation:  # a router may drop the slash of the link that the crawl met
            record = next((each for each in twins(self._folder, [url]) if each.state in _LEFT), None)
        lack = self._lacking.explain(url, record, is_navigation=asking.is_navigation)
        if self._may_advise(asking, url):
            self._lacking.note(lack)
            if asking.is_by_script and record is None and not lack.is_action:
                self._lacking.note_script_at_work()
        else:
            lack = lack._replace(flags=None)
        if asking.is_navigation:
            return self._own_pages.missing(
                asking, lack, "" if lack.flags is None else self._lacking.command(lack.flags)
            )
        response = notice(404, self._lacking.in_a_line(lack))
        if asking.is_by_script:
            response.headers["Server-Timing"] = "lacking"  # the one header that page.js can see
        return response

    def _about_address(self, asking: Asking, address: str) -> web.Response:
        """For routing.js: HEAD says whether a page is saved. GET is for a route in a fragment, which is not sent."""
        target, _, fragment = address.partition("#")
        route = f"#{fragment.partition('?')[0]}" if fragment.strip("/!") and fragment.startswith(("/", "!")) else ""
        urls = [url + route for url in asking.addresses.live(target) if asking.addresses.is_home(url)]
        record = find(self._folder, urls, is_navigation=True)
        if not urls or (record and (record.has_copy or record.redirects)) or saved_twin(self._folder, urls):
            return notice(204, "")
        if asking.request.method == "HEAD":
            return notice(404, "")
        return self._folder_lacks(asking, urls[0], record)

    async def _note_blocked(self, asking: Asking) -> web.Response:
        """A page asked a host that the folder has no file of."""
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            report = json.loads(await asking.request.read())["csp-report"]
            if (url := resolve("about:blank", str(report["blocked-uri"]))) and self._may_advise(asking, url):
                record, is_navigation = self._folder.find(url), report.get("effective-directive") in _NAVIGATING
                if not (record and self._folder.end_of(record).has_copy):
                    self._lacking.note(self._lacking.explain(url, record, is_navigation=is_navigation))
        return web.Response(status=204)
