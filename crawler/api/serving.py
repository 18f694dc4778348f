"""Showing a saved site to a browser."""

import contextlib
import errno
import os
import socket
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.api.observing import UNOBSERVED, Observer
from crawler.errors import ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.api.times import AsOf

PORT = 8000


@contextlib.asynccontextmanager
async def serving(
    path: str | Path, port: int | None, observer: Observer = UNOBSERVED, as_of: "AsOf" = None
) -> AsyncIterator[str]:
    """Gives the address of the entry page. With no `port`, it is the usual one, or else any that is free."""
    from crawler.api.commands import resume_command
    from crawler.api.times import open_as_of
    from crawler.serve.server import HOST, SavedSite

    if not 0 <= (port or 0) <= 65535:
        raise ConfigError("--port must be a number from 0 to 65535")
    # Not `with`, which would keep one view of the folder: what a resume adds is served at once.
    with contextlib.closing(open_as_of(path, as_of)) as folder, _listen(HOST, port) as listener:
        async with SavedSite(folder, resume_command(folder), observer.notify).serving(listener) as address:
            yield address


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        return socket.create_server((host, PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return socket.create_server((host, 0))
        why = os.strerror(error.errno or 0)
        raise CrawlerError(f"cannot listen on port {port or PORT}: {why}. Choose another with --port") from None
