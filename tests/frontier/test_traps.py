"""Endless URL spaces end by themselves, and long real ones are crawled whole."""

import hashlib
import itertools
import random
import shlex
from datetime import date, timedelta
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from sites import error, file, links, page, story

from crawler.model import State
from crawler.runs.build import Mode
from crawler.runs.saved_text import read_shown

FIRST_DAY = date(2011, 3, 1)
FACETS = {
    "colour": ["Red", "Green", "Blue", "Black"],
    "size": ["Small", "Medium", "Large", "Huge"],
    "cloth": ["Wool", "Linen", "Silk", "Denim"],
    "fit": ["Slim", "Loose", "Tall", "Short"],
    "season": ["Spring", "Summer", "Autumn", "Winter"],
    "maker": ["North", "South", "East", "West"],
}
PRODUCTS = 24

pytestmark = pytest.mark.simulated


def token(seed):
    return hashlib.md5(str(seed).encode()).hexdigest()


def anchors(*targets):
    return "".join(f'<a href="{target}">more</a>' for target in targets)


def query_of(seen):
    return dict(parse_qsl(urlsplit(seen.path).query))


@pytest.fixture
def crawl_trap(serve, crawl):
    """Crawl an endless site, which must take fewer than `budget` requests. Past that it closes, so the test ends."""

    def run(start, answer, budget, routes=None):
        site = serve(
            {"/": links(start)} | (routes or {}),
            fallback=lambda seen: answer(seen) if len(site.seen) < budget else error(404),
        )
        folder = crawl(site.url)
        assert len(site.seen) < budget
        return site, folder

    return run


# Calendars


def month_grid(seen):
    year, month = map(int, seen.path.split("/")[2:4])
    earlier, later = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
    days = "".join(f"<td>{day}" for day in range(1, 29 + month % 4))
    turns = anchors(*(f"/whats-on/{y}/{m + 1:02}/" for y, m in (earlier, later)))
    return page(f"<h1>{date(2000, month, 1):%B} {year}</h1><table>{days}</table>{turns}")


def french_day(seen):
    day = date.fromisoformat(query_of(seen)["jour"])
    name = ["lundi", "mardi", "mercredi", "jeudi", "vendredi", "samedi", "dimanche"][day.weekday()]
    return page(f"<h1>{name} {day:%d/%m/%Y}</h1>Rien de prévu" + anchors(f"?jour={day + timedelta(1)}"))


def timed_week(seen):
    week = int(query_of(seen)["week"])
    footer = f"Page generated in {random.Random(week).random():.5f} seconds"
    return page(f"<p>No bookings</p><footer>{footer}</footer>" + anchors(f"?week={week + 1}"))


def unix_time(seen):
    moment = int(query_of(seen)["from"])
    day = date(1970, 1, 1) + timedelta(seconds=moment)
    return page(f"<h1>{day:%A %d %B %Y}</h1>Free all day" + anchors(f"?from={moment + 86400}"))


def compact_date(seen):
    day = date.fromisoformat(seen.path[-8:])
    return page(f"<h1>{day:%d %b %Y}</h1>Closed" + anchors(f"{day + timedelta(1):%Y%m%d}"))


@pytest.mark.parametrize(
    ("start", "answer"),
    [
        ("/whats-on/2024/05/", month_grid),
        ("/salle?jour=2024-05-01", french_day),
        ("/rooms?week=1", timed_week),
        ("/courts?from=1714521600", unix_time),
        ("/diary/20240501", compact_date),
    ],
)
def test_an_empty_calendar_ends(crawl_trap, start, answer):
    _, folder = crawl_trap(start, answer, 500)
    assert len(folder.trap_patterns()) == 1
    assert folder.status().state == "incomplete"


def test_a_calendar_is_followed_for_as_long_as_it_has_events(crawl_trap):
    events = {week: f"/talks/{story(week)[:6]}" for week in (3, 120, 240)}

    def answer(seen):
        week = int(query_of(seen)["week"])
        return links(f"?week={week + 1}", events.get(week, "/"))

    site, _ = crawl_trap("/rooms?week=1", answer, 600, {path: page(story(path)) for path in events.values()})
    assert set(events.values()) <= set(site.paths)


def test_what_was_set_aside_is_shown_and_can_be_released(serve, cli, crawl, out):
    weeks = {f"/rooms?week={n}": links(f"?week={min(n + 1, 180)}") for n in range(181)}
    site = serve({"/": links("/rooms?week=0")} | weeks)
    pattern = f"{site.origin}/rooms?week=*"
    said = cli("crawl", site.url, "-o", out, code=3).stderr
    assert pattern in said and "--release" in said

    assert crawl(mode=Mode.RESUME, release=[pattern]).status().state == "complete"
    assert sorted(site.paths) == sorted(["/", *weeks])


