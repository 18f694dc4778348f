"""A WACZ 1.1.1 file: a zip of a WARC, its index, the list of pages, and a digest of each."""

import contextlib
import gzip
import hashlib
import io
import json
import time
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from crawler.export import cdxj, warc
from crawler.export.output import write_file
from crawler.export.rows import timestamp
from crawler.export.source import Source, Summary
from crawler.store.scratch.sorting import SortedLines, sorted_lines

_ARCHIVE = "data.warc.gz"
_INDEX = "index.cdx.gz"
_LINES_IN_A_BLOCK = 1000


class _Member(io.BytesIO):
    """Passes what is written on to a member of the zip, and describes it."""

    def __init__(self, path: str, stream: IO[bytes]) -> None:
        self._path, self._stream, self._hash, self.size = path, stream, hashlib.sha256(), 0

    def write(self, data: Any) -> int:
        self._hash.update(data)
        self.size += len(data)
        return self._stream.write(data)

    def description(self) -> dict[str, Any]:
        digest = f"sha256:{self._hash.hexdigest()}"
        return {"name": self._path.rpartition("/")[2], "path": self._path, "hash": digest, "bytes": self.size}


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.resources: list[dict[str, Any]] = []

    @contextlib.contextmanager
    def member(self, path: str) -> Iterator[_Member]:
        """It is not compressed by the zip, so that a replay can read any range of it."""
        about = zipfile.ZipInfo(path, time.localtime()[:6])
        about.external_attr = 0o644 << 16
        with self._archive.open(about, "w", force_zip64=path.startswith("archive/")) as stream:
            yield (member := _Member(path, stream))
        self.resources.append(member.description())


def export(source: Source, path: str) -> Summary:
    count = 0
    with (
        write_file(path, source.folder, is_text=False) as file,
        zipfile.ZipFile(file, "w") as archive,
        sorted_lines() as index,
        sorted_lines() as pages,
    ):
        package = _Package(archive)
        with package.member(f"archive/{_ARCHIVE}") as member:
            for record, captures in warc.write_archive(source, member, _ARCHIVE, compress=True):
                count += 1
                for capture in captures:
                    index.add(cdxj.line_for(capture, _ARCHIVE))
                if record.is_content:
                    page = {"url": record.url, "ts": captures[0].date, "title": record.title or record.url}
                    pages.add(_json_line(page | {"id": str(record.id)}))
        _write_index(package, index)
        with package.member("pages/pages.jsonl") as member:
            member.write(_json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}).encode())
            for line in pages:
                member.write(line.encode())
        _describe(package, source)
    return Summary(count, "response")


def _write_index(package: _Package, index: SortedLines) -> None:
    """In blocks, with a small index of those, so that a replay need not load it whole."""
    lines, blocks = iter(index), ["!meta 0 " + _json_line({"format": "cdxj-gzip-1.0", "filename": _INDEX})]
    with package.member(f"indexes/{_INDEX}") as member:
        while block := list(islice(lines, _LINES_IN_A_BLOCK)):
            packed = gzip.compress("".join(block).encode(), mtime=0)
            digest = f"sha256:{hashlib.sha256(packed).hexdigest()}"
            place = {"offset": member.size, "length": len(packed), "digest": digest}
            blocks.append(" ".join([*block[0].split(" ", 2)[:2], _json_line(place)]))
            member.write(packed)
    with package.member("indexes/index.idx") as member:
        member.write("".join(blocks).encode())


def _describe(package: _Package, source: Source) -> None:
    about: dict[str, Any] = {"profile": "data-package", "wacz_version": "1.1.1", "software": warc.SOFTWARE}
    about |= {"title": source.folder.home_url(), "created": timestamp(time.time()), "resources": package.resources}
    if home := next((each for each in source.folder.entries() if each.is_page and source.wants(each.url)), None):
        about |= {"mainPageUrl": home.url, "mainPageDate": timestamp(home.saved_at or 0)}
    with package.member("datapackage.json") as member:
        member.write(json.dumps(about, indent=2).encode())
    digest = {key: package.resources[-1][key] for key in ("path", "hash")}
    with package.member("datapackage-digest.json") as member:
        member.write(json.dumps(digest).encode())


def _json_line(value: dict[str, Any]) -> str:
    return json.dumps(value) + "\n"
