"""Starts and stops the sites: generated ones, Debian's documentation behind nginx, and applications."""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import trustme
from selectolax.lexbor import LexborHTMLParser

from benchmarks import apps
from benchmarks.pages import Spec
from benchmarks.server import HOST, TALLY_PATH, Tally, addresses
from benchmarks.workspace import cached, call, only_loopback, unpack_packages

NGINX_CONF = """
daemon off; master_process off; pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
    types {{
        text/html html; text/css css; text/javascript js; text/plain txt;
        image/png png; image/gif gif; image/jpeg jpg; image/svg+xml svg;
    }}
    default_type application/octet-stream;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    log_format tally '$request_method $status $uri';
    access_log access.log tally buffer=256k flush=100ms;
    log_not_found off; sendfile on; keepalive_requests 1000000; absolute_redirect off;
    server {{ root "{root}"; {listen} }}
}}
"""
PLAIN = "listen {address};"
SECURE = """
listen {address} ssl; ssl_protocols TLSv1.2 TLSv1.3; gzip_static on;
ssl_certificate server.pem; ssl_certificate_key server.pem;
"""


@dataclass(frozen=True)
class Docs:
    """A documentation site from Debian."""

    packages: tuple[str, ...]
    root: str  # under usr/share/doc
    secure: bool = False  # gzip and TLS
    latency: float = 0.0  # seconds for a round trip
    isolated: bool = False  # in a network of its own, for a peer that may call home


@dataclass(frozen=True)
class WebPages:
    """Pages from anywhere on the web, as .html or .html.gz files in a folder that the user names."""

    folder: Path | None = None


@dataclass(frozen=True)
class Site:
    """A site that is being served."""

    urls: list[str]
    pages: int
    take_tally: Callable[[], Tally]
    ca_file: Path | None = None


@contextmanager
def serving(source: Spec | Docs | WebPages | apps.App, scratch: Path, scale: float) -> Iterator[Site]:
    if isinstance(source, apps.App):
        with apps.serving(source) as (pages, take_tally):
            yield Site([f"{apps.ORIGIN}/"], pages, take_tally)
        return
    if isinstance(source, Docs):
        _unpack(source)  # while there is still a network
    with only_loopback() if is_isolated(source) else nullcontext(), _started(source, scratch, scale) as site:
        yield site


def is_isolated(source: Spec | Docs | WebPages | apps.App) -> bool:
    return isinstance(source, WebPages | apps.App) or (isinstance(source, Docs) and source.isolated)


@contextmanager
def _started(source: Spec | Docs | WebPages, scratch: Path, scale: float) -> Iterator[Site]:
    port = _free_port()
    if isinstance(source, Spec):
        command, site = _generated(replace(source, pages=max(2, round(source.pages * scale))), port)
    else:
        command, site = _nginx(source, port, scratch)
    with _listening(command, urlsplit(site.urls[-1]).hostname or HOST, port):
        if isinstance(source, Docs) and source.latency:
            front = _free_port()
            relay = [sys.executable, "-m", "benchmarks.relay", *map(str, (front, port, source.latency))]
            with _listening(relay, HOST, front):
                yield replace(site, urls=[url.replace(f":{port}/", f":{front}/") for url in site.urls])
        else:
            yield site


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _listening(command: list[str], host: str, port: int) -> Iterator[None]:
    with subprocess.Popen(command, cwd=Path(__file__).parent.parent, stdout=subprocess.DEVNULL) as server:
        try:
            _await_listening(server, host, port)
            yield
        finally:
            server.kill()


def _await_listening(server: subprocess.Popen[bytes], host: str, port: int) -> None:
    deadline = time.monotonic() + 30
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((host, port)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit(f"The server did not start: {server.args!r}")


def _generated(spec: Spec, port: int) -> tuple[list[str], Site]:
    hosts = addresses(spec.hosts)

    def take_tally() -> Tally:
        with closing(HTTPConnection(hosts[0], port, timeout=30)) as connection:
            connection.request("GET", TALLY_PATH)
            return Tally(**json.load(connection.getresponse()))

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in asdict(spec).items()]
    urls = [f"http://{host}:{port}/index.html" for host in hosts]
    command = [sys.executable, "-m", "benchmarks.server", f"--port={port}", *flags]
    return command, Site(urls, spec.pages_per_host * spec.hosts, take_tally)


