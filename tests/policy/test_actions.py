"""A crawl only reads: which links are actions, and that no way of crawling requests one."""

import html
import re
import shutil

import pytest
from sites import file, links, page, redirect, story

import crawler
from crawler.model import Reason, State
from crawler.policy.actions import Actions, Sign, pattern_of
from crawler.runs.build import Mode
from crawler.urls import matches

SITE = "http://site.test"
SECRET = "9d41c07be2a85f36c1d07e4b8a92f5c3"
MEMBER = {"headers": {"X-Key": "made-up"}}

ACTIONS = {
    "/logout": Sign.LOGOUT,
    "/doku.php?id=start&do=logout": Sign.LOGOUT,
    "/index.php?route=account/logout": Sign.LOGOUT,
    "/row.php?id=7&_wpnonce=8c1f04be7a": Sign.TOKEN,
    f"/confirm?token={SECRET}": Sign.TOKEN,
    f"/files.php?name=a.png&sectok={SECRET}": Sign.TOKEN,
    f"/go?to=%2Frow%3Fid%3D7%26csrf%3D{SECRET}": Sign.TOKEN,
    "/admin?action=delete&id=7": Sign.QUERY,
    "/comment.php?action=trashcomment&c=7": Sign.QUERY,
    "/index.php?page=delete&id=7": Sign.QUERY,
    "/index.php?task=article.publish&cid=7": Sign.QUERY,
    "/?add-to-cart=7": Sign.QUERY,
    "/list?deleteId=7": Sign.QUERY,
    "/liste.php?aktion=l%C3%B6schen&nr=7": Sign.QUERY,
    "/posts/7/delete": Sign.PATH,
    "/Posts/Delete/7": Sign.PATH,
    "/posts/7/like/": Sign.PATH,
    "/admin/pages/7/copy/": Sign.PATH,
    f"/+revert/+{SECRET}/Tides": Sign.PATH,
    "/api/users/0b9a0c2e-6f1d-4c3b-9a57-2d8e1f6b7c40/deactivate": Sign.PATH,
    "/cart/add/blue-shirt": Sign.PATH,
    "/post_delete.php?id=7": Sign.PATH,
    "/delete-user.aspx?user=kim": Sign.PATH,
    "/vote?id=7&how=up": Sign.PATH,
    "/unsubscribe?email=kim%40example.test": Sign.PATH,
    "/7/%D1%83%D0%B4%D0%B0%D0%BB%D0%B8%D1%82%D1%8C": Sign.PATH,
}
DOUBTFUL = [
    "/doku.php?id=start&do=edit",
    "/panel?action=frobnicate&id=7",
    "/wp-admin/post-new.php",
    "/posts/7/edit",
    "/pads/new",
    "/notifications/clear",
    "/posts/my-first/delete",
    "/delete/Team/Ops/Runbook",
    "/+subscribe/Team/Kim",
    "/wiki/tides/_delete/",
    f"/panel?item=7&k={SECRET}",
]
CONTENT = [
    "/reference/delete/",
    "/commands/remove.html",
    "/docs/15/sql-delete.html",
    "/docs/delete?hl=de&utm_source=feed",
    "/manual/en/function.delete.php",
    "/how-to-reset-a-password",
    "/questions/4411/how-do-i-delete-a-branch",
    "/2015/03/delete/",
    "/edit/",
    "/install/linux/debian",
    "/_sources/delete.txt",
    "/wiki/Delete",
    "/index.php/Edit",
    "/index.php?title=Delete",
    "/index.php?title=Logout&action=history",
    "/doku.php?id=edit",
    "/doku.php?id=start&do=login&sectok=",
    "/search?q=delete&page=2",
    f"/repo/tree/src/delete.txt?id={SECRET}",
    "/repo/tree/admin/delete.php?h=main",
    f"/repo/commit/?id={SECRET}",
    f"/files/report.pdf?token={SECRET}",
    f"/download?id=7&token={SECRET}",
    f"/fetch.php?w=300&tok={SECRET[:6]}&media=ships:photo.png",
    f"/list?pageToken={SECRET}",
    "/price?token=ether",
    "/index.php?action=view&id=7",
]


