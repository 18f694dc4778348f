"""From URLs to file names."""

import contextlib
import random
import re
import unicodedata
from pathlib import PurePosixPath

import pytest

from crawler.store import database
from crawler.store.files import Files
from crawler.store.names import Names
from crawler.urls import resolve_all

TYPES = ["text/html", "text/css", "text/plain", "image/png", ""]
PIECES = [
    *("/", "/", "/", "a", "A", "index", ".html", ".HTML", ".", "..", "?", "@", "_", "~", " ", ":", "*", "|", "C:"),
    *("%2e", "%2F", "%5C", "%00", "%0A", "%20", "%FF", "%25", "é", "É", "e\u0301", "ß", "ss", "\u202e"),
    *("con", "NUL", "com1", "lpt¹", "x" * 130, "中" * 90, "d/" * 200),
]


@pytest.fixture
def connection(tmp_path):
    database.create(tmp_path, {"settings": {"urls": ["http://site.test/"]}, "needs": {}})
    with contextlib.closing(database.Database(tmp_path)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("url", "content_type", "name"),
    [
        ("site.test/", "text/html", "site.test/index.html"),
        ("site.test:8000/docs/", "text/html", "site.test_8000/docs/index.html"),
        ("site.test/docs/intro", "text/html", "site.test/docs/intro.html"),
        ("site.test/old.htm", "text/html", "site.test/old.htm"),
        ("site.test/view.php?id=7", "text/html", "site.test/view.php@id=7.html"),
        ("site.test/main.css?v=2", "text/css", "site.test/main@v=2.css"),
        ("site.test/caf%C3%A9/my%20file.tar.gz", "application/gzip", "site.test/café/my file.tar.gz"),
        ("site.test/logo", "image/png", "site.test/logo.png"),
        ("site.test/aux.html", "text/html", "site.test/aux_.html"),
    ],
)
def test_names_are_readable(connection, url, content_type, name):
    assert Names(connection).claim(1, "https://" + url, content_type) == name


@pytest.mark.parametrize("seed", range(3))
def test_urls_never_share_a_file_or_leave_the_folder_on_any_system(connection, tmp_path, seed):
    chance = random.Random(seed)
    paths = ["/" + "".join(chance.choices(PIECES[: -1 if n % 50 else None], k=n % 7)) for n in range(400)]
    urls = [url for scheme in ("http", "https") for url in resolve_all(f"{scheme}://site.test/", paths)]
    files, claimed = Files(tmp_path), {}
    for owner, url in enumerate(urls):
        if owner % 100 == 0:  # as after a resume
            names = Names(connection)
        claimed[url] = names.claim(owner, url, chance.choice(TYPES))
        files.write(claimed[url], url.encode())

    for url, name in claimed.items():
        assert files.read(name) == url.encode()
        assert len(name.encode()) < 900
        for part in name.split("/"):
            assert re.fullmatch(r'[^<>:"\\|?*]*[^<>:"\\|?*. ]', part) and part.isprintable(), url
            assert len(part.encode()) <= 255 and not re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", part), url
    folded = {PurePosixPath(unicodedata.normalize("NFD", name.casefold())) for name in claimed.values()}
    assert len(folded) == len(claimed)
    assert folded.isdisjoint(parent for name in folded for parent in name.parents)


def test_a_folder_keeps_its_first_spelling(connection):
    paths = ["Docs/a", "docs/b", "DOCS/Api/c", "docs/api/d"]
    names = [Names(connection).claim(n, f"https://site.test/{path}", "") for n, path in enumerate(paths)]
    assert names == [f"site.test/{path}" for path in ("Docs/a", "Docs/b", "Docs/Api/c", "Docs/Api/d")]
