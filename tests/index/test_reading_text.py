"""Reading one page, and what Markdown, chunks and diff make of documents, repeats and selectors."""

import json
import tempfile

import pytest
from documents import docx, line, pdf
from sites import file, links, page, redirect, story

import crawler

GUIDE = page(
    "<title>Guide</title><main><h1 id=top>Guide</h1><p>First.</p><a name=old></a><h2 id=café>Fees</h2>"
    "<p id=inner>Twelve.</p><h3 id=more>More</h3><p class=ad>Buy.</p><h2 id=hours>Hours</h2><p>Nine.</p></main>"
)
FEES = "## Fees\n\nTwelve.\n\n### More\n\nBuy."
TIDES = file(pdf([[line("Curlew", 600)], [line("Dunlin", 600)]]), "application/pdf")


@pytest.fixture
def site(serve):
    routes = {"/guide": GUIDE, "/moved": redirect("/guide"), "/tides.pdf": TIDES, "/a.png": file("png", "image/png")}
    routes["/torn.pdf"] = file("%PDF-1.4", "application/pdf")
    return serve({"/": links(*routes, "/lost"), **routes})


@pytest.fixture
def folder(site, out):
    return crawler.run(site.url, output=out)


def test_a_saved_page_section_or_document(site, folder):
    site.seen.clear()
    whole = folder.read(site.url + "moved")
    assert (whole.url, whole.title) == (site.url + "guide", "Guide") and whole == folder.read("/guide#top")
    assert whole.markdown == f"# Guide\n\nFirst.\n\n{FEES}\n\n## Hours\n\nNine."
    for anchor in "café", "caf%C3%A9", "old", "inner":
        assert folder.read(f"guide#{anchor}") == crawler.Reading(site.url + "guide#caf%C3%A9", "Guide", FEES)
    assert folder.read("/tides.pdf#page=2").markdown == "Dunlin"
    assert site.seen == []


def test_a_miss_says_what_is_there(folder):
    misses = {
        "/guid": r"nearest that it has:\n  http://\S+/guide\n",
        "/guide#hour": "It has:\n  #hours\n",
        "/tides.pdf#page=3": "#page=1 to #page=2",
        "/lost": "404",
        "/a.png": "image/png",
        "/torn.pdf": "damaged",
    }
    for url, message in misses.items():
        with pytest.raises(crawler.CrawlerError, match=message):
            folder.read(url)


