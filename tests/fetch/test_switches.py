"""A link that switches the site by a cookie does not switch the rest of the copy."""

import pytest
from sites import links, page, redirect

from crawler.runs.build import Mode


def cookie_sent_after(serve, crawl, link, cookie, location=None, entry=""):
    """By the time of a refresh, every link has been followed."""
    headers = {"Set-Cookie": f"{cookie}; Path=/"}
    answer = redirect(location, headers=headers) if location else links("/about", headers=headers)
    site = serve({"/": links("/about"), "/about": links(link), link: answer, "/shelf": page()})
    crawl(site.url + entry)
    crawl(mode=Mode.REFRESH)
    return [seen.headers.get("cookie") for seen in site.seen if seen.path == "/about"][-1]


@pytest.mark.parametrize(
    "switch",
    [
        ("/about?lang=nl", "lang=nl"),
        ("/about?l=NL", "l=nl", "/about"),
        ("/about?mobile=1", "m=1"),
        ("/money/eur", "money=EUR", "/about"),
        ("/set?view=print", "view=print", "/"),
        ("/nl/about", "pll_language=nl_NL"),
    ],
)
def test_a_switch_is_not_kept(serve, crawl, switch):
    assert cookie_sent_after(serve, crawl, *switch) is None


@pytest.mark.parametrize(
    "needed",
    [
        ("/room?floor=2", "golang_sid=k3j5"),
        ("/room?sid=k3j5h6g7f8d9s0a1", "sid=k3j5h6g7f8d9s0a1"),
        ("/about?consent=all", "consent=all", "/about"),
        ("/choose/en", "lang=en", "/shelf"),
        ("/acme/", "board=acme"),
        ("/?lang=nl", "lang=nl", None, "?lang=nl"),
    ],
)
def test_a_session_a_consent_a_door_and_the_entrys_own_choice_are_kept(serve, crawl, needed):
    assert cookie_sent_after(serve, crawl, *needed) == needed[1]
