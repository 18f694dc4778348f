"""Sloppy answers that browsers show. These also pin what fetch/framing.py leans on inside aiohttp."""

import asyncio
import socket
import struct
import time

import aiohttp
import pytest
from sites import Answer, links

from crawler.model import Reason, State

BIG = bytes(range(256)) * 12_000
OK = b"HTTP/1.1 200 OK\r\n"
SLOPPY = {
    "length twice": OK + b"Content-Length: 2\r\nContent-Length: 2\r\n\r\nok",
    "length as a list": OK + b"Content-Length: 2, 2\r\n\r\nok",
    "length that is no number": OK + b"Content-Length: -1\r\n\r\nok",
    "length and chunks": OK + b"Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
    "identity": OK + b"Content-Length: 2\r\nTransfer-Encoding: identity\r\n\r\nok",
    "bytes past the length": OK + b"Content-Length: 2\r\n\r\nok\n<!-- cached -->\n\n",
    "bytes past the chunks": OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\nmore\r\n\r\n",
    "space in a name": OK + b"X Served By: north\r\nContent-Length: 2\r\n\r\nok, no more",
    "space before a colon": OK + b"Content-Length : 2\r\n\r\nok, no more",
    "no colon": OK + b"garbage\r\n: nameless\r\nContent-Length: 2\r\n\r\nok, no more",
    "bytes before the status": b"\xef\xbb\xbf" + OK + b"\r\nok",
    "odd status line": b"http/1.1 200OK\r\n\r\nok",
    "after early hints": b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK + b"garbage\r\nContent-Length: 2\r\n\r\nok",
}


def sent(*pieces, reset=False):
    def write(file):
        for piece in pieces:
            file.write(piece)
            time.sleep(0.01)
        if reset:
            file._sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            socket.close(file._sock.detach())

    return Answer(raw=write)


@pytest.fixture
def fetch(serve, crawl):
    def run(answer):
        site = serve({"/": links("/file"), "/file": answer, "/there": Answer(b"ok")})
        folder = crawl(site.url, retries=0, timeout=100)
        record = folder.follow(folder.find(site.url + "file"))[-1]
        assert site.counts["/file"] == 1
        return folder.body(record) if record.state == State.SAVED else record.reason

    return run


@pytest.mark.parametrize("step", [1000, 9])
@pytest.mark.parametrize("case", SLOPPY)
def test_a_sloppy_answer_is_read_from_one_request(fetch, case, step):
    wire = SLOPPY[case]
    assert fetch(sent(*(wire[at : at + step] for at in range(0, len(wire), step)))) == b"ok"


@pytest.mark.parametrize(
    "wire",
    [
        OK + b"garbage\r\nContent-Length: %d\r\n\r\n%s and more" % (len(BIG), BIG),
        OK + b"Content-Length: %d\r\n\r\n%s and more" % (len(BIG), BIG),
        OK + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BIG), BIG),
        OK + b"garbage\r\n\r\n" + BIG,
    ],
    ids=["length", "only stray bytes", "chunks", "until the end"],
)
def test_a_big_sloppy_answer_is_whole(fetch, wire):
    assert fetch(sent(wire)) == BIG


def test_a_redirect_with_a_stray_body_is_followed(fetch):
    assert fetch(sent(b"HTTP/1.1 302 Found\r\nLocation: /there\r\nContent-Length: 0\r\n\r\nMoved")) == b"ok"


@pytest.mark.parametrize(
    "wire",
    [OK + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\nok!", OK + b"X: a\0b\r\n\r\nok", b"SSH-2.0-made-up\r\n"],
    ids=["two lengths", "a null byte", "another protocol"],
)
def test_what_browsers_refuse_still_fails(fetch, wire):
    assert fetch(sent(wire)) == Reason.BAD_RESPONSE


@pytest.mark.parametrize(
    "answer",
    [
        sent(OK + b"\r\nhalf", reset=True),
        sent(OK + b"\r\n", b"ha", b"lf", reset=True),
        sent(OK + b"garbage\r\n\r\n", b"half", reset=True),
        sent(OK + b"garbage\r\nContent-Length: 9\r\n\r\nhalf"),
        sent(OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", b"nonsense\r\n"),
    ],
    ids=["reset at once", "reset later", "sloppy and reset", "sloppy and short", "bad chunk"],
)
def test_half_a_body_is_cut_off(fetch, answer):
    assert fetch(answer) == Reason.CUT_OFF


def test_aiohttp_alone_refuses_sloppy_framing_and_takes_a_reset_for_the_end(serve):
    site = serve({"/sloppy": sent(SLOPPY["length twice"]), "/reset": sent(OK + b"\r\n", b"half", reset=True)})

    async def get(path):
        async with aiohttp.ClientSession() as session, session.get(site.origin + path) as response:
            return await response.read()

    assert asyncio.run(get("/reset")) == b"half"
    with pytest.raises(aiohttp.ClientResponseError):
        asyncio.run(get("/sloppy"))
