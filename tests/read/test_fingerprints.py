"""Which answers count as saying the same."""

import pytest
from sites import story

from crawler.fetch.body import body_of
from crawler.model import Response
from crawler.read import fingerprints

MENU = "".join(f'<a href="/{word}">{word}</a> ' for word in ("about", "news", "shop", "help", "jobs"))
PATHS = ["/about", "/news/how-to-bake?page=2", "/shop/caf%C3%A9-au-lait"]


def of_page(path, markup, title="", **options):
    body = f"<title>{title}</title>{markup}".encode()
    response = Response(200, content_type="text/html", body=body_of(body))
    return fingerprints.of_body(f"http://site.test{path}", response, body, title, **options)


@pytest.mark.parametrize("frame", ["", MENU, MENU + story(1) * 100], ids=["bare", "framed", "long"])
@pytest.mark.parametrize(
    "notice",
    [
        "We are back soon. Request {id}",
        "We are back soon. It is 09:{number}:07 now",
        "Sorry, but {path} is not available",
        "<script>solve('{id}')</script><!-- {id} -->Checking your browser now",
    ],
)
def test_a_notice_has_one_fingerprint_at_every_url(frame, notice):
    filled = {
        path: notice.format(path=path, id=f"{number}f0c{'ab7' * number}", number=10 + number)
        for number, path in enumerate(PATHS, 1)
    }
    assert len({of_page(path, frame + text, f"{path} is closed") for path, text in filled.items()}) == 1


@pytest.mark.parametrize("frame", ["", MENU])
def test_pages_with_words_of_their_own_differ(frame):
    assert len({of_page("/a", frame + story(n), story(-n)[:6]) for n in range(200)}) == 200


def test_a_spiders_records_may_differ_in_their_figures_alone():
    prices = [f"This teapot costs {price} today" for price in (12, 13)]
    assert len({of_page("/p", text) for text in prices}) == 1
    assert len({of_page("/p", text, figures_count=True) for text in prices}) == 2


@pytest.mark.parametrize(
    ("location", "count"),
    [("/closed?from={path}", 1), ("/wait/{id}", 1), ("/closed{path}", 1), ("/moved/{number}", 2)],
)
def test_redirects_differ_by_where_they_lead(location, count):
    found = set()
    for number, path in enumerate(["/one", "/two"]):
        to = "http://site.test" + location.format(path=path, id=f"7f3a9c0{number}e2", number=number)
        found.add(fingerprints.of_answer(f"http://site.test{path}", Response(302, location=to)))
    assert len(found) == count


def test_two_sites_share_no_fingerprint():
    assert len({fingerprints.of_answer(f"http://{host}/", Response(404)) for host in ("one.test", "two.test")}) == 2