@pytest.mark.parametrize("signed_in", [False, True])
def test_what_a_url_gives_away(signed_in):
    sign_of = Actions([], signed_in=signed_in).of_url
    assert {target: sign_of(SITE + target) for target in ACTIONS} == ACTIONS
    assert {target: sign_of(SITE + target) for target in CONTENT} == dict.fromkeys(CONTENT)
    doubt = Sign.DOUBT if signed_in else None
    assert {target: sign_of(SITE + target) for target in DOUBTFUL} == dict.fromkeys(DOUBTFUL, doubt)


@pytest.mark.parametrize("target", [*ACTIONS, *DOUBTFUL])
def test_the_pattern_shown_for_an_action_releases_it(target):
    url = SITE + target
    pattern = pattern_of(Actions([], signed_in=True).to_keep(url))
    assert SECRET not in pattern
    assert matches(pattern, url) and Actions([pattern], signed_in=True).is_released(url)


MARKED = {
    '<a href="/entries/7" data-method="DELETE">x</a>': Sign.METHOD,
    '<a href="/entries/7" data-turbo-method="post">Star it</a>': Sign.METHOD,
    '<a href="/entries/7/x" hx-delete="/entries/7">Gone</a>': Sign.METHOD,
    '<a href="/entries/7/shelf" data-confirm="Sure?">Shelf</a>': Sign.CONFIRMATION,
    """<a href="/x.php?n=7" onclick="return window.confirm('Sure?')">Go</a>""": Sign.CONFIRMATION,
    '<select><option value="/entries/shelf" data-method="post">Shelf</option></select>': Sign.METHOD,
    '<a href="/entries/shelf" data-method\n="post">Shelf</a>': Sign.METHOD,
    '<a href="/entries/shelf" Hx-Post="/entries">Shelf</a>': Sign.METHOD,
    '<a href="/x.php?n=7"> Delete this comment </a>': Sign.LABEL,
    '<a href="/x.php?n=7"><img alt="Supprimer"></a>': Sign.LABEL,
    '<a href="/x/7" aria-label="In den Warenkorb">+</a>': Sign.LABEL,
    '<a href="/x.php?n=7">削除</a> <a href="/x.php?n=7"><i></i></a>': Sign.LABEL,
}


@pytest.mark.parametrize("markup", MARKED)
def test_what_a_link_gives_away(serve, crawl, markup):
    site = serve({"/": page(markup)}, fallback=page())
    folder = crawl(site.url)
    assert site.paths == ["/"]
    assert [(each.reason, each.detail) for each in folder.in_state(State.SKIPPED)] == [(Reason.ACTION, MARKED[markup])]
    assert folder.status().state == "complete"


@pytest.mark.parametrize("identity", [{}, MEMBER], ids=["anonymous", "member"])
@pytest.mark.parametrize(
    ("markup", "target"),
    [
        ('<a href="{}">DELETE</a>', "/reference/delete/"),
        ('<a href="{}">Edit</a>', "/?page_id=62"),
        ('<a href="{}">Delete</a>', "/doku.php?id=help:delete"),
        ('<a href="{}">remove</a>', "/node12.html"),
        ('<a href="{}">Delete your account for good</a>', "/answer/32046"),
        ('<a href="{0}" data-method="delete">x</a><a href="{0}">Show</a>', "/posts/7"),
        ('<a href="{}" data-method="get">Show</a>', "/posts/7"),
        ('<img src="{}">', f"/media/7?expires=1900000000&token={SECRET}"),
    ],
)
def test_reading_stays_whole(serve, crawl, markup, target, identity):
    site = serve({"/": page(markup.format(target))}, fallback=page())
    assert crawl(site.url, **identity).status().files == 2
    assert site.paths == ["/", target]


