"""The formats that are one file, and the command."""

import csv
import gzip
import io
import json
import os
import pty
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from sites import file, links, page, redirect
from warcio.archiveiterator import ArchiveIterator

from crawler import cli as command_line
from crawler.errors import ConfigError, FolderError
from crawler.export import sitemap
from crawler.export.output import OutputError
from crawler.export.source import NothingToExport
from crawler.store import parallel

EVERY_OUTPUT = [
    ("--format=jsonl", "urls.jsonl"),
    ("--format=csv", "urls.csv"),
    ("--format=warc", "site.warc"),
    ("--format=warc", "site.warc.gz"),
    ("--format=sitemap", "sitemap.xml"),
    ("--format=markdown", "site.md"),
    ("--items", "items.json"),
    ("--items", "items.jsonl"),
]


@pytest.fixture
def export(out, tmp_path):
    def run(name, *flags):
        assert command_line.run(["export", str(out), "-o", name if name == "-" else str(tmp_path / name), *flags]) == 0
        return tmp_path / name

    return run


@pytest.fixture
def site(serve, crawl):
    modified = {"Last-Modified": "Tue, 03 Mar 2020 04:05:06 GMT"}
    site = serve(
        {
            "/": links("/old", "/b?x=1&y=[2]", "/missing", "/hidden", "/zipped"),
            "/old": redirect("/docs/a", 301),
            "/docs/a": page('<title>=1+1 "é", \x1b[2J</title><h1>A</h1><img src="/i.png">', headers=modified),
            "/b?x=1&y=[2]": page('<h1>B</h1><img src="/j.png">'),
            "/hidden": page('<meta name="robots" content="NOINDEX, follow">hidden'),
            "/zipped": file(gzip.compress(b"plain" * 99), headers={"Content-Encoding": "gzip", "Content-MD5": "x"}),
            "/i.png": file(b"\x89PNG i", "image/png"),
            "/j.png": file(b"\x89PNG j", "image/png"),
        }
    )
    crawl(site.url)
    return site


def add_items(out, items):
    from crawler.store.database import Database
    from crawler.store.rows import Rows

    database = Database(out)
    for url, found in items.items():
        Rows(database).set_items(Rows(database).find(url).id, [json.dumps(item).encode() for item in found])
    database.commit()
    database.close()


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def responses(path):
    found = {}
    with open(path, "rb") as stream:
        for record in ArchiveIterator(stream, check_digests="raise"):
            body = record.raw_stream.read()
            assert record.rec_headers.protocol == "WARC/1.1" and record.digest_checker.passed
            if record.rec_type == "response":
                found["/" + record.rec_headers["WARC-Target-URI"].split("/", 3)[3]] = record.http_headers, body
    return found


def locations(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}loc")]


def test_jsonl_has_a_row_for_each_url_met(site, export, out):
    rows = {row["url"][len(site.origin) :]: row for row in map(json.loads, export("u.jsonl").read_bytes().splitlines())}
    assert rows.keys() == {*site.routes, "/missing"}
    saved = rows["/docs/a"]
    assert (saved["state"], saved["status"], saved["depth"], saved["referrer"]) == ("saved", 200, 1, f"{site.url}old")
    assert (out / saved["file"]).read_bytes() == site.routes["/docs/a"].body
    assert (rows["/missing"]["status"], rows["/missing"]["file"]) == (404, None)
    assert rows["/old"]["location"] == saved["url"]


def test_csv_keeps_a_formula_as_text(site, export):
    path = export("u.csv", "--include", "/docs/")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfurl,")
    assert [row["title"] for row in table(path)] == ['\'=1+1 "é", \x1b[2J']


def test_stdout_gets_the_data_alone(site, export, capsysbinary):
    export("-", "--format=csv", "--exclude=.png", "--exclude=nowhere")
    output, errors = capsysbinary.readouterr()
    assert len([row["url"] for row in csv.DictReader(io.StringIO(output.decode()))]) == 7
    assert b"'nowhere' matched no URL" in errors


