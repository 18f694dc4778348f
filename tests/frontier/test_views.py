"""Views of content are sampled and left out. Content is kept, whatever its URLs look like or its pages say."""

import json
import random
import re
import signal
import subprocess
import sys
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from sites import error, file, links, page, redirect, story

from crawler.frontier.read_ahead import ReadAhead
from crawler.model import Reason, State
from crawler.runs.build import Mode
from crawler.store.evidence import Evidence
from crawler.store.folder import CrawlFolder
from crawler.store.url_patterns import views_left_out

NOINDEX = "<meta name=robots content=noindex>"
PAGES = 40

pytestmark = pytest.mark.simulated


def anchors(*targets):
    return "".join(f'<a href="{target}">more</a>' for target in targets)


def article(seed, more=""):
    return page(f"<title>{story(seed)[:20]}</title><p>{story(seed)}</p>{more}")


def name_of(number):
    return story(("name", number))[:6]


def wiki(view_of, answer, count=PAGES):
    """Each page links to one view of itself."""
    routes = {"/": links(*(f"/wiki/{name_of(n)}" for n in range(count)))}
    for number in range(count):
        name = name_of(number)
        routes[f"/wiki/{name}"] = article(name, anchors(view_of.format(name)))
        routes[view_of.format(name)] = answer(name)
    return routes


def history(name):
    return page(f"<title>History of {name}</title>{NOINDEX}<p>{story('history')}</p>")


def saved(folder, site):
    return {record.url.removeprefix(site.origin) for record in folder.records() if record.has_copy}


def content_of(routes):
    return {path for path in routes if path == "/" or (path.startswith("/wiki/") and path[6:].isalpha())}


VIEWS = {
    "an old version": ("/wiki/{}?version=1", history),
    "noindex": ("/w.php?title={}&action=history", history),
    "a few words more": ("/wiki/{}?replyto=3", lambda name: article(name, "Leave a reply")),
    "the same text": ("/wiki/{}?skin=dark", article),
    "the same text, sorted": ("/wiki/{}?sort=size", article),
    "a folder put in": ("/wiki/Linking/{}", history),
    "a feed": ("/wiki/{}/feed/", lambda name: file(f"<rss><channel><title>{name}</title></channel></rss>", "text/xml")),
    "a short link": ("/?p={}", lambda name: redirect(f"/wiki/{name}")),
    "a closed form": ("/wiki/{}/edit", lambda name: error(403)),
    "a word under the page": ("/wiki/{}/chronik", history),
    "an ending added": ("/wiki/{}.pdf", lambda name: file(f"%PDF {name}", "application/pdf")),
}


@pytest.mark.parametrize("kind", VIEWS)
def test_views_are_sampled_and_the_crawl_is_complete(serve, crawl, kind):
    routes = wiki(*VIEWS[kind])
    site = serve(routes)
    folder = crawl(site.url)
    assert folder.status().state == "complete"
    assert {each.url.removeprefix(site.origin) for each in folder.records() if each.is_content} == content_of(routes)
    ((_, left_out, fetched, _),) = views_left_out(folder)
    assert fetched + left_out == PAGES and 3 <= fetched <= PAGES / 2.5


@pytest.mark.parametrize("how", ["views", "release"])
def test_views_are_counted_and_a_resume_can_get_them(serve, cli, crawl, out, how):
    routes = wiki(*VIEWS["noindex"])
    site = serve(routes)
    said = cli("crawl", site.url, "-o", out).stderr
    pattern = f"{site.origin}/w.php?title=*&action=history"
    assert f"): {pattern}" in said and "--views" in said and said.endswith("Complete.\n")
    folder = crawl(mode=Mode.RESUME, **{how: [pattern] if how == "release" else True})
    assert saved(folder, site) == routes.keys() and len(site.paths) == len(routes)


def test_samples_stay_out_of_markdown_and_sitemaps(serve, cli, out):
    site = serve(wiki(*VIEWS["noindex"], count=10))
    cli("crawl", site.url, "-o", out)
    for kind in ("markdown", "sitemap"):
        text = cli("export", out, "--format", kind, "-o", "-").stdout
        assert f"/wiki/{name_of(9)}" in text and not re.search(r"(Source: <|<loc>)\S*history", text)


