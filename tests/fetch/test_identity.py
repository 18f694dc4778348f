"""User-Agent, headers, cookies, passwords and form logins."""

import base64
import contextlib
import hashlib
from urllib.parse import parse_qsl
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from simulator.machine import KILL, Died
from sites import error, in_turn, links, page, redirect

from crawler import Request, Spider
from crawler.errors import ConfigError, LoginError
from crawler.model import Cause, Reason, State
from crawler.runs.build import Mode

FORM = """<form action="/search"><input name="q"></form>
<form method="post" action="/session"><input type="hidden" name="csrf" value="a&amp;b">
<input name="user"><input type="password" name="word"><button name="do" value="enter">Enter</button></form>"""
LOGIN = {"url": "/door", "fields": {"user": "kim", "word": "pä ss&"}}
ARTICLES = [f"/article/{n}" for n in range(12)]


class Club:
    """A site for members. A session lasts for `lasts` pages, and then every page gives `wall`."""

    def __init__(self, serve, wall=None, lasts=1000, articles=ARTICLES):
        self.lasts = lasts
        self.wall = wall or (lambda seen: redirect(f"/door?next={seen.path}"))
        self.pages = {"/": links(*articles)} | {path: page(f"Members read {path}") for path in articles}
        self._left = lasts
        self.site = serve({"/session": self._enter}, fallback=self._show)

    def _enter(self, seen):
        right = dict(parse_qsl(seen.body.decode())) == LOGIN["fields"] | {"csrf": "a&b", "do": "enter"}
        if not right or "visitor=1" not in seen.headers.get("cookie", ""):
            return page("Try again" + FORM)
        self._left = self.lasts
        return redirect("/welcome", 303, headers={"Set-Cookie": "member=yes; HttpOnly"})

    def _show(self, seen):
        if seen.path.startswith("/door"):
            return page(FORM, headers={"Set-Cookie": "visitor=1"})
        self._left -= 1
        if self._left < 0 or "member=yes" not in seen.headers.get("cookie", ""):
            return self.wall(seen)
        return self.pages.get(seen.path) or page("Welcome")


@pytest.fixture
def jar(tmp_path):
    def write(text="127.0.0.1\tFALSE\t/\tFALSE\t0\tmember\tyes\n", encoding="utf-8"):
        (tmp_path / "jar.txt").write_bytes(text.encode(encoding))
        return tmp_path / "jar.txt"

    return write


def login_pages_kept(folder):
    return [each.url for each in folder.records() if each.has_copy and b"csrf" in folder.body(each)]


def test_the_user_agent_is_ours_unless_set(serve, crawl, tmp_path):
    site = serve({"/": page()})
    crawl(site.url)
    assert all(seen.headers["user-agent"].startswith("SiteCrawler/") for seen in site.seen)
    site.seen.clear()
    crawl(site.url, output=tmp_path / "second", user_agent="Archivist/2")
    assert {seen.headers["user-agent"] for seen in site.seen} == {"Archivist/2"}


def test_header_flags_are_sent(serve, cli):
    site = serve({"/": page()})
    cli("crawl", site.url, "-o", "out", "--header", "x-when:  12:30", "--header", "accept: text/html")
    assert {(seen.headers["x-when"], seen.headers["accept"]) for seen in site.seen} == {("12:30", "text/html")}


# Cookies


def test_cookies_return_unchanged_within_their_path_and_life(serve, crawl):
    given = ['quoted="a b"', "json={%22k%22:[1,2]}", "deep=1; Path=/shop", "old=1; Max-Age=0"]
    site = serve({"/": links("/a", "/shop/b", headers={"Set-Cookie": given})}, fallback=page())
    crawl(site.url)
    sent = {seen.path: set(seen.headers.get("cookie", "").split("; ")) for seen in site.seen}
    assert sent["/a"] == set(given[:2])
    assert sent["/shop/b"] == {*given[:2], "deep=1"}