def test_a_terminal_gets_no_control_characters(site, out):
    ours, theirs = pty.openpty()
    words = ["export", out, "--format=csv", "--include=/docs/", "-o", "-"]
    subprocess.run([sys.executable, "-m", "crawler", *words], stdout=theirs, check=True, timeout=120)
    shown = os.read(ours, 9999)
    os.close(ours)
    os.close(theirs)
    assert rb"\u001b[2J" in shown and b"\x1b" not in shown


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_warc_headers_are_true_of_the_stored_body(site, export, name):
    found = responses(export(name))
    assert found.keys() == site.routes.keys()
    assert all(int(headers["Content-Length"]) == len(body) for headers, body in found.values())
    headers, body = found["/zipped"]
    assert (body, headers["Content-Encoding"], headers["Content-MD5"]) == (b"plain" * 99, None, None)
    assert (found["/old"][0].get_statuscode(), found["/old"][0]["Location"]) == ("301", f"{site.url}docs/a")


def test_warc_streams_a_large_body(serve, crawl, export):
    crawl(serve({"/": links("/big"), "/big": file(body := b"0123456789" * 500_000)}).url)
    assert responses(export("a.warc.gz"))["/big"][1] == body


def test_include_brings_the_assets_of_its_pages_and_exclude_wins(site, export):
    assert responses(export("a.warc", "--include=/docs/")).keys() == {"/docs/a", "/i.png"}
    assert responses(export("a.warc", "--include=/docs/", "--exclude=*.png")).keys() == {"/docs/a"}


def test_sitemap_lists_indexable_pages_as_valid_uris(site, export):
    path = export("sitemap.xml")
    assert sorted(locations(path)) == [site.url, f"{site.url}b?x=1&y=%5B2%5D", f"{site.url}docs/a"]
    assert "<lastmod>2020-03-03T04:05:06Z</lastmod>" in path.read_text()


def test_a_large_sitemap_is_split_and_its_old_parts_go(site, export, monkeypatch, tmp_path):
    whole = locations(export("s.xml"))
    monkeypatch.setattr(sitemap, "MOST_URLS", 2)
    assert locations(export("s.xml")) == [f"{site.url}s-1.xml", f"{site.url}s-2.xml"]
    assert [locations(tmp_path / f"s-{number}.xml") for number in (1, 2)] == [whole[:2], whole[2:]]
    monkeypatch.setattr(sitemap, "MOST_URLS", 3)
    assert locations(export("s.xml")) == whole
    assert not list(tmp_path.glob("s-*"))


def test_items_in_each_form(site, export, out):
    items = [{"name": "=cmd", "price": -3}, {"name": "é\nb", "tags": ["x", {"y": None}], "price": "-1.5"}]
    add_items(out, {site.url: items[:1], f"{site.url}docs/a": items[1:]})
    assert json.loads(export("i.json", "--items").read_bytes()) == items
    assert json.loads(export("i.json", "--items", "--include=/docs/").read_bytes()) == items[1:]
    assert json.loads(export("i.json", "--items", "--include=/none/").read_bytes()) == []
    assert list(map(json.loads, export("i.jsonl", "--items").read_bytes().splitlines())) == items
    assert table(export("i.csv", "--items")) == [
        {"name": "'=cmd", "price": "-3", "tags": ""},
        {"name": "é\nb", "price": "-1.5", "tags": '["x",{"y":null}]'},
    ]


def test_replaces_its_own_file_and_no_other(site, export, out, tmp_path):
    add_items(out, {site.url: [{"url": site.url}]})
    for flag, name in EVERY_OUTPUT:
        export(name, flag)
        export(name, flag).write_text('{"url": "mine"}\n')
        with pytest.raises(OutputError, match="not this command's own"):
            export(name, flag)
        assert (tmp_path / name).read_text() == '{"url": "mine"}\n'
        with pytest.raises((OutputError, ConfigError)):
            export("out/crawl.db", flag)


