"""Small real sites on loopback: `serve({"/": links("/a"), "/a": page()})`."""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_serial = itertools.count()


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)  # a list repeats the header; None leaves it out
    delay: float = 0
    raw: Callable | None = None  # writes its own bytes to the socket's file, which is then closed
    note: str = ""  # for the simulator's log


@dataclass
class Seen:
    """A request, as the server saw it."""

    method: str
    path: str
    headers: dict  # by lower-case name
    body: bytes
    at: float
    nth: int  # 1 for the first request for this path, and for the checks that follow it

    @property
    def is_check(self):
        """A probe, or a second request."""
        return self.headers.get("cache-control") == "no-cache"


def file(body, type="text/plain", *, headers=None, **options):
    data = body.encode() if isinstance(body, str) else body
    return Answer(data, headers={"Content-Type": type} | (headers or {}), **options)


def page(markup="", **options):
    """No two are the same bytes."""
    return file(f"<!doctype html>{markup}<!-- {next(_serial)} -->", "text/html; charset=utf-8", **options)


def story(seed):
    """Words that no other seed gives."""
    dice = random.Random(str(seed))
    return " ".join("".join(dice.choices("aeioubdklmnprst", k=6)) for _ in range(15))


def links(*targets, **options):
    return page("".join(f'<a href="{target}">link</a>' for target in targets), **options)


def redirect(to, status=302, *, headers=None):
    return Answer(status=status, headers={"Location": to} | (headers or {}))


def error(status, *, headers=None):
    return Answer(b"error", status, headers or {})


def cached(answer):
    """Answers 304 to its own ETag."""
    answer.headers["ETag"] = tag = f'"{hash(answer.body)}"'
    return lambda seen: Answer(status=304) if seen.headers.get("if-none-match") == tag else answer


def in_turn(*answers):
    """Each once, then the last for ever."""
    return lambda seen: answers[min(seen.nth, len(answers)) - 1]


def only_once(answer, then):
    """Unlike `in_turn`, it counts the crawler's checks too."""
    answers = iter([answer])
    return lambda seen: next(answers, then)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


def _is_housekeeping(path):
    return path.endswith(("/robots.txt", "/sitemap.xml"))


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        pass  # a crawler may hang up at any moment


class Routes:
    """`routes` maps a path to an Answer, or to a function of the Seen request. It may be changed while serving.

    `seen`, `counts` and `paths` leave out the crawler's checks. `requests` has them too.
    """

    def __init__(self, routes, fallback, origin):
        self.routes, self.fallback = routes, fallback
        self.origin, self.url = origin, origin + "/"
        self.seen, self.requests = [], []
        self.counts = Counter()
        self.most_at_once = 0

    @property
    def paths(self):
        """What was asked for, in order, without robots.txt and sitemap.xml."""
        return [seen.path for seen in self.seen if not _is_housekeeping(seen.path)]

    @property
    def checks(self):
        return [seen.path for seen in self.requests if seen.is_check]

    def note(self, method, path, headers, body, at):
        seen = Seen(method, path, {name.lower(): value for name, value in headers.items()}, body, at, 0)
        self.requests.append(seen)
        if not seen.is_check:
            self.counts[path] += 1
            self.seen.append(seen)
        seen.nth = self.counts[path] or 1
        return seen

    def answer_to(self, seen):
        route = self.routes.get(seen.path) or (not _is_housekeeping(seen.path) and self.fallback) or error(404)
        return route(seen) if callable(route) else route


class Site(Routes):
    def __init__(self, routes, *, fallback=None, host="127.0.0.1", port=0, tls=None):
        self._at_once = 0
        self._lock = threading.Lock()
        self._closed = False
        self._server = _Server((host, port), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._server.server_address[1]
        super().__init__(routes, fallback, f"{'https' if tls else 'http'}://{host}:{self.port}")
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._closed = True
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length") or 0))
        path = handler.requestline.split(" ")[1]
        with self._lock:
            seen = self.note(handler.command, path, handler.headers, body, time.monotonic())
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = self.answer_to(seen)
            time.sleep(answer.delay)
            return answer
        finally:
            with self._lock:
                self._at_once -= 1

    def _handler(self):
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def respond(self):
                if site._closed:
                    self.close_connection = True
                    return
                answer = site._answer(self)
                if answer.raw:
                    self.close_connection = True
                    answer.raw(self.wfile)
                    return
                lines = [f"HTTP/1.1 {answer.status} Answer"]
                for name, value in ({"Content-Length": len(answer.body)} | answer.headers).items():
                    values = value if isinstance(value, list) else [value]
                    lines += [f"{name}: {each}" for each in values if each is not None]
                head = "\r\n".join([*lines, "", ""]).encode("latin-1")
                self.wfile.write(head + (b"" if self.command == "HEAD" else answer.body))

            do_GET = do_POST = do_HEAD = do_PUT = do_OPTIONS = respond

        return Handler