def test_session_cookies_outlive_a_stop(serve, crawl):
    site = serve({"/": links("/a", headers={"Set-Cookie": ["id=7", "empty="]}), "/a": page()})
    crawl(site.url, max_pages=1)
    crawl(mode=Mode.RESUME, max_pages=None)
    assert set(next(seen for seen in site.seen if seen.path == "/a").headers["cookie"].split("; ")) == {
        "id=7",
        "empty=",
    }


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_browsers_cookie_file_is_read(serve, crawl, jar, out, ending, encoding):
    lines = [
        "# Exported cookies",
        "",
        "#HttpOnly_.club.test\tTRUE\t/\tFALSE\t0\tsession\ta=b",
        "club.test\tFALSE\t/\tFALSE\t4102444800.5\tlasting\t1",
        "club.test\tFALSE\t/\tFALSE\t1000\texpired\t1",
        "bank.test\tFALSE\t/\tFALSE\t0\tunrelated\t1",
    ]
    proxy = serve({"http://club.test/": page()})
    crawl("http://club.test/", proxy=proxy.origin, cookies=jar(ending.join(lines), encoding))
    assert set(proxy.seen[-1].headers["cookie"].split("; ")) == {"session=a=b", "lasting=1"}
    assert "unrelated" not in (out / "cookies.txt").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [('[{"name": "id", "value": "1"}]', "line 1"), ("bank.test\tFALSE\t/\tFALSE\t0\ta\t1", "no live cookie")],
)
def test_a_useless_cookie_file_is_refused(serve, crawl, jar, text, said):
    with pytest.raises(ConfigError, match=said):
        crawl(serve({}).url, cookies=jar(text))


# Basic and Digest


def basic(answer):
    expected = "Basic " + base64.b64encode("kim:pä:ss".encode()).decode()
    challenge = error(401, headers={"WWW-Authenticate": 'Basic realm="club"'})
    return lambda seen: answer if seen.headers.get("authorization") == expected else challenge