@pytest.mark.parametrize("name", ["i.jsonl", "é" * 124 + ".jsonl"], ids=["short", "longest"])
def test_items_are_known_by_their_bytes_and_not_by_their_time(site, export, out, name):
    add_items(out, {site.url: [{"n": 1}]})
    path = export(name, "--items")
    os.utime(path, (0, 0))
    written = export(name, "--items").stat()
    assert written.st_mtime > 0
    path.write_bytes(edited := path.read_bytes().replace(b"1", b"2"))
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    with pytest.raises(OutputError, match="not this command's own"):
        export(name, "--items")
    assert path.read_bytes() == edited


def test_a_failure_leaves_the_earlier_file(site, export, out, tmp_path):
    before = export("a.warc").read_bytes()
    with pytest.raises(NothingToExport):
        export("a.warc", "--include=/none/")
    next(out.rglob("j.png")).unlink()
    for name in ("a.warc", "b.warc"):
        with pytest.raises(FolderError, match="--repair"):
            export(name)
    assert (tmp_path / "a.warc").read_bytes() == before
    assert sorted(os.listdir(tmp_path)) == [".crawler-a.warc.sha1", "a.warc", "out"]


@pytest.mark.parametrize(
    "words", [["x"], ["x.txt", "--items"], ["-", "--format=mirror"], ["x", "--items", "--format=warc"]]
)
def test_flags_that_make_no_sense(site, export, words):
    with pytest.raises(ConfigError):
        export(*words)


def test_workers_give_the_same_result_and_pass_errors_on(site, export, out, monkeypatch):
    alone = export("a.md").read_bytes()
    monkeypatch.setattr(parallel, "BATCH_RECORDS", 1)
    monkeypatch.setattr(parallel, "BATCH_BYTES", 150)  # so that the home page counts as large
    monkeypatch.setattr(parallel, "SMALL_WORK", 1)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    (out / "index.db").unlink()  # or no page would be converted again
    assert export("a.md").read_bytes() == alone
    next(out.rglob("hidden.html")).unlink()
    with pytest.raises(FolderError, match=r"hidden\.html"):
        export("m", "--format=mirror")


def test_the_bar_shows_only_on_a_terminal(monkeypatch, capsys):
    from crawler.cli import bar

    monkeypatch.setattr(bar, "_QUIET_SECONDS", 0)
    assert list(bar.track(range(5), 5, "Working")) == [0, 1, 2, 3, 4]
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(bar.track(range(5), 5, "Working")) == [0, 1, 2, 3, 4]
    assert "Working" in capsys.readouterr().err


def test_a_released_token_is_not_exported_as_a_referrer(serve, crawl, export):
    site = serve({"/": links("/do?csrf=s3cr3t"), "/do?csrf=s3cr3t": links("/done"), "/done": page()})
    assert crawl(site.url, release="/do?").status().pages == 3
    assert "s3cr3t" not in export("urls.jsonl").read_text()


def test_a_date_with_no_zone_is_in_utc_wherever_the_sitemap_is_made(serve, crawl, cli):
    crawl(serve({"/": page(headers={"Last-Modified": "Tue Mar  3 04:05:06 2020"})}).url)
    said = cli("export", "out", "--format=sitemap", "-o", "-", env=os.environ | {"TZ": "JST-9"})
    assert "<lastmod>2020-03-03T04:05:06Z</lastmod>" in said.stdout


def test_markup_that_came_in_place_of_a_picture_is_no_page(serve, crawl, export):
    crawl(serve({"/": page("<h1>Home</h1><img src=/lost.png>")}, fallback=page("<h1>Stand-in</h1>")).url)
    assert "Stand-in" not in export("site.md").read_text()


def test_a_header_that_is_not_ascii_reaches_the_warc_as_it_came(serve, crawl, cli, tmp_path):
    value = '</café>; rel="canonical"'.encode()
    crawl(serve({"/": file("menu", headers={"Link": value.decode("latin-1")})}).url, max_depth=0)
    cli("export", "out", "-o", "site.warc")
    assert b"link: " + value + b"\r\n" in (tmp_path / "site.warc").read_bytes()
