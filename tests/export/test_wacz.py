import gzip
import hashlib
import json
import zipfile

import pytest
from sites import file, links, page, redirect

import crawler
from crawler.export import wacz
from crawler.export.cdxj import search_key


@pytest.mark.simulated
def test_its_digests_hold_and_its_index_leads_to_each_record(serve, crawl, out, tmp_path, monkeypatch):
    routes = {"/b?utm_source=mail": page("Bees"), "/A": page("Ants"), "/old": redirect("/A"), "/c.txt": file("Cats")}
    site = serve({"/": links(*routes), "/b": page("Bees")} | routes)
    crawl(site.url)
    monkeypatch.setattr(wacz, "_LINES_IN_A_BLOCK", 2)
    path = tmp_path / "site.wacz"
    assert crawler.open_folder(out).export(path).count == 5
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    listed = [*json.loads(members["datapackage.json"])["resources"], json.loads(members["datapackage-digest.json"])]
    assert {each["path"]: each["hash"] for each in listed} == {
        name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in members.items() if "digest" not in name
    }

    def unpack(name, place):
        return gzip.decompress(members[name][int(place["offset"]) :][: int(place["length"])])

    blocks = [json.loads(line.split(b" ", 2)[2]) for line in members["indexes/index.idx"].splitlines()[1:]]
    lines = [line for block in blocks for line in unpack("indexes/index.cdx.gz", block).splitlines()]
    assert lines == sorted(lines) and len(blocks) == 3
    entries = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    records = {each["url"].removeprefix(site.origin): unpack("archive/data.warc.gz", each) for each in entries}
    assert all(f"WARC-Target-URI: {site.origin}{path}\r\n".encode() in record for path, record in records.items())
    assert b"Bees" in records["/b"] and b"Ants" in records["/A"] and b"Cats" in records["/c.txt"]
    pages = map(json.loads, members["pages/pages.jsonl"].splitlines()[1:])
    assert sorted(each["url"].removeprefix(site.origin) for each in pages) == ["/", "/A", "/b"]


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.com/Docs/?b=1&a=2", "com,example)/docs?a=2&b=1"),
        ("http://127.0.0.1:8000/", "1,0,0,127:8000)/"),
        ("http://example.com/caf%C3%A9//a%20b%2Fc?q=%2541", "com,example)/caf%c3%a9/a%20b/c?q=a"),
        (f"http://example.com/a?PHPSESSID={'0f' * 16}&page=2", "com,example)/a?page=2"),
    ],
)
def test_a_url_has_the_key_that_a_replay_looks_for(url, key):
    assert search_key(url) == key