TOOLBARS = {
    "verbs beside an editor and a history": (
        '<a href="{0}?edit">Source</a> <a href="{0}/history">Log</a> <a href="{0}/delete">Delete</a>',
        ["/history"],
    ),
    "a verb on a link that repeats the page's name": ('<a href="/shortcut{0}">Add link</a>', []),
    "a verb on a link that says nofollow": ('<a href="/shortcut/all" rel="nofollow">Remove link</a>', []),
    "the same page with another query": ('<a href="{0}?all">New search</a>', ["?all"]),
    "the pages of a manual": (
        '<a href="{0}/edit">Edit</a> <a href="{0}/delete">Delete</a> <a href="/docs/use">Install and run</a>',
        ["/delete", "/edit", "/docs/use"],
    ),
}


@pytest.mark.parametrize("kind", TOOLBARS)
def test_with_a_login_the_tools_of_a_page_are_left_alone_in_any_section(serve, crawl, kind):
    markup, read = TOOLBARS[kind]
    site = serve({"/": links("/wiki/Tides"), "/wiki/Tides": page(markup.format("/wiki/Tides"))}, fallback=page())
    crawl(site.url, ignore_robots=True, **MEMBER)
    assert {path.removeprefix("/wiki/Tides") for path in site.paths} == {"/", "", *read}


UNKNOWN_COMMANDS = [
    '<a href="/addresses/2/default_for_shipping/">Set as default shipping address</a>',
    '<a href="/orders/7/refund">Refund</a>',
    '<a href="/orders/7/refund"></a>',
    '<a href="/posts/7/make-sticky">Make sticky</a> <a href="/posts/8/make-sticky">Make sticky</a>',
    '<a href="/posts/7/sticky/on">Sticky</a>',
    '<a href="/tilaus/7/hyvita">Hyvitä</a>',
    '<a href="/x.php?n=7">Promote this member</a>',
    '<a href="/x.php?n=7" class="btn">Escalate to support</a>',
]
ONLY_READING = [
    '<a href="/orders/7/items">Items</a>',
    '<a href="/orders/7/history">Earlier</a>',
    '<a href="/t/7/spring-tides">Spring tides</a>',
    '<a href="/news/123/storm">Harbour shut by storm</a>',
    '<a href="/docs/15/intro">Start</a>',
    '<a href="/2015/03/refund/">Refund</a>',
    '<a href="/boards/1/topics/5">Wake me up</a>',
    '<a href="/topic.php?t=7">Welcome to the forum</a>',
    '<a href="/issues?status=7" class="btn">View all issues</a>',
]


@pytest.mark.parametrize("markup", UNKNOWN_COMMANDS + ONLY_READING)
def test_with_a_login_a_command_is_known_by_its_shape_or_its_grammar(serve, crawl, markup):
    site = serve({"/": page(markup)}, fallback=page())
    folder = crawl(site.url, **MEMBER)
    assert len(site.paths) == 1 + (markup in ONLY_READING)
    assert folder.action_patterns().total() == (markup.count("<a") if markup in UNKNOWN_COMMANDS else 0)


def test_with_a_login_a_key_that_recurs_is_neither_sent_nor_shown(serve, cli, out):
    targets = [f"/{name}?key={SECRET}" for name in ("news.atom", "a.pdf", "b.csv")]
    signed = f"/c.pdf?key={SECRET[::-1]}"
    anchors = "".join(f'<a href="{target}">{story(target)}</a>' for target in (*targets, signed))
    site = serve({"/": page(f"<main><p>{story(1)} {anchors}</main>")}, fallback=file("x", "application/octet-stream"))
    said = cli("crawl", site.url, "-o", out, "-v", "--header", "X-Key: made-up").stderr
    table, markdown = (cli("export", out, "--format", kind, "-o", "-").stdout for kind in ("jsonl", "markdown"))
    assert site.paths == ["/", signed] and "news.atom?key=REDACTED" in markdown
    assert SECRET not in said + table + markdown + str(list(out.rglob("*")))


