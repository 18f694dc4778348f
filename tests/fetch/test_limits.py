"""Each stated limit refuses one URL and spares the rest."""

import gzip
import time

import pytest
from sites import Answer, file, links, page, redirect

from crawler import limits
from crawler.model import Reason, State
from crawler.read import OverLimit
from crawler.read.html import Document

GZIP = {"Content-Encoding": "gzip"}


def dripping(*headers, drops=10**6, pause=0.02):
    def write(socket):
        socket.write("\r\n".join(["HTTP/1.1 200 OK", *headers, "", ""]).encode())
        for _ in range(drops):
            socket.write(b"x" * 100)
            time.sleep(pause)

    return Answer(raw=write)


@pytest.fixture
def verdict(serve, crawl, out):
    def run(answer, path="/it", **settings):
        site = serve({"/": links(path, "/fine"), path: answer, "/fine": page()})
        folder = crawl(site.url, **settings)
        assert folder.find(site.url + "fine").state == State.SAVED
        record = folder.by_id(2)
        assert sum(each.is_file() for each in (out / "pages").rglob("*")) == 2 + record.has_copy
        return record.reason or record.state

    return run


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (file("x" * 1000), State.SAVED),
        (file("x" * 1001), Reason.MAX_FILE_SIZE),
        (file(gzip.compress(b"x" * 1001), headers=GZIP), Reason.MAX_FILE_SIZE),
        (dripping(), Reason.MAX_FILE_SIZE),
        (dripping("Content-Length: 5000000000", pause=100), Reason.MAX_FILE_SIZE),
    ],
    ids=["at", "over", "once unpacked", "undeclared", "at its headers"],
)
def test_max_file_size(verdict, answer, expected):
    assert verdict(answer, max_file_size="1KB") == expected


@pytest.mark.parametrize(
    ("lowered", "answer"),
    [
        ({"EXPANSION_FROM": 10**6}, file(gzip.compress(bytes(5 * 10**6)), headers=GZIP)),
        ({}, file("x", headers={"Content-Encoding": "gzip," * 5})),
        ({"HTML_BYTES": 5000}, page("x" * 5000)),
        ({"HTML_BYTES": 5000}, file("<html>" + "x" * 5000, None)),
        ({"HTML_TAGS": 1000}, page("<p>a" * 30_000)),
        ({"CSS_BYTES": 5000}, file(" " * 5001, "text/css")),
        ({"SITEMAP_BYTES": 5000}, file("<urlset>" + " " * 5000, "text/xml")),
        ({}, file('<!DOCTYPE urlset [<!ENTITY a "b">]><urlset><loc>/&a;</loc></urlset>', "text/xml")),
        ({}, page("<div>" * 100_000)),
        ({}, page(headers={"X-Big": "x" * 2 * limits.HEADER_BYTES})),
        ({}, page(headers={"X-Many": ["x"] * 2 * limits.HEADER_COUNT})),
    ],
    ids=["expansion", "codings", "page", "untyped", "tags", "css", "sitemap", "entities", "deep", "header", "headers"],
)
def test_over_a_limit(verdict, monkeypatch, lowered, answer):
    for name, value in lowered.items():
        monkeypatch.setattr(limits, name, value)
    assert verdict(answer) == Reason.OVER_LIMIT


def test_big_headers_within_the_limit(verdict):
    assert verdict(page(headers={"X-Big": "x" * 100_000, "X-Many": ["x"] * 500})) == State.SAVED


@pytest.mark.parametrize("markup", ["<span>", "<ul><li>", "<table><td>", "<li><dd>", "<rect>", "<div><!--</div>-->"])
def test_deep_nesting_of_any_kind_is_refused(markup):
    with pytest.raises(OverLimit):
        Document("http://site.test/", markup * (limits.HTML_NESTING + 3000))


@pytest.mark.parametrize(
    ("start", "row"), [("", "<p>a<br>"), ("<table>", "<tr><td><font>a"), ("<svg>", "<g/>"), ("<script>", "i<n ;")]
)
def test_a_long_flat_page_is_not_taken_for_a_deep_one(start, row):
    markup = "<title>Flat</title>" + start + row * (limits.HTML_NESTING + 3000)
    assert Document("http://site.test/", markup).title == "Flat"


