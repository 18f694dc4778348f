"""Proxies on loopback, by which a made-up host name reaches a local site with no DNS lookup.

For plain http, a `sites.Site` whose routes are whole URLs is already a proxy.
"""

import base64
import contextlib
import select
import socket
import socketserver
import ssl
import threading
from urllib.parse import urlsplit


def certified(authority, *names):
    """A server's TLS context, from a `trustme.CA`."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*names).configure_cert(context)
    return context


class Tunnel(socketserver.ThreadingTCPServer):
    """Speaks HTTP and SOCKS5. `sites` maps "host:port" to a Site; nothing else is ever connected to."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, sites, password=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.sites, self.password = sites, password
        self.asked = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with contextlib.suppress(OSError):
            if first := self.rfile.read(1):
                self._socks() if first == b"\5" else self._http(first)

    def _http(self, first):
        line = first + self.rfile.readline()
        headers = list(iter(lambda: self.rfile.readline().rstrip(), b""))
        method, target, _ = line.decode().split()
        password = self.server.password
        if password and not any(each.endswith(base64.b64encode(password.encode())) for each in headers):
            self.wfile.write(b"HTTP/1.1 407 Who\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
            return
        refusal = b"HTTP/1.1 502 No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        if method == "CONNECT":
            self._relay(target, b"HTTP/1.1 200 OK\r\n\r\n", refusal)
            return
        url = urlsplit(target)
        kept = [each for each in headers if not each.lower().startswith((b"proxy-", b"connection:"))]
        start = f"{method} /{target.split('/', 3)[3]} HTTP/1.1".encode()
        request = b"\r\n".join([start, *kept, b"Connection: close", b"", b""])
        self._relay(f"{url.hostname}:{url.port or 80}", b"", refusal, request)

    def _socks(self):
        self._counted()
        if self.server.password:
            self.wfile.write(b"\5\2")
            self.rfile.read(1)
            right = b":".join([self._counted(), self._counted()]).decode() == self.server.password
            self.wfile.write(b"\1\0" if right else b"\1\1")
            if not right:
                return
        else:
            self.wfile.write(b"\5\0")
        host = self._counted().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        port = int.from_bytes(self.rfile.read(2))
        self._relay(f"{host}:{port}", b"\5\0\0\1" + bytes(6), b"\5\4\0\1" + bytes(6))

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _relay(self, target, welcome, refusal, request=b""):
        self.server.asked.append(target)
        site = self.server.sites.get(target)
        self.wfile.write(welcome if site else refusal)
        if not site:
            return
        with socket.create_connection(("127.0.0.1", site.port)) as far:
            far.sendall(request)
            other = {far: self.connection, self.connection: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                if request and source is far:  # a connection serves one request, as the next may be for another host
                    data, request = data.replace(b"\r\n", b"\r\nConnection: close\r\n", 1), b""
                other[source].sendall(data)