def test_with_a_login_no_way_to_a_pages_text_shows_its_key(serve, cli, out):
    def member_page(news):
        anchors = "".join(f'<a href="/{name}?key={SECRET}">{name}</a>' for name in ("news.atom", "a.pdf", "b.csv"))
        return page(f"<main><p>{story(1)} {anchors}</p><p>{news} Your key is {SECRET}</p></main>")

    site, login = serve({"/": member_page("Open.")}), {"headers": {"X-Key": "made-up"}}
    texts = [each.markdown for each in crawler.crawl(site.url, output=out, **login)]
    shutil.copytree(out, out.with_name("earlier"))
    site.routes["/"] = member_page("Closed today.")
    crawler.run(site.url, output=out, **login)
    texts += [each.markdown for each in crawler.open_folder(out).pages()]
    texts += [crawler.read(site.url, **login).markdown, cli("diff", out).stdout, cli("diff", "earlier", out).stdout]
    assert ["Your key is REDACTED" in text for text in texts] == [True] * 5


def test_with_a_login_a_hash_that_names_a_page_stays_in_the_markdown(serve, cli, out):
    anchors = "".join(f'<a href="{path}{SECRET}">{story(path)}</a>' for path in ("/commit/", "/diff?ci=", "/tree?ci="))
    site = serve({"/": page(f"<main><p>{story(1)} Check-in {SECRET} {anchors}</main>")})
    cli("crawl", site.url, "-o", out, "--header", "X-Key: made-up")
    assert f"Check-in {SECRET}" in cli("export", out, "--format", "markdown", "-o", "-").stdout


def test_a_verb_that_is_a_word_of_a_headline_is_no_action(serve, crawl):
    site = serve(
        {"/": page('<a href="/news/123/ban">Council lifts its ban</a><a href="/users/7/ban">Ban this user</a>')}
    )
    crawl(site.url)
    assert site.paths == ["/", "/news/123/ban"]


def test_a_link_that_only_leads_a_member_back_stops_its_pattern_for_good(serve, cli, out):
    posts = {f"/posts/{n}": page(f'{story(n)}<a href="/x.php?n={n}"></a>') for n in range(6)}
    site = serve({"/": links(*posts)} | posts, fallback=lambda seen: redirect(f"/posts/{seen.path[-1]}"))
    member = ("--header", "X-Key: made-up", "--concurrency", "1")
    said = cli("crawl", site.url, "-o", out, *member).stderr
    cli("refresh", out, *member)
    assert sum("x.php" in seen.path for seen in site.requests) == 1
    assert f"may have changed something. It is not requested again, nor any {site.url}x.php?n=*" in said


def test_a_page_that_the_sitemap_lists_is_beyond_doubt(serve, crawl):
    listed = ["/Team/Restart", "/posts/7/delete"]
    site = serve({"/": links(*listed, "/Team/Reset")}, fallback=page())
    entries = "".join(f"<url><loc>{site.origin}{path}</loc></url>" for path in listed)
    site.routes["/sitemap.xml"] = file(f"<urlset>{entries}</urlset>", "text/xml")
    crawl(site.url, **MEMBER)
    assert set(site.paths) - {"/sitemap.xml"} == {"/", "/Team/Restart"}


def test_the_summary_shows_the_same_action_on_many_pages_as_one_kind(serve, crawl):
    names = [story(number)[:6] for number in range(12)]
    kinds = ["/{}/delete", "/+revert/{}", "/{}?action=edit"]
    site = serve({"/": links("/Team/Restart", *(kind.format(name) for kind in kinds for name in names))})
    expected = {site.origin + kind.format("*"): 12 for kind in kinds} | {site.origin + "/Team/Restart": 1}
    assert crawl(site.url, **MEMBER).action_patterns() == expected