def digest(answer):
    def sha(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    def route(seen):
        scheme, _, rest = seen.headers.get("authorization", "").partition(" ")
        if scheme == "Digest":
            got = parse_keqv_list(parse_http_list(rest))
            secret, request = sha("kim", "club", "pä:ss"), sha("GET", seen.path)
            if got["response"] == sha(secret, "n1", got["nc"], got["cnonce"], "auth", request):
                return answer
        offer = 'Digest realm="club", nonce="n1", qop="auth", algorithm=SHA-256'
        return error(401, headers={"WWW-Authenticate": offer})

    return route


@pytest.mark.parametrize("guard", [basic, digest])
def test_a_password_opens_the_site(serve, crawl, guard):
    paths = [*ARTICLES, "/salt%26pepper?to=a%2Fb"]
    site = serve({"/": guard(links(*paths))}, fallback=guard(page()))
    assert "401" in crawl(site.url, auth="kim:wrong").status().stopped_because
    assert crawl(site.url, auth="kim:pä:ss").status().pages == len(paths) + 1
    schemes = {seen.headers["authorization"].split()[0] for seen in site.seen if "authorization" in seen.headers}
    assert schemes == {guard.__name__.title()}


def test_a_site_that_asks_for_the_password_only_on_its_login_page(serve, cli):
    def members_only(seen):
        return links("/plan") if "member=yes" in seen.headers.get("cookie", "") else error(403)

    site = serve({"/login": basic(redirect("/", headers={"Set-Cookie": "member=yes"}))}, fallback=members_only)
    assert "start the crawl there" in cli("crawl", site.url, "-o", "out", "--auth", "kim:pä:ss", code=1).stderr
    assert "Saved 2 pages" in cli("crawl", site.url + "login", "-o", "out", "--auth", "kim:pä:ss").stderr


def test_a_new_identity_asks_again_for_what_was_refused(serve, crawl):
    def picky(seen):
        return page() if "authorization" in seen.headers else error(403)

    site = serve({"/": links("/locked", "/picky", "/missing"), "/locked": basic(page()), "/picky": picky})
    crawl(site.url, concurrency=1)
    assert crawl(mode=Mode.RESUME).status().pages == 1
    assert site.counts["/locked"] == 1
    assert crawl(mode=Mode.RESUME, auth="kim:pä:ss").status().pages == 3
    assert site.counts["/missing"] == 1


# Form logins


def test_a_form_login_carries_hidden_fields_and_cookies(serve, crawl):
    status = crawl(Club(serve).site.url, login=LOGIN).status()
    assert (status.state, status.pages) == ("complete", 13)


@pytest.mark.parametrize(
    "interlude",
    [page('<meta http-equiv=refresh content="2; url=/enter?token=a1b2c3d4e5">'), page(headers={"Refresh": "0;/enter"})],
)
def test_a_form_login_goes_on_by_a_refresh(serve, crawl, interlude):
    def home(seen):
        return links("/minutes") if "member=yes" in seen.headers.get("cookie", "") else page()

    routes = {"/": home, "/minutes": page(), "/door": page(FORM, headers={"Set-Cookie": "visit=1"})}
    site = serve(routes | {"/session": interlude}, fallback=redirect("/", headers={"Set-Cookie": "member=yes"}))
    assert crawl(site.url, login=LOGIN).status().pages == 2
    assert [seen.method for seen in site.seen if seen.path.startswith("/enter")] == ["GET"]


def test_a_form_login_does_not_follow_a_refresh_that_logs_out(serve, crawl):
    landing = page('<meta http-equiv=refresh content="9; url=/logout">', headers={"Set-Cookie": "member=yes"})
    site = serve({"/": page(), "/door": page(FORM), "/session": landing})
    crawl(site.url, login=LOGIN)
    assert "/logout" not in site.paths


def test_a_form_login_leaves_an_empty_choice_empty(serve, crawl):
    form = """<form method=post action=/session><input name=user><input type=password name=word>
        <select name=realm><option value="">Choose one</option></select><select name=lang><option>en</select></form>"""
    site = serve({"/": page(), "/door": page(form), "/session": page(headers={"Set-Cookie": "member=yes"})})
    crawl(site.url, login=LOGIN)
    assert next(seen.body for seen in site.seen if seen.body).endswith(b"&realm=&lang=en")


def test_cookies_that_are_cleared_for_a_new_run_do_not_come_back(serve, crawl):
    class Visitor(Spider):
        def parse(self, response):
            pass

    site = serve({"/": in_turn(page(headers={"Set-Cookie": "old=1"}), error(500), page())})
    crawl(site.url, spider=Visitor, retries=0)
    crawl(site.url, spider=Visitor)
    crawl(spider=Visitor, mode=Mode.RESUME)
    assert [seen.headers.get("cookie") for seen in site.seen if seen.path == "/"] == [None] * 3


def test_a_failed_login_exits_1(serve, cli, tmp_path):
    club = Club(serve)
    (tmp_path / "c.toml").write_text('[login]\nurl = "/door"\nfields = { user = "kim", word = "hush" }\n')
    said = cli("crawl", club.site.url, "-o", "out", "-c", "c.toml", code=1).stderr
    assert "login" in said and "failed" in said and "hush" not in said
    assert club.site.paths == ["/door", "/session"]


@pytest.mark.parametrize("by_redirect", [False, True])
def test_the_password_is_not_posted_to_another_site(serve, crawl, by_redirect):
    other = serve({})
    form = FORM if by_redirect else FORM.replace("/session", other.url)
    site = serve({"/door": page(form), "/session": redirect(other.url, 307)})
    with pytest.raises(LoginError, match="password"):
        crawl(site.url, login=LOGIN)
    assert not other.seen


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/Account/LogOff">x</a>',
        '<a href="/users/sign_out">x</a>',
        '<a href="/wp-login.php?action=logout&_wpnonce=1">x</a>',
        '<a href="/index.php?title=Special:UserLogout">x</a>',
        '<a href="/logout/5f2a9c">x</a>',
        '<a href="/bye"><i></i> Sign out (kim)</a>',
        '<a href="/bye" title="Log out"><svg></svg></a>',
        '<a href="/abmelden">Abmelden</a>',
        '<img src="/logout.php">',
    ],
)
def test_logout_links_are_left_alone(serve, crawl, jar, link):
    site = serve({"/": page(link + '<a href="/help/logout-problems">Why was I logged out?</a>')}, fallback=page())
    folder = crawl(site.url, cookies=jar())
    assert site.paths == ["/", "/help/logout-problems"]
    assert folder.status().reasons[State.SKIPPED] == {Reason.ACTION: 1}


