"""Searching a crawl folder."""

import json

import pytest
from documents import line, pdf
from sites import Site, error, file, links, page

import crawler
from crawler.index import ranking


def article(title, body, language=""):
    return page(f'<html lang="{language}"><title>{title}</title><main><h1>{title}</h1>{body}</main>')


TWIN = "<p>The ferry leaves from the quay, and you can be on it.</p>"
ROUTES = {
    "/api": article("API", "<dl><dt id=io.dump>io.dump(a)<dd>Writes.<dt id=io.dumps>io.dumps(a)<dd>Gives.</dl>"),
    "/guide": article("Guide", "<h2 id=use>Use</h2><p>Call io.dumps, io.dumps and io.dumps with the max size."),
    "/limits": article("Limits", f"<p>{'Filler. ' * 80}Set max_size before the valley floods. {'More. ' * 80}"),
    "/c": article("One", "<p>Bindings for C."),
    "/cpp": article("Two", "<p>Bindings for C++."),
    "/fr": article("Trois", "<p>Le café à Zürich."),
    "/zh": article("Four", "<p>我们使用数据库来保存网页。"),
    "/kite": article("Five", "<p>A red kite is running."),
    "/apart": article("Six", "<p>The kite was red."),
    "/da/ferry": article("Ferry", TWIN, "da"),
    "/en-GB/ferry": article("Ferry", TWIN, "en-GB"),
    "/tides.pdf": file(pdf([[line("Curlew", 600)], [line("Dunlin", 600)]]), "application/pdf"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    site = Site({"/": links(*ROUTES), **ROUTES})
    try:
        return crawler.run(site.url, output=tmp_path_factory.mktemp("search") / "out")
    finally:
        site.close()


def found(folder, query, limit=10):
    return ["/" + hit.url.split("/", 3)[3] for hit in folder.search(query, limit)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("io.dumps", "/api#io.dumps"),
        ("io.dump", "/api#io.dump"),
        ("max_size", "/limits"),
        ("c++", "/cpp"),
        ("CAFE zurich", "/fr"),
        ("数据库", "/zh"),
        ("如何保存数据", "/zh"),
        ("kites run", "/kite"),
        ("the valley's xylophone", "/limits"),
        ("dunlin", "/tides.pdf#page=2"),
    ],
)
def test_the_best_section_comes_first(folder, query, first):
    assert found(folder, query)[0] == first


@pytest.mark.parametrize("query", ["", '"', "*", "NEAR(", "body:", "'; --", "\0", "\udcff", "_", "\u0301", "x " * 999])
def test_nothing_typed_is_syntax(folder, query):
    assert found(folder, query) == []
    assert found(folder, f"dunlin {query}") == ["/tides.pdf#page=2"]


def test_a_phrase_must_be_there(folder):
    assert found(folder, '"red kite" bindings') == ["/kite"]
    assert len(found(folder, "red kite")) == 2 and len(found(folder, "red kite", 1)) == 1


def test_repeated_text_is_one_hit_at_the_page_that_is_in_its_language(folder):
    assert found(folder, "ferry") == ["/en-GB/ferry"]


def test_a_snippet_shows_the_words(folder):
    (hit,) = folder.search("flooding valley")
    assert [hit.snippet[start:end] for start, end in hit.matches] == ["valley", "floods"]
    assert hit.snippet[0] == hit.snippet[-1] == "…" and len(hit.snippet) < 220
    assert folder.search("数据库")[0].snippet == "我们使用数据库来保存网页。"


def test_words_that_are_too_common_to_score_still_find(folder, monkeypatch):
    monkeypatch.setattr(ranking, "_MOST_SCORED", 2)
    assert found(folder, "the valley")[0] == "/limits"
    assert set(found(folder, "red kite")) == {"/kite", "/apart"}


def test_the_command(folder, cli):
    (hit,) = json.loads(cli("search", folder.path, "--json", "--limit", 1, "with", "Use").stdout)["hits"]
    assert (hit["title"], hit["headings"]) == ("Guide", ["Guide", "Use"])
    assert cli("search", folder.path, "with", "Use").stdout.startswith(f"Guide > Use\n  {hit['url']}\n  Call io.dumps")
    assert cli("search", folder.path, "xylophone").stdout == ""
    assert "limit" in cli("search", folder.path, "a", "--limit", 0, code=2).stderr


def test_hits_follow_a_refresh_and_its_undoing(serve, out):
    site = serve({"/": links("/a", "/b"), "/a": article("A", "<p>valley"), "/b": article("B", "<p>ridge")})
    folder = crawler.run(site.url, output=out)
    assert found(folder, "valley ridge estuary") == found(folder, "valley ridge") != []
    site.routes |= {"/a": article("A", "<p>estuary"), "/b": error(404)}
    crawler.refresh(out)
    assert (found(folder, "valley ridge"), found(folder, "estuary")) == ([], ["/a"])
    folder.undo()
    assert (sorted(found(folder, "valley ridge")), found(folder, "estuary")) == (["/a", "/b"], [])


def test_many_versions_of_one_section_do_not_crowd_out_the_others(serve, out):
    routes = {f"/v{number}": article("Ferry", "<p>The ferry.") for number in range(100)}
    routes["/other"] = article("Boats", "<p>There are many boats, and one of them is the ferry.")
    folder = crawler.run(serve({"/": links(*routes), **routes}).url, output=out, accept_changes=True, views=True)
    assert found(folder, "ferry", 2) == ["/v0", "/other"]