def test_a_page_is_saved_although_an_earlier_page_only_deletes_it(serve, crawl):
    home = page('<a href="/posts/7" data-method="delete">x</a><a href="/list">All</a>')
    assert crawl(serve({"/": home, "/list": links("/posts/7"), "/posts/7": page()}).url).status().pages == 3


def test_a_redirect_may_lead_to_a_signed_address_but_not_to_an_action(serve, crawl):
    signed = f"/blob?token={SECRET}"
    routes = {"/": links("/a", "/b"), "/a": redirect(signed), "/b": redirect("/posts/7/delete"), signed: file("x")}
    site = serve(routes)
    crawl(site.url)
    assert sorted(site.paths) == ["/", "/a", "/b", signed]


ROW = (
    '<a href="/posts/{0}/delete">x</a> <a href="/vote?id={0}">up</a> <a href="/posts/{0}/x" data-method="post">y</a>'
    f'<a href="/state?id={{0}}&amp;csrf={SECRET}">Go</a>'
)


@pytest.fixture
def board(serve):
    """Every URL but its three pages changes something."""
    posts = {f"/posts/{n}": page(ROW.format(n)) for n in (1, 2)}
    site = serve({"/": links(*posts)} | posts, fallback=redirect("/"))
    site.changes = lambda: sorted(set(site.paths) - set(site.routes))
    return site


def test_no_command_requests_an_action_or_shows_its_token(board, cli, out):
    outputs = [
        cli("crawl", board.url, "-o", "out", "-v", "--ignore-robots", "--release", "*", "--release", board.url + "*"),
        cli("refresh", "out"),
        cli("resume", "out", "--retry-failed"),
        cli("check", board.url, "--json"),
        cli("export", "out", "--format", "csv", "-o", "-"),
        cli("report", "out", "-o", "-"),
        why := cli("why", "out", f"/state?id=1&csrf={SECRET}"),
    ]
    assert board.changes() == []
    assert not any(SECRET in each.stdout + each.stderr for each in outputs)
    assert SECRET.encode() not in (out / "crawl.db").read_bytes()
    assert f"skipped: may be an action that changes the site ({Sign.TOKEN})" in why.stdout
    assert f"2  --release '{board.origin}/posts/*/delete'" in outputs[0].stderr
    assert outputs[0].stderr.endswith("Complete.\n")


def test_each_flag_in_the_summary_releases_its_actions_at_a_resume(board, cli, crawl):
    patterns = re.findall(r"--release '(.*)'", cli("crawl", board.url, "-o", "out").stderr)
    every = {html.unescape(href) for n in (1, 2) for href in re.findall('href="(.*?)"', ROW.format(n))}
    assert len(patterns) == 4
    for count in range(1, 5):
        crawl(mode=Mode.RESUME, release=patterns[:count])
        wanted = {each for each in every if any(matches(pattern, board.origin + each) for pattern in patterns[:count])}
        assert (board.changes(), len(wanted)) == (sorted(wanted), 2 * count)


def test_with_a_login_a_token_is_known_by_its_value_under_any_name(serve, crawl):
    site = serve({"/": page('<meta name="csrf-token" content="plainwords"><a href="/x?ref=plainwords">Go</a>')})
    assert [each.url for each in crawl(site.url, **MEMBER).in_state(State.SKIPPED)] == [site.url + "x?ref=REDACTED"]


def test_other_sites_are_not_asked_for_their_actions(serve, cli):
    other = serve({}, fallback=page())
    markup = '<a href="{0}a">Read</a><a href="{0}unsubscribe?list=1">Stop</a><a href="{0}x?n=1">Vote</a>'
    said = cli("check", serve({"/": page(markup.format(other.url))}).url, "--external-links").stderr
    assert other.paths == ["/a"]
    assert "2  not checked: may be an action" in said


@pytest.mark.parametrize("selector", ["a", "a::attr(href)"])
def test_follow_all_passes_over_actions_and_a_request_by_name_does_not(board, crawl, selector):
    class Reader(crawler.Spider):
        def parse(self, response):
            yield from response.follow_all(css=selector)
            yield response.follow("/vote?id=2")

    assert crawl(board.url, spider=Reader).status().pages == 3
    assert board.changes() == ["/vote?id=2"]