def test_what_a_sitemap_lists_or_a_rule_names_is_no_view(serve, crawl):
    routes = wiki(*VIEWS["noindex"])
    views = [path for path in routes if "history" in path]
    site = serve(routes)
    site.routes["/sitemap.xml"] = file("\n".join(site.origin + path for path in views[:20]))
    rule = {"url": f"title={name_of(30)}", "fields": {"title": "title::text"}}
    assert {*views[:20], views[30]} <= saved(crawl(site.url, extract=[rule]), site) < routes.keys()


CONTENT = {
    "it only looks like a view": ("/w.php?title={}&action=history", lambda name: article((name, 2))),
    "a translation": ("/wiki/{}?lang=de", lambda name: article((name, 2))),
    "a wrong canonical": (
        "/wiki/{}?part=2",
        lambda name: article((name, 2), f"<link rel=canonical href=/wiki/{name}>"),
    ),
    "a noindex section": ("/staff/on-{}", lambda name: article((name, 2), NOINDEX)),
    "figures": (
        "/wiki/{}?tab=data",
        lambda name: page("<p>".join(map(str, random.Random(name).sample(range(99), 4)))),
    ),
    "files that say noindex": (
        "/get?action=getfile&f={}",
        lambda name: file(name, "application/pdf", headers={"X-Robots-Tag": "noindex"}),
    ),
}


@pytest.mark.parametrize("kind", CONTENT)
def test_content_is_kept_whatever_its_looks(serve, crawl, kind):
    routes = wiki(*CONTENT[kind])
    site = serve(routes)
    folder = crawl(site.url)
    assert saved(folder, site) == routes.keys() and not any(record.is_view for record in folder.records())


def test_a_site_that_is_noindex_throughout_is_crawled_whole(serve, crawl):
    routes = {f"/{name_of(n)}": page(f"{NOINDEX}{name_of(n)[::-1]}") for n in range(PAGES)}
    site = serve(routes | {"/": page(NOINDEX + anchors(*routes))})
    assert crawl(site.url).status().pages == PAGES + 1


def test_noindex_means_nothing_where_the_way_to_a_page_says_it_too(serve, crawl):
    tabs = {f"/orders/{n}?tab=notes": article((n, "notes"), NOINDEX) for n in range(5)}
    orders = {f"/orders/{n}": article(n, NOINDEX + anchors("?tab=notes")) for n in range(5)}
    site = serve(
        {"/": page(NOINDEX + anchors("/orders/")), "/orders/": page(NOINDEX + anchors(*orders))} | orders | tabs
    )
    assert sum(record.is_content for record in crawl(site.url).records()) == 12


def test_the_first_of_a_kind_of_data_that_says_noindex_is_a_view_too(serve, crawl):
    data = file(json.dumps({"about": story("keys")}), "application/json", headers={"X-Robots-Tag": "noindex"})
    posts = {f"/{name_of(n)}": article(n, f"<link rel=alternate href=/api?n={n}>") for n in range(3)}
    folder = crawl(serve({"/": links(*posts)} | posts, fallback=data).url)
    assert {record.is_view for record in folder.records() if record.has_copy and "api" in record.url} == {True}


def test_the_second_page_of_a_post_does_not_share_the_fate_of_its_feed(serve, crawl):
    def more(number):
        return "<link rel=alternate href=feed/>" + '<a href="2/">Page 2</a>' * (number < 3)

    posts = {f"/blog/{name_of(n)}/": article(n, more(n)) for n in range(PAGES)}
    seconds = {f"{path}2/": article((path, 2)) for path in list(posts)[:3]}
    site = serve({"/": links(*posts)} | posts | seconds, fallback=file("<rss></rss>", "text/xml"))
    assert seconds.keys() <= saved(crawl(site.url), site)
    assert sum("feed" in path for path in site.counts) < 12


@pytest.mark.parametrize("first", range(0, 40, 8))
def test_rare_pages_beside_their_page_do_not_share_the_fate_of_views_of_their_shape(serve, crawl, first):
    tools, routes, talks = ("Linking", "Changes", "Cite", "Facts"), {}, set()
    names = [name_of(number) for number in range(first, first + 12)]
    for place, name in enumerate(names):
        beside = {f"/wiki/{tool}/{name}": (tool, history(name)) for tool in tools}
        if place % 4 == 3:
            talks.add(talk := f"/wiki/Talk/{name}")
            beside[talk] = "Discussion", article((name, "talk"))
        routes |= {path: answer for path, (_, answer) in beside.items()}
        routes[f"/wiki/{name}"] = article(name, "".join(f"<a href={path}>{beside[path][0]}</a>" for path in beside))
    site = serve(routes | {"/": links(*(f"/wiki/{name}" for name in names))})
    assert talks <= saved(crawl(site.url), site) and len(site.paths) < len(routes)


