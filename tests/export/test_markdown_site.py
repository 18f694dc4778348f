"""Which pages are written, where, and in what order."""

import re

import pytest
from sites import file, links, page, redirect

from crawler.export import markdown
from crawler.export.source import Source


@pytest.fixture
def titles(serve, crawl, tmp_path):
    """Of the pages of a site's one-file export, in order."""

    def run(routes):
        markdown.export(Source(crawl(serve(routes).url)), str(tmp_path / "all.md"))
        return re.findall(r"^# (.*)", (tmp_path / "all.md").read_text(), re.M)

    return run


def titled(title, *targets, more=""):
    return page(f"<h1>{title}</h1>{more}" + "".join(f'<a href="{target}">link</a>' for target in targets))


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.md") if path.is_file()}


def test_each_distinct_page_gets_a_file_or_a_section(serve, crawl, tmp_path):
    same = file('<title>Same</title><a href="#top">up</a> <a href="x">x</a>', "text/html")
    routes = {"/one": same, "/copy/one": same, "/a.html": page("A"), "/a.htm": page("B"), "/a.md/c": page("C")}
    routes["/print"] = page("<nav>menu</nav>A")
    site = serve({"/": links(*routes), **routes})
    source = Source(crawl(site.url))
    assert markdown.export(source, str(tmp_path / "md")).count == 5
    written = files_in(tmp_path / "md" / f"127.0.0.1_{site.port}")
    assert written.keys() == {"index.md", "one.md", "a~.md", "a.htm.md", "a.md/c.md"}
    assert written["one.md"].startswith(f"# Same\n\nSource: <{site.url}one>\n\n[up]")
    markdown.export(source, str(tmp_path / "all.md"))
    whole = (tmp_path / "all.md").read_text()
    assert all(text.partition("](")[0] in whole for text in written.values()) and whole.count("Source: ") == 5


def test_of_duplicates_the_canonical_one_is_written(titles, tmp_path):
    text = '<link rel="canonical" href="/real"><h1>A</h1>text'
    assert titles({"/": titled("Home", "/alias", "/real"), "/alias": page(text), "/real": page(text)}) == ["Home", "A"]
    assert "/real>" in (tmp_path / "all.md").read_text()


def test_a_chapter_is_followed_by_its_own_pages(titles):
    routes = {
        "/": titled("Home", "/z/", "/old"),
        "/old": redirect("/a/"),
        "/z/": titled("Z", "/z/2", "/a/1", "/z/1"),
        "/a/": titled("A", "/a/1"),
        **{path: titled(path) for path in ("/z/1", "/z/2", "/a/1")},
    }
    assert titles(routes) == ["Home", "Z", "/z/2", "/z/1", "A", "/a/1"]


def test_the_menu_and_next_links_give_the_order(titles):
    routes = {path: titled(path) for path in ("/a", "/c", "/d")}
    routes["/b"] = titled("/b", more='<link rel="next" href="/d">')
    routes["/"] = page(
        '<h1>Home</h1><a href="/a">a</a><nav><a href="/b">b</a><a href="/c">c</a><a href="/d">d</a></nav>'
    )
    assert titles(routes) == ["Home", "/b", "/d", "/c", "/a"]


def test_tag_lists_are_left_out_unless_they_say_something(titles):
    entry = '<h2><a href="/post">Post</a></h2><p>How it starts…</p>'
    routes = {
        "/tags/sea": titled("Sea", more=entry),
        "/thema/meer": titled("Meer", more='<ul><li><a href="/post">Post</a></ul>'),
        "/category/boats": titled("Boats", more=f"<p>{'All about boats. ' * 10}</p>{entry}"),
        "/tags/lost": titled("Lost", more='<h2><a href="/missing">Missing</a></h2>'),
        "/news": titled("News", more=entry),
        "/post": titled("Post", more='<a rel="tag" href="/thema/meer">Meer</a>'),
    }
    assert titles({"/": titled("Home", *routes), **routes}) == ["Home", "Boats", "Lost", "News", "Post"]


def test_a_folder_has_an_index_and_spares_someone_elses(serve, crawl, tmp_path):
    home = titled("Acme [1]", "/a b", more='<meta name="description" content="Boats\nand more">')
    site = serve({"/": home, "/a%20b": titled("A", more='<meta name="description" content="About a">')})
    source, host = Source(crawl(site.url)), f"127.0.0.1_{site.port}"
    markdown.export(source, str(tmp_path / "md"))
    index = tmp_path / "md" / "llms.txt"
    assert index.read_text() == (
        f"# Acme \\[1\\]\n\n> Boats and more\n\n## 127.0.0.1:{site.port}\n\n"
        f"- [Acme \\[1\\]]({host}/index.md): Boats and more\n- [A]({host}/a%20b.md): About a\n"
    )
    index.write_text("mine")
    assert "llms.txt" in markdown.export(source, str(tmp_path / "md")).notes[0] and index.read_text() == "mine"


def test_an_unchanged_page_gives_the_same_bytes_in_any_export(serve, crawl, tmp_path):
    def chapter(number, text="Text"):
        return titled(number, more=f"<p>{text} of {number}.</p><div><p>Ask us about winter prices.</p></div>")

    routes = {f"/{number}": chapter(number) for number in range(6)}
    site = serve({"/": links(*routes, "/new"), **routes})
    markdown.export(Source(crawl(site.url)), str(tmp_path / "before"))
    site.routes |= {"/1": chapter(1, "Other text"), "/new": chapter("new")}
    folder = crawl(site.url)
    markdown.export(Source(folder), str(tmp_path / "after"))
    markdown.export(Source(folder, include=["/2"]), str(tmp_path / "part"))
    before, after, part = (files_in(tmp_path / name) for name in ("before", "after", "part"))
    assert {name.rpartition("/")[2] for name, _ in after.items() - before.items()} == {"1.md", "new.md", "index.md"}
    assert len(part) == 1 and part.items() <= before.items() and "winter" not in "".join(after.values())


def test_in_one_file_each_footnote_leads_to_its_own_pages_note(titles, tmp_path):
    def noted(title):
        return titled(title, more=f'<p>{title}<sup><a href="#n">1</a></sup> <code>[^1]</code><p id=n>Note on {title}')

    assert titles({"/": titled("Home", "a", "b", "copy"), "/a": noted("A"), "/b": noted("B"), "/copy": noted("A")}) == [
        "Home",
        "A",
        "B",
    ]
    text = (tmp_path / "all.md").read_text()
    notes = dict(re.findall(r"^(\[\^.*\]): (.*)", text, re.M))
    marks = re.findall(r"^(\w)(\[\^.*?\]) `\[\^1\]`$", text, re.M)
    assert [(title, notes[label]) for title, label in marks] == [("A", "Note on A"), ("B", "Note on B")]
