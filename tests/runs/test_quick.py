"""A quick refresh trusts a sitemap only as far as its sample bears it out."""

import contextlib
from datetime import UTC, datetime

import pytest
from simulator.machine import KILL, Died
from sites import error, file, links, page

from crawler.api.summary import describe
from crawler.read.sitemap import dates
from crawler.runs.build import Mode

pytestmark = pytest.mark.simulated

PATHS = [f"/{one}{two}" for one in "abcdefghij" for two in "klmnopqr"]
LONG_AGO = "2020-05-01"


def article(path, words=""):
    return page(
        f'<p>All about the {path[1:]}ish tongue, and the {path[1:]}ers who speak it. {words}<img src="{path}.png">'
    )


@pytest.fixture
def site(serve, crawl, simulation):
    site = serve({"/": links(*PATHS)} | {path: article(path) for path in PATHS})
    site.routes |= {f"{path}.png": file(path, "image/png") for path in PATHS}
    site.dates = dict.fromkeys(PATHS, LONG_AGO)

    def sitemap(seen):
        entries = (
            f"<url><loc>{site.origin}{path}</loc><lastmod>{at}</lastmod></url>" for path, at in site.dates.items()
        )
        return file(f"<urlset>{''.join(entries)}</urlset>", "application/xml")

    site.routes["/sitemap.xml"] = sitemap
    crawl(site.url)
    simulation.wait(3600)
    site.now = datetime.fromtimestamp(simulation.machine.clock.date(), UTC).isoformat()
    site.requests.clear()
    return site


def changes(site, folder):
    found = {each.url.removeprefix(site.origin): each.change for each in folder.changes()}
    return {path: change for path, change in found.items() if path != "/sitemap.xml"}


def edit(site):
    site.routes |= {path: article(path, "Now revised.") for path in ("/ak", "/bk", "/new")}
    site.routes |= {"/ck": error(404), "/new.png": file("new", "image/png")}
    site.dates |= {"/ak": site.now, "/bk": "2020-06-01", "/new": site.now}  # one is dated before the crawl
    del site.dates["/ck"]
    return {"/ak": "changed", "/bk": "changed", "/ck": "gone", "/new": "new", "/new.png": "new"}


def test_it_finds_what_the_sitemap_tells_of_and_says_what_it_trusted(site, crawl):
    due = edit(site)
    folder = crawl(mode=Mode.REFRESH, quick=True)
    assert changes(site, folder) == due and len(site.requests) < 55
    said = "\n".join(describe(folder, folder.status(), "resume"))
    assert "Took the sitemap's word" in said and f"that {len(PATHS) - 25 - 3} pages" in said
    folder = crawl(mode=Mode.REFRESH)
    assert "sitemap's word" not in "\n".join(describe(folder, folder.status(), "resume"))


@pytest.mark.parametrize("step", [12, 40, 75])
def test_it_resumes(step, site, crawl, simulation, out):
    due = edit(site)
    with contextlib.suppress(Died):
        simulation.crawl(mode=Mode.REFRESH, output=out, quick=True, mishap=KILL, at=step)
    assert changes(site, crawl(mode=Mode.RESUME)) == due and len(site.requests) < 90


def test_a_sample_that_has_changed_has_everything_checked(site, crawl):
    site.routes |= {path: article(path, f"The {path[1:]}ers have moved.") for path in PATHS[::3]}
    assert changes(site, crawl(mode=Mode.REFRESH, quick=True)) == dict.fromkeys(PATHS[::3], "changed")


@pytest.mark.parametrize("answer", [error(404), error(500), file("<urlset></urlset>", "application/xml")])
def test_without_dates_it_is_a_full_refresh(answer, site, crawl):
    site.routes["/sitemap.xml"] = answer
    crawl(mode=Mode.REFRESH, quick=True)
    assert {seen.path for seen in site.requests} >= {*PATHS, *(f"{path}.png" for path in PATHS)}


@pytest.mark.parametrize(
    ("written", "latest"),
    [
        ("2026-03-01T10:00:00+02:00", "2026-03-01T08:00Z"),
        (" 2026-03-01t10:00:00.0z ", "2026-03-01T10:00Z"),
        ("2026-03-01", "2026-03-02T12:00Z"),
        ("2026-03-01T00:00:00Z", "2026-03-02T00:00Z"),
        ("yesterday", None),
    ],
)
def test_a_date_stands_for_its_latest_moment(written, latest):
    text = f"<urlset><url><loc>/a</loc></url><url><lastmod>{written}</lastmod><loc>/b</loc></url></urlset>"
    assert list(dates(text.encode())) == ([("/b", datetime.fromisoformat(latest).timestamp())] if latest else [])