def test_views_that_are_the_only_way_to_content_are_fetched(serve, crawl):
    routes = wiki("/w.php?title={}&action=info", lambda name: page(NOINDEX + anchors(f"/notes/{name}-notes")))
    routes |= {f"/notes/{name_of(n)}-notes": article(("notes", n)) for n in range(PAGES)}
    site = serve(routes)
    assert saved(crawl(site.url), site) == routes.keys()


def test_a_table_is_not_fetched_in_every_order_and_format(serve, crawl):
    columns = [name_of(number) for number in range(12)]

    def table(seen):
        query = dict(parse_qsl(urlsplit(seen.path).query))
        rows = [str(each) for each in random.Random(seen.path).sample(range(100, 140), 40)]
        if "format" in query:
            return file("\n".join(rows), "text/csv")
        orders = [f"?team={query['team']}&order={each}&desc={way}" for each in columns for way in (0, 1)]
        return article(query["team"], "<p>".join(rows) + anchors(*orders, f"{seen.path}&format=csv"))

    tables = [f"/tickets?team={name_of(number)}" for number in range(5)]
    site = serve({"/": links(*tables)}, fallback=table)
    assert crawl(site.url).status().state == "complete"
    assert set(tables) <= set(site.paths) and sum("order=" in path for path in site.paths) < 20


def test_a_table_that_sorts_by_several_numbered_columns_ends(serve, crawl):
    def table(seen):
        keys = re.findall(r"\d", seen.path)
        orders = [".".join([first, *(key for key in keys if key != first)]) for first in "12345"]
        return article("users", "<p>".join(["", *keys]) + anchors(*(f"/users?o={order}" for order in orders)))

    site = serve({"/": links("/users")}, fallback=table)
    assert crawl(site.url).status().state == "complete" and len(site.paths) < 20


def test_a_sorted_list_is_followed_to_its_end(serve, crawl):
    def listing(number):
        return links(f"/wiki/{name_of(number)}", f"/list?sort=name&page={min(number + 1, 30)}")

    routes = {f"/list?sort=name&page={n}": listing(n) for n in range(1, 31)} | {"/list?sort=name": listing(0)}
    routes |= {f"/wiki/{name_of(n)}": article(n) for n in range(31)} | {"/": links("/list?sort=name")}
    site = serve(routes)
    assert saved(crawl(site.url), site) == routes.keys()


def test_tables_that_are_only_linked_in_one_order_are_content(serve, crawl):
    routes = {
        f"/readings?station={name_of(n)}&sort=date": page("<p>".join(map(str, random.Random(n).sample(range(999), 5))))
        for n in range(30)
    }
    routes |= {"/readings": links(*routes), "/": links("/readings")}
    site = serve(routes)
    assert saved(crawl(site.url), site) == routes.keys()


def test_a_sample_that_always_fails_uses_up_its_retries(serve, crawl):
    site = serve(wiki("/wiki/{}?action=history", lambda name: error(500), count=3))
    status = crawl(site.url, retries=2, max_time=20).status()
    assert status.counts[State.FAILED] == 3 and max(site.counts[path] for path in site.paths if "?" in path) == 3


def test_a_part_of_a_known_page_is_a_view_and_no_session(serve, crawl):
    commits = [f"/commit/{random.Random(number).getrandbits(160):040x}" for number in range(30)]
    routes = {"/": links(*commits)}
    for commit in commits:
        routes[commit] = article(commit, anchors(f"{commit}/src", f"{commit.replace('commit', 'get')}/README"))
        routes[f"{commit.replace('commit', 'get')}/README"] = file("It never changed.", "text/plain")
        routes[f"{commit}/src"] = routes[f"{commit}/src/main"] = article(commit, anchors(f"{commit}/src/main"))
    site = serve(routes)
    assert crawl(site.url).status().state == "complete"
    assert set(commits) <= set(site.paths) and len(site.paths) < 75


