"""previous/, which holds each file that the past needs and that pages/ or rendered/ no longer has, by its digest."""

import contextlib
import os
from collections.abc import Collection

from crawler.store.database import Database
from crawler.store.files import Files

PREVIOUS = "previous"


def name_for(digest: bytes) -> str:
    return f"sha1/{digest[:1].hex()}/{digest.hex()}"


def keep(files: Files, name: str, tree: str, wanted: Collection[bytes], new: bytes | None) -> None:
    """Before a file gives way to one with the digest `new`. It is kept if its own is among those `wanted`."""
    if (found := files.digest(name, tree)) and found != new and found in wanted:
        files.link(files.path(name, tree), name_for(found), PREVIOUS)


def locate(database: Database, files: Files, digest: bytes | None, name: str, tree: str) -> tuple[str, str]:
    """The name and tree of the file that was saved as `name`, with `digest`."""
    older = database.value("SELECT name FROM older_files WHERE digest = ?", digest)
    for kept in filter(None, (name_for(digest) if digest else "", str(older or ""))):
        if os.path.exists(files.path(kept, PREVIOUS)):
            return kept, PREVIOUS
    return name, tree


def remove_unwanted(database: Database, files: Files) -> None:
    """Call it only once a power cut can no longer bring back the rows that wanted them."""
    digests = "SELECT digest FROM past_copies UNION SELECT rendered_digest FROM past_copies"
    wanted = {name_for(digest) for (digest,) in database.execute(digests) if digest}
    wanted |= {name for (name,) in database.execute(f"SELECT name FROM older_files WHERE digest IN ({digests})")}
    root = files.folder(PREVIOUS)
    for folder, _, names in os.walk(root, topdown=False):
        for path in (os.path.join(folder, name) for name in names):
            name = os.fsencode(os.path.relpath(path, root)).decode(errors="replace").replace(os.sep, "/")
            if name not in wanted:
                os.unlink(path)
        with contextlib.suppress(OSError):  # unless it is empty
            os.rmdir(folder)
    files.forget_folders()
