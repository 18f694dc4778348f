"""What was saved with a login is for its owner alone."""

import os

import pytest
from sites import page

from crawler import Request, Spider

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def is_private(path):
    return not path.stat().st_mode & 0o077


@pytest.mark.parametrize(
    ("settings", "private"),
    [
        ({}, False),
        ({"headers": {"Accept-Language": "nl"}}, False),
        ({"headers": {"X-Key": "k"}}, True),
        ({"auth": "a:b"}, True),
    ],
)
def test_a_login_closes_the_folder(serve, crawl, out, settings, private):
    site = serve({"/": page()})
    crawl(site.url)
    crawl(site.url, **settings)
    assert is_private(out) == private


@pytest.mark.parametrize(("form", "private"), [(b"user=kim&password=made-up", True), (b"passengers=2", False)])
def test_so_does_a_spider_that_logs_in_by_itself(serve, crawl, out, form, private):
    during = []

    class Member(Spider):
        def parse(self, response):
            during.append(is_private(out))
            if len(during) == 1:
                yield Request(f"{site.url}form", method="POST", body=form)

    site = serve({"/": page(), "/form": page()})
    crawl(site.url, spider=Member)
    assert (during, is_private(out)) == ([True, True], private)