def test_stubs_do_not_cost_their_section(serve, crawl):
    stubs = {f"/entry/{name_of(n)}": page(f"<title>{name_of(n)}</title>{NOINDEX}To be written") for n in range(40)}
    real = {f"/entry/{name_of(n)}": article(n) for n in range(40, 80)}
    site = serve({"/": links(*stubs, *real)} | stubs | real)
    assert real.keys() <= saved(crawl(site.url, concurrency=1), site)


def test_rare_named_pages_among_stubs_are_all_kept(serve, crawl):
    stub = page(f"{NOINDEX}This item is no longer sold")
    items = {f"/item?id={n}": article(n) if n % 17 == 5 else stub for n in range(60)}
    site = serve({"/": page("".join(f'<a href="{path}">{name_of(path)}</a>' for path in items))} | items)
    content = {each.url.removeprefix(site.origin) for each in crawl(site.url).records() if each.is_content}
    assert {path for path in items if items[path] is not stub} <= content


def test_the_order_of_the_answers_changes_nothing(serve, crawl, out):
    routes = wiki("/wiki/{}?tab=more", lambda name: article((name, 2) if name < "b" else name))
    results = []
    for concurrency in (1, 4, 16):
        site = serve(routes)
        folder = crawl(site.url, output=out / str(concurrency), concurrency=concurrency)
        results.append({each.url.removeprefix(site.origin): (each.state, each.is_view) for each in folder.records()})
    assert results[0] == results[1] == results[2] and (State.SKIPPED, False) in results[0].values()


def test_a_notice_in_place_of_the_samples_costs_no_page(serve, crawl):
    routes = wiki(*CONTENT["a translation"])
    translations = {path: routes.pop(path) for path in list(routes) if "?" in path}
    notices = [page("<title>Back soon</title>We are down for maintenance")] * 3
    site = serve(
        routes,
        fallback=lambda seen: (
            notices.pop() if "?" in seen.path and notices else translations.get(seen.path) or error(404)
        ),
    )
    assert saved(crawl(site.url), site) == routes.keys() | translations.keys() and not notices


@pytest.mark.parametrize("section", ["guide", "2024/05"])
def test_a_static_site_is_never_read_back(serve, crawl, monkeypatch, section):
    monkeypatch.setattr("crawler.runs.build.read_shown", lambda folder, id: pytest.fail("it was read"))
    routes = {f"/{section}/{name_of(n)}.html": article(n, anchors(f"{name_of(n + 1)}.html")) for n in range(10)}
    routes = {path: page(each.body.decode() + anchors(*routes)) for path, each in routes.items()}
    site = serve({"/": links(next(iter(routes)))} | routes)
    assert crawl(site.url, concurrency=1, delay=0.1).status().pages == 11


def test_pages_that_find_no_room_to_be_read_ahead_are_judged_alike(serve, crawl, out, monkeypatch):
    routes = wiki("/wiki/{}?tab=more", lambda name: article((name, 2) if name < "b" else name))
    ahead, read, results = [], ReadAhead.read, []
    monkeypatch.setattr(ReadAhead, "read", lambda self, id: ahead.append(id) or read(self, id))
    for room in (10**6, 2000):
        monkeypatch.setattr("crawler.frontier.read_ahead._MOST_BYTES", room)
        site = serve(routes)
        folder = crawl(site.url, output=out / str(room), concurrency=1, delay=0.1)
        results.append({each.url.removeprefix(site.origin): (each.state, each.is_view) for each in folder.records()})
        assert (len(ahead) >= PAGES) == (room > 2000)
        ahead.clear()
    assert results[0] == results[1]


def test_samples_do_not_wait_for_the_end_of_a_series(serve, crawl):
    routes = wiki(*VIEWS["a feed"])
    routes |= {f"/diary/2024-01-{n}": article(n, anchors(f"2024-01-{min(n + 1, 30)}")) for n in range(10, 31)}
    site = serve(routes | {"/": links(*content_of(routes), "/diary/2024-01-10")})
    crawl(site.url)
    first_feed = next(path for path in site.paths if "feed" in path)
    assert site.paths.index(first_feed) < site.paths.index("/diary/2024-01-30")