def _nginx(docs: Docs | WebPages, port: int, scratch: Path) -> tuple[list[str], Site]:
    root, expected = _unpack(docs) if isinstance(docs, Docs) else _gather(docs, scratch / "site")
    ca_file = None
    if isinstance(docs, Docs) and docs.secure:
        # Compressed ahead of time, so that nginx does not take a core from the crawler.
        compress = ("find", root, "-type", "f", "-name", "*.html", "-exec", "gzip", "-kf", "{}", "+")
        cached(f"sites/{docs.packages[0]}/gzipped", lambda _: call(*compress))
        authority, ca_file = trustme.CA(), scratch / "ca.pem"
        authority.cert_pem.write_to_path(ca_file)
        authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(scratch / "server.pem")
    listen = (SECURE if ca_file else PLAIN).format(address=f"{HOST}:{port}")
    (scratch / "nginx.conf").write_text(NGINX_CONF.format(root=root, listen=listen))

    def take_tally() -> Tally:
        time.sleep(0.25)  # for nginx to flush its log
        log = scratch / "access.log"
        requests = [line.split(" ", 2) for line in log.read_text().splitlines()]
        log.write_text("")
        hits = [(status, path) for method, status, path in requests if method == "GET" and path in expected]
        return Tally(
            pages=len({path for status, path in hits if status in ("200", "304")}),
            bodies=sum(status == "200" for status, _ in hits),
            requests=len(requests),
        )

    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    url = f"{'https' if ca_file else 'http'}://{HOST}:{port}/index.html"
    command = [nginx, "-p", str(scratch), "-c", "nginx.conf", "-e", "stderr"]
    return command, Site([url], len(expected), take_tally, ca_file)


def _gather(pages: WebPages, root: Path) -> tuple[Path, set[str]]:
    """One site of them all. Their own links lead nowhere, so robots.txt has a crawler read them and go no further."""
    assert pages.folder
    files = sorted([*pages.folder.glob("*.html"), *pages.folder.glob("*.html.gz")])
    if not files:
        raise SystemExit(f"{pages.folder} has no .html or .html.gz file.")
    root.mkdir()
    paths = [f"/real-page-{number}.html" for number in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        (root / path[1:]).write_bytes(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
    (root / "index.html").write_text("".join(f'<a href="{path}">{path}</a>\n' for path in paths))
    (root / "robots.txt").write_text("User-agent: *\nAllow: /index.html\nAllow: /real-page-\nDisallow: /\n")
    return root, {"/index.html", *paths}


def _unpack(docs: Docs) -> tuple[Path, set[str]]:
    """Return the site's folder, and the paths of the pages that a crawler must get."""
    root = Path("usr/share/doc", docs.root)

    def build(path: Path) -> None:
        unpack_packages(docs.packages, path)
        (path / "pages.txt").write_text("\n".join(sorted(_reachable_pages(path / root))))

    path = cached(f"sites/{docs.packages[0]}", build)
    return path / root, set((path / "pages.txt").read_text().splitlines())


def _reachable_pages(root: Path) -> set[str]:
    """Follow <a href> through the files, so that no crawler under test defines the right answer."""
    found, queue = {"/index.html"}, ["/index.html"]
    while queue:
        page = queue.pop()
        links = LexborHTMLParser((root / page[1:]).read_bytes()).css("a[href]")
        for href in {(link.attrs["href"] or "").partition("#")[0] for link in links}:
            url = urlsplit(urljoin(f"http://{HOST}{page}", href))
            path = unquote(url.path)
            is_new = url.netloc == HOST and path.endswith(".html") and path not in found
            if is_new and (root / path[1:]).is_file():
                found.add(path)
                queue.append(path)
    return found
