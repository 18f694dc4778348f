"""A reader of a mirror can reach every page, and changes nothing on the live site."""

import re
from xml.etree import ElementTree

import pytest
from browsing import needs_chromium, open_tab
from sites import file, links, page

from crawler.export import mirror
from crawler.export.mirror import lists
from crawler.export.source import Source


@pytest.fixture
def mirrored(serve, crawl, tmp_path):
    def make(routes, **settings):
        site = serve(routes)
        return site, tmp_path / "copy", mirror.export(Source(crawl(site.url, **settings)), str(tmp_path / "copy")).notes

    return make


def test_a_long_list_of_pages_comes_in_parts(mirrored, monkeypatch):
    monkeypatch.setattr(lists, "_PAGES_IN_A_FILE", 2)
    pages = {f"/{name}": page(f"<title>&lt;{name}</title>") for name in "abcd"}
    _, copy, _ = mirrored(pages | {"/": links(*pages)})
    parts = ["index.html", *re.findall(r'href="(index-.*?)"', (copy / "index.html").read_text())]
    listed = [each for part in parts for each in re.findall(r'href="(127.*?)".*?>(.*?)<', (copy / part).read_text())]
    assert len(parts) == 3 and [title for _, title in listed[2:]] == [f"&lt;{name}" for name in "abcd"]
    assert all((copy / name).is_file() for name, _ in listed)


@needs_chromium
def test_pages_are_reached_past_a_folded_menu_and_a_router(mirrored):
    router = """onclick = (event) => { event.preventDefault(); const request = new XMLHttpRequest;
        request.open("GET", event.target.href); request.onload = () => history.pushState(0, "", event.target.href);
        request.send() }"""
    _, copy, _ = mirrored(
        {
            "/": page('<nav hidden><a href="/folded">Folded</a></nav><script type=module>unfold()</script>'),
            "/folded": page('<title>Tides</title><script src=/router.js></script><a href="/last#end">Next</a>'),
            "/router.js": file(router, "text/javascript"),
            "/last": page("<h1>The last page</h1>"),
        }
    )
    with open_tab() as tab:
        tab.goto((copy / "index.html").as_uri())
        for text in ("Tides", "Next"):
            tab.click(f"a:text-is('{text}')")
        tab.wait_for_url("**/last.html#end")


def test_links_to_unsaved_pages_are_counted_and_an_action_is_switched_off(mirrored):
    home = links("/a", "/left/1", "/left/1#x", "/left/2", "/posts/7/delete", "http://other.test/", "mailto:a@a.test")
    site, copy, notes = mirrored({"/": home, "/a": links("/left/1", "/deep")}, exclude=["/left/"], max_depth=1)
    assert "4 pages" in notes[0] and notes[1] == "  2  matched by --exclude"
    assert "  1  may be an action that changes the site" in notes
    assert any(note.endswith("--max-depth none") for note in notes)
    text = next(copy.glob("*/index.html")).read_text()
    assert f"{site.url}left/1#x" in text and "/posts/7/delete" not in text


def test_a_drawing_changes_only_in_its_addresses(mirrored):
    drawing = """<?xml version="1.0" encoding="ISO-8859-1"?><svg xmlns="http://www.w3.org/2000/svg" xmlns:x="urn:x"
        viewBox='0 0 9 9'><style>a > b {{ fill: url({1}) }}</style><style><![CDATA[c {{ fill: url({1}) }}]]></style>
        <a href={0}><text>é href="/deck"</text></a><image href={1}/><use href="#dot"/><a href={2}/></svg>"""
    served = drawing.format("'/deck?a=1&amp;b=2#top'", '"/img/a.png"', '"/left?a&amp;b"').replace("a > b", "a &gt; b")
    routes = {"/": page('<object data="/img/plan.svg"></object>'), "/deck?a=1&b=2": page()}
    routes |= {"/img/plan.svg": file(served.encode("latin-1"), "image/svg+xml"), "/img/a.png": file("a", "image/png")}
    site, copy, _ = mirrored(routes, exclude=["/left"])
    written = next(copy.rglob("plan.svg"))
    expected = drawing.format('"../deck@a=1%26b=2.html#top"', '"a.png"', f'"{site.url}left?a&amp;b"')
    assert written.read_text("latin-1") == expected.replace("a > b", "a &gt; b")
    assert ElementTree.parse(written).getroot().tag.endswith("svg")
