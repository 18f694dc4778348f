import contextlib
import errno
import os
import signal
import socket
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawler.cli.terminal import harmless, say
from crawler.errors import ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.serve.server import SavedSite

_PORT = 8000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the crawl folder")
    parser.add_argument("--port", metavar="N", type=int, help=f"on 127.0.0.1 (default: {_PORT}, or else any free one)")


def run(arguments: Namespace) -> int:
    import asyncio

    from crawler.cli.summary import resume_command
    from crawler.serve.server import HOST, SavedSite
    from crawler.store.folder import CrawlFolder

    if not 0 <= (arguments.port or 0) <= 65535:
        raise ConfigError("--port must be a number from 0 to 65535")
    # Not `with`, which would keep one view of the folder: what a resume adds is served at once.
    with contextlib.closing(CrawlFolder(arguments.folder)) as folder, _listen(HOST, arguments.port) as listener:
        asyncio.run(_serve(SavedSite(folder, resume_command(folder), say), listener))
    return 0


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        return socket.create_server((host, _PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return socket.create_server((host, 0))
        why = os.strerror(error.errno or 0)
        raise CrawlerError(f"cannot listen on port {port or _PORT}: {why}. Choose another with --port") from None


async def _serve(site: "SavedSite", listener: socket.socket) -> None:
    import asyncio

    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
    async with site.serving(listener) as address:
        print(harmless(address), flush=True)
        say("Serving the saved site. Ctrl-C stops it.")
        await stopped.wait()