@pytest.mark.parametrize("kind", TOOLBARS)
def test_with_a_login_follow_all_leaves_the_tools_of_a_page_alone(serve, crawl, kind):
    class Reader(crawler.Spider):
        def parse(self, response):
            for link in response.css("a"):  # one at a time, so that only the page shows what stands beside each
                yield from response.follow_all([link])

    markup, read = TOOLBARS[kind]
    site = serve({"/": links("/wiki/Tides"), "/wiki/Tides": page(markup.format("/wiki/Tides"))}, fallback=page())
    crawl(site.url, spider=Reader, ignore_robots=True, **MEMBER)
    assert {path.removeprefix("/wiki/Tides") for path in site.paths} == {"/", "", *read}


def test_with_a_login_follow_all_leaves_the_tools_of_a_missing_page_alone(serve, crawl):
    class Reader(crawler.Spider):
        handle_httpstatus_list = (404,)

        def parse(self, response):
            yield from response.follow_all(css="a")

    markup, _ = TOOLBARS["verbs beside an editor and a history"]
    missing = page(markup.format("/wiki/Tides"), status=404)
    site = serve({"/": links("/wiki/Tides"), "/wiki/Tides": missing}, fallback=page())
    crawl(site.url, spider=Reader, **MEMBER)
    assert site.paths == ["/", "/wiki/Tides", "/wiki/Tides/history"]


def test_follow_all_reads_the_name_of_an_icon(serve, crawl):
    class Reader(crawler.Spider):
        def parse(self, response):
            yield from response.follow_all(css="a")

    markup = '<a href="/x?n=1"><img src="x.png" alt="Delete"></a><a href="/y?n=1"><img src="y.png" alt="Open"></a>'
    site = serve({"/": page(markup)}, fallback=page())
    crawl(site.url, spider=Reader)
    assert site.paths == ["/", "/y?n=1"]


def test_with_a_login_follow_all_knows_a_token_by_its_value(serve, crawl):
    class Reader(crawler.Spider):
        def parse(self, response):
            yield from response.follow_all(css="a.listed")
            yield from map(response.follow, response.css("a.named"))

    markup = '<a class="listed" href="/x?ref=plainwords">Go</a><a class="named" href="/y?ref=plainwords">On</a>'
    site = serve({"/": page(f'<meta name="csrf-token" content="plainwords">{markup}')}, fallback=page())
    folder = crawl(site.url, spider=Reader, **MEMBER)
    assert site.paths == ["/", "/y?ref=plainwords"]
    assert folder.find(f"{site.url}x?ref=REDACTED").rule == Reason.ACTION


def test_a_login_page_that_differs_only_in_its_query_is_not_every_page(serve, crawl):
    form = '<form method="post" action="/wiki?do=enter"><input name="u"><input type="password" name="p"></form>'
    routes = {
        "/": redirect("/wiki?id=start"),
        "/wiki?id=start&do=door": page(form),
        "/wiki?do=enter": redirect("/wiki?id=start", headers={"Set-Cookie": "member=yes"}),
        "/wiki?id=start": links("/wiki?id=plan"),
        "/wiki?id=plan": page(),
    }
    status = crawl(serve(routes).url, login={"url": "/wiki?id=start&do=door", "fields": {"u": "k", "p": "w"}}).status()
    assert (status.state, status.pages) == ("complete", 2)


@pytest.mark.simulated
@pytest.mark.parametrize("path", ["/posts/7;jsessionid=A1", "/shops/7/north/hall/shelf/top/left/box"])
def test_a_label_counts_wherever_the_id_stands(serve, crawl, path):
    site = serve({"/": page(f'<a href="{path}">Delete</a>')}, fallback=page())
    assert crawl(site.url).find(site.origin + path).rule == Reason.ACTION
    assert site.paths == ["/"]
