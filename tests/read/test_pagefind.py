import gzip
import json

import pytest
from browsing import needs_chromium
from sites import file, page

from crawler.read import pagefind


def cbor(value):
    kind, number = (0, value) if isinstance(value, int) else (3 if isinstance(value, str) else 4, len(value))
    head = bytes([kind * 32 + number]) if number < 24 else bytes([kind * 32 + 25]) + number.to_bytes(2)
    return head + (b"" if kind == 0 else value.encode() if kind == 3 else b"".join(map(cbor, value)))


META = b"pagefind_dcd" + cbor(
    ["1.3.0", [["en_a1", 700], ["en_a2", 9, ""], ["en_a3", 9, "en_g1"]], [["a", "z", "en_b1"]], [["tag", "en_c1"]], []]
)
PIECES = [*(f"fragment/en_{name}.pf_fragment" for name in ("a1", "a2", "g1")), "index/en_b1.pf_index"]
PIECES.append("filter/en_c1.pf_filter")


def test_the_pieces_are_named_whether_or_not_the_file_is_packed():
    assert pagefind.named_by_meta(META) == pagefind.named_by_meta(gzip.compress(META)) == PIECES


@pytest.mark.parametrize(
    "body", [b"", META[:40], b"<html>", b"pagefind_dcd" + b"\x81" * 9999, b"pagefind_dcd\x9b" + b"\xff" * 9]
)
def test_a_damaged_file_names_nothing(body):
    assert pagefind.named_by_meta(body) == pagefind.named_by_entry(body) == []


@needs_chromium
def test_a_rendered_crawl_saves_the_whole_index_and_a_plain_one_does_not(serve, crawl):
    names = ["pagefind.js", "pagefind-worker.js", "wasm.en.pagefind", *PIECES]
    index = {f"/docs/pagefind/{name}": file(name, "application/octet-stream") for name in names}
    index["/docs/pagefind/pagefind-worker.js"] = file("onmessage = null", "text/javascript")
    index["/docs/pagefind/pagefind.en_1.pf_meta"] = file(gzip.compress(META), "application/octet-stream")
    entry = {"version": "1.3.0", "languages": {"en": {"hash": "en_1", "wasm": "en"}}}
    index["/docs/pagefind/pagefind-entry.json"] = file(json.dumps(entry), "application/json")
    site = serve(index | {"/docs/": page("<main data-pagefind-body>Text</main><script>0</script>")})
    crawl(site.url + "docs/")
    assert site.paths == ["/docs/"]
    folder = crawl(site.url + "docs/", render="always")
    assert all(folder.find(site.origin + path).has_copy for path in index) and folder.status().state == "complete"
