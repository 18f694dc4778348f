"""HTML that came as an asset is a page once a link leads to it, as far as the limits on pages have room."""

import itertools

import pytest
from sites import links, page, story

from crawler.runs.build import Mode

pytestmark = pytest.mark.simulated

PAGES = 5


def site_with_link_on(serve, linking, link_takes):
    """A chain of four pages. The first shows /both as a picture, and one of them links to it."""
    leads = {"/a": ["/b"], "/b": ["/c"], "/c": []}
    leads[linking].append("/both")
    routes = {path: links(*targets) for path, targets in leads.items()}
    routes[linking].delay = link_takes
    return serve(routes | {"/": page('<img src="/both"><a href="/a">a</a>'), "/both": page(story(1))})


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_site"])
@pytest.mark.parametrize("linking", ["/a", "/b", "/c"])
def test_the_limit_is_exact_whenever_the_link_turns_up(serve, crawl, out, limit, linking):
    for link_takes, most, concurrency in itertools.product((0, 1), (3, 4, PAGES), (1, 2)):
        site, output = site_with_link_on(serve, linking, link_takes), out / f"{link_takes}-{most}-{concurrency}"
        assert crawl(site.url, output=output, concurrency=concurrency, **{limit: most}).status().pages == most


@pytest.mark.parametrize("link_takes", [0, 1])
def test_one_that_found_no_room_becomes_a_page_under_a_higher_limit(serve, crawl, link_takes):
    site = site_with_link_on(serve, "/c", link_takes)
    assert crawl(site.url, max_pages=PAGES - 1).status().pages == PAGES - 1
    assert crawl(mode=Mode.RESUME, max_pages=PAGES).status().pages == PAGES
    assert sum(seen.path == "/both" and not seen.is_check for seen in site.requests) == 1


@pytest.mark.parametrize("link_takes", [0, 1])
def test_a_refresh_keeps_to_the_limit_too(serve, crawl, link_takes):
    crawl(site_with_link_on(serve, "/c", link_takes).url, max_pages=PAGES - 1)
    assert crawl(mode=Mode.REFRESH).status().pages == PAGES - 1