@pytest.mark.parametrize("row", ["<p><font color=#{}>text", "<B id={}>x ", "<li><em title='{}'>" + "word " * 40])
def test_many_different_formatting_tags_left_open_are_refused(row):
    with pytest.raises(OverLimit, match="formatting tags"):
        Document("http://site.test/", "".join(map(row.format, range(4000))))


def test_a_link_that_holds_a_whole_file_is_refused_only_if_it_is_left_open():
    link, rest = "<title>T</title>" + "<p>a" * 99 + f'<p><a href="data:,{"x" * 100_000}">file', "<p>text" * 5000
    assert Document("http://site.test/", f"{link}</a>{rest}").title == "T"
    with pytest.raises(OverLimit, match="left open"):
        Document("http://site.test/", link + rest)


def test_a_run_of_open_formatting_tags_before_many_paragraphs_is_refused():
    with pytest.raises(OverLimit, match="formatting tags"):
        Document("http://site.test/", "<p>" + "".join(f"<i id={n}>" for n in range(400)) + "<p>text" * 15_000)


@pytest.mark.parametrize(
    "row", ["<tr><td><font color=#{}>a", "<p><font size=2>a", "<p><b id={}>a</b>", "<font size=2>"]
)
def test_formatting_tags_that_are_closed_or_alike_are_read(row):
    markup = "<title>Old</title><table>" + "".join(map(row.format, range(4000)))
    assert Document("http://site.test/", markup).title == "Old"


@pytest.mark.parametrize(("length", "expected"), [(4000, State.SAVED), (limits.URL_LENGTH, Reason.URL_TOO_LONG)])
def test_url_length(verdict, length, expected):
    assert verdict(page(), "/" + "x" * length) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (dripping("Content-Type: audio/aac"), Reason.STREAM),
        (dripping("Content-Type: video/mp2t"), Reason.STREAM),
        (dripping("Content-Type: text/event-stream"), Reason.STREAM),
        (dripping("Content-Type: multipart/x-mixed-replace; boundary=a"), Reason.STREAM),
        (dripping("Content-Type: video/mp4", "Content-Length: 2000", drops=20), State.SAVED),
        (file("data: done\n\n", "text/event-stream"), State.SAVED),
    ],
)
def test_only_streams_of_no_declared_length_are_left(verdict, monkeypatch, answer, expected):
    monkeypatch.setattr(limits, "STREAM_SECONDS", 0.1)
    assert verdict(answer) == expected


def test_a_file_that_keeps_arriving_is_not_timed_out(verdict):
    assert verdict(dripping(drops=100), timeout=1.5, retries=0) == State.SAVED


def test_silence_in_mid_body_is(verdict):
    assert verdict(dripping(pause=100), timeout=1.5, retries=0) == Reason.CUT_OFF


def test_a_sites_text_cannot_drive_the_terminal(serve, cli):
    escape = "\x1b]0;owned\x07\x9b2J"
    routes = {
        "/": links(f"/{escape}", "/moved", "/radio"),
        "/moved": redirect("/\x9b2J"),
        "/radio": dripping(f"Content-Type: audio/{escape}", "icy-name: x"),
    }
    done = cli("crawl", serve(routes).url, "-o", "out", "-v", "--retries", "0")
    assert "owned" in done.stderr
    assert not set("\x1b\x07\x9b") & set(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("path", "header", "expected"),
    [
        ("/play", 'ETag: "1"', State.SAVED),
        ("/play", "Content-Disposition: attachment", State.SAVED),
        ("/episode1.mp3", "Server: any", State.SAVED),
        ("/live.mp3", "Server: any", Reason.STREAM),
        ("/jazz.mp3", "icy-br: 128", Reason.STREAM),
    ],
)
def test_a_slow_recording_is_not_taken_for_a_broadcast(verdict, monkeypatch, path, header, expected):
    monkeypatch.setattr(limits, "STREAM_SECONDS", 0.1)
    assert verdict(dripping("Content-Type: audio/mpeg", header, drops=20), path) == expected


def test_a_broadcast_that_looks_like_a_recording_ends_too(verdict, monkeypatch):
    monkeypatch.setattr(limits, "RECORDING_SECONDS", 0.1)
    assert verdict(dripping("Content-Type: audio/mpeg"), "/jazz.mp3") == Reason.STREAM