def test_the_advice_to_do_without_what_was_set_aside_completes_the_crawl(serve, cli, out):
    weeks = {f"/rooms?week=2024-1-{n}": links(f"?week=2024-1-{n + 1}") for n in range(200)}
    site = serve({"/": links("/rooms?week=2024-1-0", "/private")} | weeks)
    said = cli("crawl", site.url, "-o", out, "--exclude", "/private", code=3).stderr
    before = len(site.paths)
    advice = shlex.split(said.splitlines()[-1].partition(": crawler ")[2])
    assert cli(*advice).stderr.endswith("Complete.\n") and len(site.paths) == before


def test_no_advice_excludes_the_entry_url(serve, cli, out):
    site = serve({}, fallback=lambda seen: links(f"?week={int(query_of(seen).get('week', 0)) + 1}"))
    said = cli("crawl", site.url + "rooms?week=1", "-o", out, code=3).stderr
    assert "--release" in said and "--exclude" not in said


def test_a_failed_url_that_is_then_excluded_is_not_missing(serve, crawl):
    site = serve({"/": links("/report.sql", "/report.csv")}, fallback=error(500))
    assert crawl(site.url, retries=0).status().counts[State.FAILED] == 2
    assert crawl(mode=Mode.RESUME, exclude=[".sql"], max_pages=1).status().counts[State.FAILED] == 1
    assert crawl(mode=Mode.RESUME, exclude=[".sql", ".csv"]).status().state == "complete"


# Shops


def shelf(seed):
    """Some of the products, as any choice of filters shows."""
    chosen = random.Random(str(seed)).sample(range(PRODUCTS), 5)
    return "".join(f'<a href="/item/{n}">{story(n)[:13]}</a><b>{n + 10}.99</b>' for n in chosen)


def filters_by_name(seen):
    chosen = query_of(seen)
    views = (urlencode(chosen | {facet: value}) for facet in FACETS.keys() - chosen for value in FACETS[facet])
    count = f"<p>{len(seen.path)} results for {', '.join(chosen.values())}</p>"
    return page(count + shelf(seen.path) + anchors(*sorted(f"/shop?{view}" for view in views)))


def filters_by_number(seen):
    chosen = query_of(seen)
    views = (urlencode(sorted((chosen | {facet: n}).items())) for facet in FACETS for n in range(4))
    heading = " ".join(FACETS[facet][int(n)] for facet, n in chosen.items())
    return page(f"<h1>{heading} coats</h1>" + shelf(seen.path) + anchors(*(f"/shop?{view}" for view in views)))


def filters_in_the_path(seen):
    chosen = dict(part.split("-") for part in seen.path.split("/")[2:])
    views = (sorted((chosen | {facet: value}).items()) for facet in FACETS for value in FACETS[facet])
    return page(shelf(seen.path) + anchors(*("/shop/" + "/".join(map("-".join, view)) for view in views)))


@pytest.mark.parametrize("answer", [filters_by_name, filters_by_number, filters_in_the_path])
def test_combinations_of_filters_end_and_every_product_is_kept(crawl_trap, answer):
    products = {f"/item/{n}": page(story(n)) for n in range(PRODUCTS)}
    site, _ = crawl_trap("/shop", answer, 700, products)
    assert products.keys() <= set(site.paths)


# Session ids


@pytest.mark.parametrize(
    ("spelling", "budget"),
    [
        ("{path};JSESSIONID={id}", 12),
        ("{path}?lang=en&osCsid={id}", 12),
        ("/(S({id})){path}", 12),
        ("{path}?sid={id}", 120),
        ("{path}?visit={id}&lang=en", 120),
        ("/{id}{path}", 120),
    ],
)
def test_a_new_session_id_on_every_page_ends(crawl_trap, spelling, budget):
    names = ["/north", "/south", "/east", "/west"]
    serial = itertools.count()

    def answer(seen):
        here = next(index for index, name in enumerate(names) if name in seen.path)
        id = token(next(serial))
        return page(story(here) + anchors(*(spelling.format(path=name, id=id) for name in names[: here + 2])))

    site, _ = crawl_trap(spelling.format(path="/north", id=token("first")), answer, budget)
    assert all(any(name in path for path in site.paths) for name in names)


# Growing URLs