def test_a_live_page_leaves_nothing_and_asks_for_nothing_else(site, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert crawler.read(site.url + "moved#inner").markdown == FEES
    assert [seen.path for seen in site.seen] == ["/robots.txt", "/moved", "/guide"]
    assert crawler.read(site.url + "tides.pdf").markdown == "# tides.pdf\n\nCurlew\n\nDunlin"
    assert crawler.read(site.url + "guide", content="#inner").markdown == "# Guide\n\nTwelve."
    assert site.paths == ["/moved", "/guide", "/tides.pdf", "/guide"]
    assert list(tmp_path.iterdir()) == []


def test_a_live_page_that_cannot_be_had(site):
    with pytest.raises(crawler.CrawlerError) as caught:
        crawler.read(site.url + "lost")
    assert (caught.value.url, caught.value.status) == (site.url + "lost", 404)
    site.routes["/robots.txt"] = file("User-agent: *\nDisallow: /")
    with pytest.raises(crawler.CrawlerError, match="robots"):
        crawler.read(site.url + "guide")
    assert site.paths == ["/lost"]


def test_the_command(site, folder, cli):
    assert cli("read", site.url + "guide#hours").stdout == "## Hours\n\nNine.\n"
    answer = json.loads(cli("read", folder.path, "/guide#more", "--json", "--drop", ".ad").stdout)
    assert answer == {"url": site.url + "guide#more", "title": "Guide", "markdown": "### More"}
    assert "which page" in cli("read", folder.path, code=2).stderr


def test_documents_are_exported_and_linked_and_the_unreadable_named(site, folder, tmp_path):
    notes = folder.export(tmp_path / "md", "markdown").notes
    assert notes == [f"Left out {site.url}torn.pdf: it is damaged, or is no PDF."]
    home = next((tmp_path / "md").rglob("index.md"))
    assert f"[link](guide.md) [link](guide.md) [link](tides.pdf.md) [link]({site.url}a.png)" in home.read_text()
    assert home.with_name("tides.pdf.md").read_text().endswith("Curlew\n\nDunlin\n")


def test_links_lead_across_folders_to_the_twin_that_was_kept(serve, out, tmp_path):
    routes = {"/a/b/c": links("/a/d e#f", "/z/copy"), "/a/d%20e": page("<h1>D</h1>d"), "/z/copy": page("<h1>D</h1>d")}
    site = serve({"/": links("/a/b/c"), **routes})
    crawler.run(site.url, output=out).export(tmp_path / "md", "markdown")
    assert next(tmp_path.rglob("c.md")).read_text().endswith("[link](../d%20e.md#f) [link](../d%20e.md)\n")


def test_the_source_of_a_page_is_left_out_but_no_other_text_file(serve, out, tmp_path):
    text = "\n\n".join(map(story, range(8)))
    routes = {"/a.html": page(f'<p>{text}</p><a href="/src/a.rst.txt">source</a> <a href="/a.txt">data</a>')}
    routes |= {"/src/a.rst.txt": file(f"A\n===\n\n{text}"), "/a.md": file(text), "/a.txt": file(story("other"))}
    site = serve({"/": links("/a.html", "/a.md"), **routes})
    folder = crawler.run(site.url, output=out)
    assert {chunk.url.removeprefix(site.url) for chunk in folder.chunks()} == {"", "a.html", "a.txt"}
    assert "sources of pages: 2" in folder.export(tmp_path / "all.md").notes[0]
    assert [hit.url for hit in folder.search(text[:6])] == [site.url + "a.html"]
    assert text[:20] in folder.read("/a.md").markdown and len(list(folder.chunks(include="a.md"))) == 1


def test_text_that_versions_and_languages_repeat_comes_once(serve, out):
    shared = "<h2 id=s>Moorings</h2><p>" + "You can ask for one of the moorings, and it is let by the year. " * 4

    def manual(language, title):
        return page(f"<html lang={language}><h1>{title}</h1><p>{story(title)}{shared}<h2>Returns</h2><p>Nothing.")

    routes = {"/da": manual("da", "Havn"), "/v2": manual("en", "Harbour 2.0"), "/v1": manual("en", "Harbour 1.9")}
    site = serve({"/": links(*routes), **routes})
    chunks = [chunk for chunk in crawler.run(site.url, output=out).chunks() if len(chunk.headings) > 1]
    assert [(each.language, [url.removeprefix(site.url) for url in (each.url, *each.also_at)]) for each in chunks] == [
        ("da", ["da"]),
        ("en", ["v2#s", "v1#s", "da#s"]),
        ("en", ["v2", "v1"]),
    ]


def test_a_folder_remembers_its_selectors_and_one_call_may_overrule_them(site, out, tmp_path):
    folder = crawler.run(site.url, output=out, drop=".ad")
    assert not folder.search("buy") and "Buy" not in folder.read("/guide").markdown
    assert "Buy" in folder.read("/guide", drop=[]).markdown
    notes = folder.export(tmp_path / "all.md", content="#inner").notes
    assert "Nine" not in (tmp_path / "all.md").read_text() and f"chose: 1, such as {site.url}" in notes[1]
    assert folder.search("nine")
    assert not crawler.resume(out, content="#inner").search("nine")
    with pytest.raises(crawler.ConfigError, match="CSS selector"):
        folder.read("/guide", content="p[")


def test_diff_shows_a_documents_text(serve, out):
    site = serve({"/": links("/a.docx"), "/a.docx": file(docx("A sextant."), "application/octet-stream")})
    crawler.run(site.url, output=out)
    site.routes["/a.docx"] = file(docx("An astrolabe."), "application/octet-stream")
    assert "-A sextant.\\n+An astrolabe." in repr(crawler.refresh(out).diff())
