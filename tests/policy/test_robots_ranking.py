"""The rule that is longest as written decides (RFC 9309, section 2.2.2)."""

import pytest
from protego import Protego

from crawler.policy.robots import Robots

PAGED = "User-agent: *\nAllow: /*?page=\nDisallow: /private/\n"


@pytest.mark.parametrize(
    ("text", "path", "line"),
    [
        (PAGED, "/private/?page=2", 3),
        (PAGED, "/news?page=2", None),
        ("User-agent: *\nDisallow: /*?a&b\nAllow: /public/\n", "/public/?a&b", None),
        ("User-agent: *\nDisallow: /a\nAllow: /a\n", "/a", None),
        ("User-agent: *\nDisallow: /\nAllow: /a\nDisallow: /x/b\nDisallow: /a/b\n", "/a/b", 5),
        ("User-agent: *\nSitemap: /s\nUser-agent: other\nDisallow: /\n", "/a", 4),
        ("User-agent: *\nDisallow:\n", "/:", None),
    ],
)
def test_the_deciding_rule(text, path, line):
    robots, url = Robots(text, "SiteCrawler"), f"http://a.test{path}"
    assert robots.allows(url) == (line is None)
    assert (robots.deciding_line(url) or [None])[0] == line


def test_protego_measures_a_rule_after_escaping_it():
    assert Protego.parse(PAGED).can_fetch("http://a.test/private/?page=2", "SiteCrawler")
