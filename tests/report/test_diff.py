import json

from sites import error, file, links, page, redirect, story


def note(seed, more=""):
    return page(f"<title>Note {seed}</title><nav>{more[::-1]}</nav><main><p>{story(seed)}</p>{more}</main>")


def first_edition():
    routes = {f"/{name}": note(name) for name in ("same", "edited", "gone", "moved")}
    routes |= {"/notes.txt": file("one\ntwo\n", "text/plain"), "/photo": file("1", "image/png")}
    return routes | {"/": links(*routes, "/new")}


def second_edition():
    return first_edition() | {
        "/edited": note("edited", "<p>The tide has \x1b[2Jturned.</p>"),
        "/gone": error(404),
        "/moved": redirect("/same", 301),
        "/new": note("new"),
        "/notes.txt": file("one\nthree\n", "text/plain"),
        "/photo": file("2", "image/png"),
    }


def by_path(said):
    return {each["url"].split("/", 3)[3]: each for each in json.loads(said.stdout)["pages"]}


def assert_is_second_edition(pages):
    changes = {"edited": "changed", "notes.txt": "changed", "photo": "changed", "gone": "gone", "moved": "moved"}
    assert {path: each["change"] for path, each in pages.items()} == changes | {"new": "new"}
    added = {path: [line for line in each["diff"].splitlines()[2:] if line[0] == "+"] for path, each in pages.items()}
    assert added["edited"] == ["+The tide has \x1b[2Jturned."] and added["new"] == ["+Note new", f"+{story('new')}"]
    assert pages["notes.txt"]["diff"].endswith(" one\n-two\n+three") and f"-{story('gone')}" in pages["gone"]["diff"]
    assert pages["moved"]["to"].endswith("/same") and pages["photo"]["diff"] == ""


def test_it_shows_what_the_last_refresh_changed(serve, cli):
    site = serve(first_edition())
    cli("crawl", site.url, "-o", "out")
    assert "No changes" in cli("diff", "out").stderr
    site.routes |= second_edition()
    cli("refresh", "out")
    assert_is_second_edition(by_path(cli("diff", "out", "--json")))
    text = cli("diff", "out").stdout
    assert f"changed {site.url}edited\n" in text and "+The tide has \\x1b[2Jturned." in text
    cli("refresh", "out")
    assert by_path(cli("diff", "out", "--json")) == {}


def test_it_matches_two_crawls_by_path(serve, cli):
    for name, routes in {"live": first_edition(), "staging": second_edition()}.items():
        cli("crawl", serve(routes).url, "-o", name)
    assert_is_second_edition(by_path(cli("diff", "live", "staging", "--json")))
    assert "No differences" in cli("diff", "live", "live").stderr


def test_a_page_that_one_crawl_failed_to_get_is_neither_gone_nor_new(serve, crawl, cli, tmp_path):
    for name, answer in {"whole": note("a"), "part": error(500)}.items():
        crawl(serve({"/": links("/a"), "/a": answer}).url, output=tmp_path / name, retries=0)
    for names in (("whole", "part"), ("part", "whole")):
        said = cli("diff", *names, "--json")
        assert by_path(said) == {} and "part is incomplete" in said.stderr


def test_two_sites_that_name_the_same_one_of_them_do_not_differ(serve, crawl, cli, tmp_path):
    live, staging = serve({}), serve({})
    for name, site in {"live": live, "staging": staging}.items():
        site.routes["/"] = page(f"<p>You are at {site.url}, and the shop is at {live.url}shop.")
        crawl(site.url, output=tmp_path / name, extract=[{"fields": {"text": "p"}}])
    for names in (("live", "staging"), ("staging", "live")):
        assert json.loads(cli("diff", *names, "--json").stdout) == {"pages": [], "items": []}


def test_an_age_that_grows_is_no_change(serve, cli):
    editions = {
        "/plain": ("Edited 5 minutes ago by Kim.", "Edited about an hour ago by Kim."),
        "/german": ("Vor 3 Tagen geändert.", "Vor einer Woche geändert."),
        "/time": ('<time datetime="2024-05-01">yesterday</time>', '<time datetime="2024-05-01">8 days ago</time>'),
        "/column": ('<a title="May 1, 14:05">27 minutes</a>', '<a title="May 1, 14:05">7 days</a>'),
        "/term": ("<b>30 days</b>", "<b>60 days</b>"),
        "/recipe": ('<time datetime="PT20M">20 minutes</time>', '<time datetime="PT30M">30 minutes</time>'),
        "/author": ("Edited 5 minutes ago by Kim.", "Edited 2 days ago by <b>Ada</b>."),
    }

    def routes(edition):
        pages = {path: f"<main><p>{story(path)}</p><p>{both[edition]}</p></main>" for path, both in editions.items()}
        return {"/": links(*editions)} | {path: page(markup) for path, markup in pages.items()}

    site = serve(routes(0))
    cli("crawl", site.url, "-o", "out")
    site.routes |= routes(1)
    cli("refresh", "out")
    assert by_path(cli("diff", "out", "--json")).keys() == {"term", "recipe", "author"}