WALLS = {
    "redirect": None,
    "form in place": lambda seen: page("Please sign in" + FORM),
    "form under the title": lambda seen: page(f"<title>{seen.path[::-1]}</title>Please sign in" + FORM),
    "401": lambda seen: error(401),
    "403": lambda seen: error(403),
}


def assert_that_a_new_login_finishes(club, crawl, **identity):
    club.lasts = club._left = 1000
    folder = crawl(mode=Mode.RESUME, **identity)
    assert (folder.status().state, folder.status().pages) == ("complete", len(club.pages))
    assert login_pages_kept(folder) == []


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.parametrize("means", ["login", "cookies"])
def test_a_lapsed_login_stops_the_crawl_and_a_new_one_finishes_it(serve, crawl, jar, means, wall):
    club = Club(serve, WALLS[wall], lasts=6)
    identity = {"login": LOGIN} if means == "login" else {"cookies": jar()}
    folder = crawl(club.site.url, **identity)
    assert "login" in folder.status().stopped_because
    assert login_pages_kept(folder) == []
    assert_that_a_new_login_finishes(club, crawl, **identity)


def test_redirects_that_were_still_in_doubt_at_a_lapse_are_asked_for_again(serve, crawl, jar):
    """As when the last page overtakes the three before it, and is the last that the session covers."""
    club = Club(serve, lasts=10)
    club.site.routes |= dict.fromkeys(ARTICLES[8:11], club.wall)
    assert crawl(club.site.url, cookies=jar(), concurrency=1).stop.cause is Cause.LOGIN_LAPSED
    for path in ARTICLES[8:11]:
        del club.site.routes[path]
    assert_that_a_new_login_finishes(club, crawl, cookies=jar())


def test_a_lapse_far_from_the_end_of_the_queue_is_not_taken_for_an_outage(serve, crawl, jar):
    club = Club(serve, lasts=20, articles=[f"/article/{n}" for n in range(100)])
    assert crawl(club.site.url, cookies=jar()).stop.cause is Cause.LOGIN_LAPSED
    assert_that_a_new_login_finishes(club, crawl, cookies=jar())


@pytest.mark.parametrize("wall", ["form in place", "form under the title"])
@pytest.mark.parametrize("lasts", [11, 12])
def test_a_lapse_on_the_last_pages_is_noticed(serve, crawl, jar, wall, lasts):
    club = Club(serve, WALLS[wall], lasts=lasts)
    folder = crawl(club.site.url, cookies=jar(), concurrency=1)
    assert folder.stop.cause is Cause.LOGIN_LAPSED
    assert login_pages_kept(folder) == []
    assert_that_a_new_login_finishes(club, crawl, cookies=jar())


def test_a_members_own_page_with_a_password_form_is_no_lapse(serve, crawl, jar):
    club = Club(serve)
    club.pages[ARTICLES[-1]] = page("Confirm that it is you" + FORM)
    status = crawl(club.site.url, cookies=jar(), concurrency=1).status()
    assert (status.state, status.pages) == ("complete", 13)


