"""A page has one name, however it was first met."""

import pytest
from sites import links, page, redirect, story
from warcio.archiveiterator import ArchiveIterator

from crawler import cli
from crawler.runs.build import Mode


@pytest.mark.parametrize(
    ("met_as", "plain"),
    [
        ("fares?utm_source=banner", "fares"),
        ("fares?PHPSESSID=k3j5h6g7f8&zone=2&fbclid=banner", "fares?zone=2"),
        ("fares;jsessionid=k3j5h6g7f8", "fares"),
    ],
)
def test_exports_name_a_page_without_its_session_id_and_tracking(serve, crawl, out, tmp_path, met_as, plain):
    site = serve({"/": links(met_as), "/" + met_as: page(f"<title>Fares</title><h1>Fares</h1><p>{story(1)}")})
    record = crawl(site.url).find(site.url + plain)
    assert (record.url, record.url_as_met) == (site.url + plain, site.url + met_as)
    for kind, name in {"sitemap": "map.xml", "chunks": "chunks.jsonl", "csv": "urls.csv", "warc": "a.warc"}.items():
        assert cli.run(["export", str(out), "--format", kind, "-o", str(tmp_path / name)]) == 0
        text = (tmp_path / name).read_text()
        assert site.url + plain in text
        assert kind == "warc" or ("banner" not in text and "k3j5h6g7f8" not in text)
    with open(tmp_path / "a.warc", "rb") as archive:
        kinds = {each.rec_headers["WARC-Target-URI"]: each.rec_type for each in ArchiveIterator(archive)}
    assert (kinds[site.url + plain], kinds[site.url + met_as]) == ("response", "revisit")


def test_an_entry_with_tracking_still_moves_the_scope_after_a_resume(serve, crawl):
    routes = {
        "/old/?utm_source=a": redirect("/new/?utm_source=a"),
        "/new/?utm_source=a": links("a"),
        "/new/a": links("b"),
    }
    site = serve(routes | {"/new/b": page()})
    crawl(site.url + "old/?utm_source=a", scope="prefix", max_pages=1)
    assert crawl(mode=Mode.RESUME, max_pages=9).status().pages == 3
