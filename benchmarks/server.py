"""Serves a generated site on loopback. It shares the cores with the crawler, so it is a bare Protocol."""

import argparse
import asyncio
import contextlib
import json
import resource
import time
from dataclasses import asdict, dataclass, fields
from typing import cast

import uvloop

from benchmarks.pages import ASSETS, Pages, Spec

# Not 127.0.0.1: real docs may link to that, and a crawler would take it for the same site.
HOST = "127.0.0.77"
TALLY_PATH = "/.tally"


@dataclass
class Tally:
    """What a server saw since it was last asked."""

    pages: int = 0  # distinct pages delivered, or confirmed by a 304
    bodies: int = 0  # times that a page's body was sent
    requests: int = 0
    refused: int = 0
    first_page_at: float | None = None  # on the monotonic clock, which all processes share


def addresses(hosts: int) -> list[str]:
    return [HOST] if hosts == 1 else [f"127.0.{1 + i // 250}.{1 + i % 250}" for i in range(hosts)]


def response(body: bytes, kind: bytes = b"text/plain", status: bytes = b"200 OK", more: bytes = b"") -> bytes:
    head = b"HTTP/1.1 %b\r\nContent-Type: %b; charset=utf-8\r\nContent-Length: %d\r\n%b\r\n"
    return head % (status, kind, len(body), more) + body


NOT_FOUND = response(b"Not found\n", status=b"404 Not Found")
REFUSED = response(b"Slow down\n", status=b"429 Too Many Requests", more=b"Retry-After: 1\r\n")


class Service:
    """Turns a request into a response, and keeps the tally."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.pages = Pages(spec)
        delay = f"Crawl-delay: {spec.crawl_delay:g}\n" if spec.crawl_delay else ""
        self.fixed = {path: response(body, kind) for path, (kind, body) in ASSETS.items()}
        self.fixed[b"/robots.txt"] = response(f"User-agent: *\nDisallow: /private/\n{delay}".encode())
        self.edition = 0
        self._reset()

    def _reset(self) -> None:
        self.tally = Tally()
        self.delivered = {host: bytearray(self.pages.count) for host in addresses(self.spec.hosts)}
        self.tokens, self.filled_at = float(self.spec.burst), time.monotonic()

    def _admit(self) -> bool:
        now = time.monotonic()
        self.tokens = min(self.spec.burst, self.tokens + (now - self.filled_at) * self.spec.rate)
        self.filled_at = now
        if self.tokens < 1:
            return False
        self.tokens -= 1
        return True

    def _count(self, host: str, number: int) -> None:
        self.delivered[host][number] = 1
        self.tally.bodies += 1
        self.tally.first_page_at = self.tally.first_page_at or time.monotonic()

    def take_tally(self) -> bytes:
        self.tally.pages = sum(pages.count(1) for pages in self.delivered.values())
        answer = response(json.dumps(asdict(self.tally)).encode())
        self.edition += 1
        self._reset()
        return answer

    def answer(self, host: str, path: bytes, with_body: bool) -> bytes:
        self.tally.requests += 1
        if self.spec.rate and not self._admit():
            self.tally.refused += 1
            return REFUSED
        if path in self.fixed:
            return self.fixed[path]
        is_script = path.endswith(b".js")
        number = self.pages.number_of(path[:-2] + b"html" if is_script else path)
        if number is None or number >= self.pages.count:
            return NOT_FOUND
        # A shell counts only once its content is asked for, which proves that it was rendered.
        if with_body and is_script == self.pages.is_shell(number):
            self._count(host, number)
        if is_script:
            return response(self.pages.script(number), b"text/javascript")
        return response(self.pages.html(number, self.edition), b"text/html")


class Connection(asyncio.Protocol):
    """Just enough HTTP/1.1: GET and HEAD, kept alive."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.loop = asyncio.get_running_loop()
        self.pending = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.host = transport.get_extra_info("sockname")[0]

    def data_received(self, data: bytes) -> None:
        *requests, self.pending = (self.pending + data).split(b"\r\n\r\n")
        for request in requests:
            method, _, rest = request.partition(b" ")
            path = rest.partition(b" ")[0]
            if path == TALLY_PATH.encode():
                self._send(self.service.take_tally())
                continue
            answer = self.service.answer(self.host, path, with_body=method != b"HEAD")
            if method == b"HEAD":
                answer = answer[: answer.index(b"\r\n\r\n") + 4]
            if latency := self.service.spec.latency:
                self.loop.call_later(latency, self._send, answer)
            else:
                self._send(answer)

    def _send(self, answer: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(answer)


async def serve(spec: Spec, port: int) -> None:
    service, hosts = Service(spec), addresses(spec.hosts)
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(service), hosts, port, backlog=4096)
    print(f"http://{hosts[0]}:{port}/index.html", flush=True)
    await server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.server", description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    for field in fields(Spec):
        parser.add_argument(
            "--" + field.name.replace("_", "-"),
            type=type(field.default),
            default=field.default,
            choices={"shape": ("tree", "chain"), "urls": ("paths", "patterns")}.get(field.name),
            help="default: %(default)s",
        )
    options = vars(parser.parse_args())
    port = options.pop("port")
    # A thousand hosts need more sockets than the usual soft limit allows.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.suppress(KeyboardInterrupt):
        uvloop.run(serve(Spec(**options), port))


if __name__ == "__main__":
    main()
