"""From a URL to a file name that is readable, its own, and legal on Linux, macOS and Windows."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

from crawler.read.fields import download_name
from crawler.store.database import Database
from crawler.urls import PROGRAM_ENDINGS, plain_url, route_as_path

_SEGMENT_BYTES = 120
_FOLDER_BYTES = 600  # macOS allows 1,024 for a whole path
_SHORT_NAMES = "~"  # a folder, which no host is called
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|[. ]$')
_RESERVED = re.compile(r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]|conin\$|conout\$)(?= *(\.|$))", re.I)
_PLAIN = re.compile(r"(?!(?i:con|prn|aux|nul|com|lpt))[\w.-]{0,100}[\w-]", re.A).fullmatch
# A browser that opens these from disk goes by the ending. The first is added if none is there.
_ENDINGS = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".xhtml", ".html", ".htm"),
    "text/css": (".css",),
    "text/javascript": (".js", ".mjs"),
    "application/javascript": (".js", ".mjs"),
    "image/svg+xml": (".svg",),
}
_USUAL_ENDINGS = {"text/plain": ".txt", "image/jpeg": ".jpg"} | {
    kind: "." + kind.partition("/")[2]
    for kind in [
        "image/png",
        "image/gif",
        "image/webp",
        "image/avif",
        "video/mp4",
        "application/zip",
        "application/pdf",
        "application/json",
        "application/xml",
        "text/xml",
    ]
}
_DOWNLOAD_ENDING = re.compile(r"(?:\.tar)?\.[a-z0-9]{1,8}\Z", re.I | re.A)


def better_ending(ending: str, content_type: str, disposition: str) -> str:
    """What a file needs after its URL's own `ending` in order to open; nothing if that one will do."""
    ending = ending.lower()
    if needed := _ENDINGS.get(content_type):
        return "" if ending in needed else needed[0]
    if named := disposition and _DOWNLOAD_ENDING.search(download_name(disposition)):
        return "" if ending and named[0].lower().endswith(ending) else named[0]
    is_source = content_type == "text/plain"  # a listing of the program itself
    return _USUAL_ENDINGS.get(content_type, "") if not ending or (ending in PROGRAM_ENDINGS and not is_source) else ""


def natural_name(url: str, content_type: str, disposition: str = "") -> tuple[str, str, str]:
    """The (folder, stem, ending) that a URL gets if no other has them."""
    address, _, query = route_as_path(url).partition("://")[2].partition("?")
    folder, _, last = address.rpartition("/")
    stem, dot, ending = last.rpartition(".")
    if stem and 0 < len(ending) <= 8 and ending.isalnum():
        ending = dot + ending
    else:
        stem, ending = last or "index", ""
    if better := better_ending(ending, content_type, disposition):
        stem, ending = stem + ending, better
    stem = _segment(f"{stem}@{query}" if query else stem)
    return _folder(folder), stem, ending


@lru_cache(maxsize=1024)
def _folder(path: str) -> str:
    host, *segments = path.split("/")
    folder = "/".join(map(_segment, [host.replace(":", "_"), *segments]))
    if len(folder.encode()) > _FOLDER_BYTES:
        folder = f"{folder.encode()[:_FOLDER_BYTES].decode(errors='ignore')}~{_tag(path)}"
    return folder


def _segment(text: str) -> str:
    if _PLAIN(text):
        return text
    try:
        name = unicodedata.normalize("NFC", unquote(text, errors="strict"))
    except UnicodeDecodeError:
        name = text
    name = _UNSAFE.sub("_", name if name.isprintable() else text) or "_"
    if reserved := _RESERVED.match(name):
        name = f"{reserved[0]}_{name[reserved.end() :]}"
    if len(name.encode()) > _SEGMENT_BYTES:
        name = f"{name.encode()[:_SEGMENT_BYTES].decode(errors='ignore')}~{_tag(text)}"
    return name


def _tag(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()[:8]


def fold(name: str) -> str:
    """Equal for names that some file system takes for one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name.upper().casefold())


class Names:
    """Hands out names: the first to ask gets the natural one, and any later rival a tagged one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._claim_folder = lru_cache(maxsize=4096)(self._find_folder)
        self.latest: int = database.value("SELECT max(seq) FROM names") or 0

    def claim(self, owner: int, url: str, content_type: str, disposition: str = "") -> str:
        folder, stem, ending = natural_name(plain_url(url), content_type, disposition)
        folder = self._claim_folder(folder)
        name, tag = f"{folder}/{stem}{ending}", url
        while not self._take(name, owner):
            tag = _tag(f"{tag}{owner}" if tag != url else url)
            name = f"{folder}/{stem}~{tag}{ending}"
        return name

    def shorten(self, owner: int, name: str) -> str:
        """A plain, short name in place of one that the system refused."""
        self._database.execute("DELETE FROM names WHERE folded = ?", (fold(name),))
        ending = name.rpartition(".")[2]
        is_kept = len(ending) <= 8 and ending.isascii() and ending.isalnum()
        return self.claim(owner, f"://{_SHORT_NAMES}/{_tag(name)}" + (f".{ending}" if is_kept else ""), "")

    def renew(self, owner: int, name: str) -> None:
        """The file is being written again, so it is again among those to verify after a crash."""
        self.latest += 1
        self._database.execute("REPLACE INTO names VALUES (?, ?, ?, ?)", (self.latest, fold(name), name, owner))

    def _take(self, name: str, owner: int | None) -> bool:
        self.latest += 1
        row = (self.latest, fold(name), name, owner)
        return self._database.execute("INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)", row).rowcount == 1

    def _find_folder(self, wanted: str) -> str:
        folder = ""
        for segment in wanted.split("/"):
            folder = f"{folder}/{segment}" if folder else segment
            while not self._take(folder, None):
                if spelling := self._spelling_of_folder(folder):
                    folder = spelling
                    break
                folder += "~"
        return folder

    def _spelling_of_folder(self, name: str) -> str | None:
        """Its first, as a disk that ignores case would merge any other into that. None if a file has the name."""
        query = "SELECT name FROM names WHERE folded = ? AND owner IS NULL"
        spelling: str | None = self._database.value(query, fold(name))
        return spelling