@pytest.mark.simulated
@pytest.mark.parametrize(("wall", "lasts"), [("redirect", 12), ("form in place", 11)])
@pytest.mark.parametrize("step", range(30, 60, 3))
def test_a_run_that_is_killed_as_its_login_lapses_keeps_no_login_page(serve, crawl, jar, wall, lasts, step):
    club = Club(serve, WALLS[wall], lasts=lasts)
    with contextlib.suppress(Died):
        crawl(club.site.url, cookies=jar(), concurrency=1, mishap=KILL, at=step)
    assert_that_a_new_login_finishes(club, crawl, cookies=jar())


def test_a_resume_does_not_post_again_for_an_answer_that_had_a_password_form(serve, crawl, jar):
    class Buyer(Spider):
        def parse(self, response):
            yield Request(response.urljoin("/buy"), method="POST", callback=self.bought)

        def bought(self, response):
            yield response.follow("/receipt", callback=self.done)

        def done(self, response):
            pass

    site = serve({"/": page(), "/buy": page("Thank you" + FORM)})
    site.routes["/receipt"] = error(429, headers={"Retry-After": "86400"})
    assert crawl(site.url, spider=Buyer, cookies=jar()).status().state == "stopped"
    site.routes["/receipt"] = page()
    assert crawl(mode=Mode.RESUME, spider=Buyer, cookies=jar()).status().state == "complete"
    assert site.counts["/buy"] == 1


@pytest.mark.parametrize("identity", [{"login": LOGIN}, {"headers": {"Cookie": "member=yes"}}], ids=["form", "header"])
def test_pages_closed_to_this_member_are_no_lapse(serve, crawl, identity):
    club = Club(serve)
    club.pages |= {path: redirect("/admin/login") for path in ARTICLES[2:7]}
    status = crawl(club.site.url, concurrency=1, **identity).status()
    assert status.stopped_because == ""
    assert set(ARTICLES) <= set(club.site.paths)


def test_an_entry_that_lands_on_another_hosts_login_page_stops(serve, crawl):
    provider = serve({"/u/start?app=7": page(FORM + '<a href="/u/terms">Terms</a>')})
    folder = crawl(serve({"/": redirect(provider.url + "u/start?app=7")}).url)
    assert Reason.LOGIN_REQUIRED in folder.status().stopped_because
    assert folder.status().pages == 0
    assert provider.paths == ["/u/start?app=7"]


def test_a_login_box_on_every_page_is_no_wall(serve, crawl):
    """Even on a site that has moved to another host."""
    topics = {f"/forum/{letter}": page(f"{FORM}All about {letter * 3}") for letter in "abcdefghijklmnopqrstuvwxyz"}
    home = page(FORM + "".join(f'<a href="{path}">Topic {path}</a>' for path in topics))
    moved = serve({"/forum/": home} | topics)
    status = crawl(serve({"/": redirect(moved.url + "forum/", 301)}).url).status()
    assert (status.state, status.pages) == ("complete", 27)


def test_links_that_are_closed_to_this_user_are_no_lapsed_login(serve, crawl):
    articles = {f"/a/{n}": links(f"/staff/{n}") for n in range(30)}
    site = serve({"/": links(*articles)} | articles, fallback=redirect("/login"))
    status = crawl(site.url, headers={"X-Token": "t"}).status()
    assert (status.state, status.pages, status.counts[State.FAILED]) == ("incomplete", 31, 30)


def test_an_entry_that_leads_only_to_a_login_form_is_not_a_complete_crawl(serve, crawl):
    site = serve({"/": redirect("/login"), "/login": page('<form><input type="password" name="p"></form>')})
    status = crawl(site.url).status()
    assert (status.state, status.pages) == ("stopped", 0)
    assert "login required" in status.stopped_because