def test_a_picture_that_only_counts_visits_is_sampled(serve, crawl):
    routes = {f"/{name_of(n)}": article(n, f"<img src=/count?{n}>") for n in range(PAGES)}
    chain = {path: page(routes[path].body.decode() + anchors(f"/{name_of(n + 1)}")) for n, path in enumerate(routes)}
    site = serve({"/": links(f"/{name_of(0)}")} | chain, fallback=file("GIF89a", "image/gif"))
    assert crawl(site.url, concurrency=1, delay=0.1).status().state == "complete"
    assert 8 <= sum("count" in path for path in site.paths) < 12


def test_status_and_the_report_give_the_requests_by_pattern(serve, cli, out):
    site = serve(wiki(*VIEWS["noindex"], count=5))
    cli("crawl", site.url, "-o", out)
    assert f"5  {site.origin}/wiki/*  (5 pages)" in (status := cli("status", out).stdout)
    assert re.search(r"/w\.php\?title=\*&action=\*  \(\d views\)", status)
    assert "5 pages</span>" in cli("report", out, "-o", "-").stdout


def test_a_member_is_told_which_section_robots_txt_kept_back(serve, cli, out):
    site = serve({"/": links("/office/1", "/office/2"), "/robots.txt": file("User-agent: *\nDisallow: /office/")})
    said = cli("crawl", site.url, "-o", out, "--header", "X-Key: made-up").stderr
    assert re.search(f"robots.txt kept the crawl from {site.origin}/office \\(2\\).*--ignore-robots", said)


def test_tracking_parameters_make_no_new_page(serve, crawl):
    tagged = [f"/prices?utm_source={n}&plan=2&fbclid={n}" for n in range(20)]
    site = serve({"/": links("/prices", *tagged)}, fallback=lambda seen: article(seen.path))
    crawl(site.url)
    asked = [dict(parse_qsl(urlsplit(path).query)).get("plan") for path in site.paths if "prices" in path]
    assert sorted(asked, key=str) == ["2", None]


def test_what_was_learned_survives_a_kill(serve, cli, out):
    routes = wiki(*VIEWS["noindex"], count=60)
    site = serve(routes)
    words = ["crawl", site.url, "-o", out, "--concurrency", "1", "--delay", "0.01"]
    with subprocess.Popen([sys.executable, "-m", "crawler", *map(str, words)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and sum("history" in path for path in site.paths) < 2:
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    cli("resume", out)
    with CrawlFolder(out) as folder:
        assert content_of(routes) <= saved(folder, site)
        assert folder.status().reasons[State.SKIPPED][Reason.VIEW] >= 45


def test_a_refresh_lists_no_view_and_no_restless_asset(serve, cli, out):
    site = serve(wiki(*VIEWS["noindex"], count=10), fallback=file("GIF89a", "image/gif"))
    site.routes["/"] = lambda seen, home=site.routes["/"]: page(f"{home.body.decode()}<img src=/beat?{len(site.seen)}>")
    cli("crawl", site.url, "-o", out)
    site.routes |= {path: history(path) for path in site.routes if "history" in path}
    for _ in range(3):
        before = len(site.paths)
        assert not any(json.loads(cli("refresh", out, "--json").stdout).values())
    assert sum("beat" in path for path in site.paths[before:]) == 2  # the last visit's, and this one's


def test_folders_that_show_nothing_but_their_folders_are_all_fetched(serve, crawl):
    def below(path):
        return [f"{path}/{name}" for name in "abcdef" if name not in path and path.count("/") < 4]

    paths = ["/t"]
    for path in paths:
        paths += below(path)
    site = serve({"/": links(*below("/t"))} | {path: page(anchors(*below(path))) for path in paths[1:]})
    crawl(site.url)
    assert len(paths) == 157 and set(paths[1:]) <= set(site.paths)


def test_a_link_that_waits_is_not_queued_again_when_it_comes_nearer(serve, crawl, monkeypatch):
    waited, wait = [], Evidence.wait
    monkeypatch.setattr(Evidence, "wait", lambda self, id: waited.append(id) or wait(self, id))
    routes = wiki(*VIEWS["noindex"])
    articles = sorted(content_of(routes) - {"/"})
    site = serve(routes | {"/": links("/list?all"), "/list?all": links(*articles)})
    site.routes["/sitemap.xml"] = file("\n".join(site.origin + path for path in articles))
    assert crawl(site.url).status().state == "complete"
    assert len(waited) == len(set(waited)) == PAGES + 1