@pytest.mark.parametrize(
    "hrefs",
    [
        pytest.param(lambda path: ["docs/guide/"], id="two folders"),
        pytest.param(lambda path: ["x/"], id="one letter"),
        pytest.param(lambda path: [path + "/"], id="slashes"),
        pytest.param(lambda path: [f"/start/?back={quote(path, safe='')}"], id="itself in its query"),
        pytest.param(lambda path: [f"{path}{'&' if '?' in path else '?'}print=1"], id="one more parameter"),
        pytest.param(lambda path: [f"{path}{'%2B' if '?' in path else '?q='}red"], id="a longer value"),
        pytest.param(lambda path: ["about/", "news/", "help/", "jobs/", "press/"], id="a relative menu"),
    ],
)
def test_a_growing_url_ends(crawl_trap, hrefs):
    _, folder = crawl_trap("/start/", lambda seen: page("Welcome" + anchors(*hrefs(seen.path))), 700)
    assert folder.status().counts[State.SKIPPED] + folder.status().counts[State.SET_ASIDE]


# Real sites


def day(n):
    return FIRST_DAY + timedelta(n)


def readings(n):
    return "<table>" + "".join(f"<td>{value}" for value in random.Random(n).sample(range(900), 6)) + "</table>"


REAL = {
    "daily posts": (lambda n: f"/blog/{day(n):%Y/%m/%d}/", story),
    "daily pictures": (lambda n: f"/strip/{day(n)}", lambda n: f'<h1>{day(n)}</h1><img src="/art/{n}.png">'),
    "pictures by query": (lambda n: f"/strip/{day(n)}", lambda n: f'<img src="/image.php?id={n}">'),
    "pictures by hash": (lambda n: f"/strip/{day(n)}", lambda n: f'<img src="/media/{token(n)}/full.png">'),
    "daily figures": (lambda n: f"/rain?date={day(n)}", readings),
    "daily downloads": (lambda n: f"/gazette?date={day(n)}", lambda n: f'<a href="/pdf/{day(n)}.pdf">PDF</a>'),
    "numbered minutes": (lambda n: f"/events/{n}", lambda n: f"Minutes of meeting {n}: {story(n)}"),
    "photos by hash": (lambda n: f"/view?photo={token(n)}", lambda n: f'<img src="/full/{token(n)}.jpg">'),
    "forum": (lambda n: f"/board.php?f=2&t={n // 10}&start={n % 10 * 20}&sid={token('one')}", story),
    "sorted list": (lambda n: f"/list?kind=all&sort=name&dir=up&page={n}", lambda n: f"Part {7000 + n} costs {n * 7}"),
    "short folders": (lambda n: "/tree/" + "/".join(f"{n:08b}"), lambda n: ""),
}


@pytest.mark.parametrize("kind", REAL)
def test_a_long_real_chain_is_crawled_whole(serve, crawl, kind):
    path, content = REAL[kind]
    length = 230 if kind in ("forum", "sorted list") else 170  # past the patience for its looks
    pages = {path(n): page(content(n) + anchors(path(min(n + 1, length - 1)))) for n in range(length)}
    site = serve({"/": links(path(0))} | pages, fallback=lambda seen: file(seen.path, "application/octet-stream"))
    folder = crawl(site.url)
    assert folder.trap_patterns() == []
    assert folder.status().pages == length + 1


def test_pages_that_look_alike_are_kept_when_a_real_page_lists_them(serve, crawl):
    pages = {f"/record?key={token(n)}": page("Withheld") for n in range(40)}
    site = serve({"/": links(*pages)} | pages)
    assert crawl(site.url).status().pages == 41


def test_a_long_static_chain_is_read_only_now_and_then(serve, crawl, monkeypatch):
    read = []
    monkeypatch.setattr("crawler.runs.build.read_shown", lambda folder, id: read.append(id) or read_shown(folder, id))
    paths = [f"/manual/{story(n)[:12].replace(' ', '-')}.html" for n in range(220)]
    pages = {path: page(story(path) + anchors(*paths[n + 1 : n + 2])) for n, path in enumerate(paths)}
    assert crawl(serve({"/": links(paths[0])} | pages).url).status().pages == 221
    assert len(read) == 4


def test_a_static_chain_ends_once_it_has_nothing_more_to_show(crawl_trap):
    def answer(seen):
        number = len(seen.path)
        return page(story(min(number, 130)) + anchors(f"/{'x' * (number - 5)}.html"))

    site, folder = crawl_trap("/x.html", answer, 250)
    assert f"/{'x' * 124}.html" in site.paths and folder.status().counts[State.SKIPPED] == 1
