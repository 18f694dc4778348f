"""Content codings, and bodies that are cut off, odd or big."""

import gzip
import random
import zlib

import pytest
from sites import Answer, file, in_turn, links

from crawler.fetch.codings import Decoder, brotli, zstd
from crawler.model import Reason, State

TEXT = random.Random(1).randbytes(1500).hex().encode()
CODINGS = [
    ("gzip", gzip.compress),
    ("X-GZIP", lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", brotli.compress),
    ("zstd", lambda data: zstd.compress(data[:99]) + zstd.compress(data[99:])),
    ("gzip, identity, br", lambda data: brotli.compress(gzip.compress(data))),
]


def coded(name, body):
    return file(body, headers={"Content-Encoding": name})


def raw(rest):
    return Answer(raw=lambda socket: socket.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + rest))


@pytest.fixture
def fetch(serve, crawl):
    """Crawl a site with one file, and give its record and its saved body."""

    def run(answer, **settings):
        site = serve({"/": links("/file"), "/file": answer})
        folder = crawl(site.url, **settings)
        record = folder.find(site.url + "file")
        return record, folder.body(record) if record.has_copy else None

    return run


@pytest.mark.parametrize(("name", "pack"), CODINGS)
@pytest.mark.parametrize("step", [1, 7, 10_000])
def test_a_coding_is_undone_however_the_bytes_arrive(name, pack, step):
    packed, decoder = pack(TEXT), Decoder(name)
    pieces = [piece for at in range(0, len(packed), step) for piece in decoder.decode(packed[at : at + step])]
    decoder.finish()
    assert b"".join(pieces) == TEXT


@pytest.mark.parametrize(("name", "pack"), CODINGS)
def test_a_big_compressed_body_is_saved_whole(fetch, name, pack):
    assert fetch(coded(name, pack(TEXT * 1000)))[1] == TEXT * 1000


@pytest.mark.parametrize(("name", "pack"), CODINGS)
def test_a_compressed_stream_that_stops_early_is_not_saved(fetch, name, pack):
    record, body = fetch(coded(name, pack(TEXT)[:-12]), retries=0)
    assert (record.reason, body) == (Reason.CUT_OFF, None)


@pytest.mark.parametrize(
    "cut",
    [
        raw(b"Content-Length: 900\r\n\r\nhalf"),
        raw(b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"),
        raw(b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\nnonsense\r\n"),
        raw(b"Content-Le"),
        file("half", status=206),
        coded("gzip", b"\x1f\x8b but no more of it"),
    ],
    ids=["length", "no last chunk", "bad chunk", "headers", "206", "not gzip"],
)
def test_a_broken_body_is_fetched_again(fetch, cut):
    assert fetch(in_turn(cut, file(TEXT)), timeout=3)[1] == TEXT


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (raw(b"\r\nuntil the end"), b"until the end"),
        (raw(b"Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nok\r\n0\r\nTrailer: 1\r\n\r\n"), b"ok"),
        (raw(b"X-Folded: a\r\n b\r\nContent-Length: 2\r\n\r\nok"), b"ok"),
        (coded("utf-8", b"ok"), b"ok"),
        (coded("gzip", b""), b""),
        (coded("gzip", gzip.compress(b"ok") + b"\n\n<!-- cached -->"), b"ok"),
        (file(gzip.compress(b"ok", mtime=0), "application/gzip"), gzip.compress(b"ok", mtime=0)),
    ],
    ids=["no length", "trailer", "folded", "no coding", "empty", "text after gzip", "a .gz file"],
)
def test_odd_answers_that_browsers_take(fetch, answer, expected):
    record, body = fetch(answer)
    assert (record.state, body) == (State.SAVED, expected)


@pytest.mark.parametrize("step", [7, 10_000])
def test_bytes_after_a_brotli_stream_are_ignored(step):
    packed, decoder = brotli.compress(TEXT * 1000) + b"\n<!-- cached -->", Decoder("br")
    with pytest.raises(brotli.error):
        brotli.Decompressor().process(packed)
    pieces = [piece for at in range(0, len(packed), step) for piece in decoder.decode(packed[at : at + step])]
    decoder.finish()
    assert b"".join(pieces) == TEXT * 1000


ARCHIVE = gzip.compress(TEXT * 3)


@pytest.mark.parametrize(
    ("path", "kind", "sent", "saved"),
    [
        ("a.tar.gz", "application/x-tar", ARCHIVE, ARCHIVE),
        ("get?id=1", "application/x-gzip", ARCHIVE, ARCHIVE),
        ("a.tgz", "application/octet-stream", gzip.compress(ARCHIVE), ARCHIVE),
        ("a.tar", "application/x-tar", ARCHIVE, TEXT * 3),
        ("about/a.tar.gz", "text/html", ARCHIVE, TEXT * 3),
        ("style.css.gz", "text/css", ARCHIVE, TEXT * 3),
    ],
    ids=["by name", "by type", "packed twice", "a true coding", "a page", "a stylesheet"],
)
def test_an_archive_that_is_labelled_with_its_own_packing_stays_packed(serve, crawl, path, kind, sent, saved):
    site = serve({"/": links(path), f"/{path}": file(sent, kind, headers={"Content-Encoding": "gzip"})})
    folder = crawl(site.url)
    assert folder.body(folder.find(site.url + path)) == saved
