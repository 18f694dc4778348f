"""Finding and reading sitemaps."""

import gzip

import pytest
from sites import error, file, links, page, redirect

from crawler.model import State
from crawler.read import sitemap

URLS = ["http://site.test/a?x=1&y=2", "http://site.test/b"]


def urlset(*urls):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"


def index(*urls):
    return "<sitemapindex>" + "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls) + "</sitemapindex>"


@pytest.mark.parametrize(
    "body",
    [
        urlset(*URLS).encode("utf-16"),
        urlset(*URLS).replace("&", "&#38;").encode("utf-8-sig"),
        urlset(*URLS).replace("<", "<s:").replace("<s:/", "</s:").encode(),
        urlset(*URLS).replace("</url>", "<image:loc>/i</image:loc></url><!-- <loc>/no</loc> -->").encode(),
        b"<!-- not a <sitemapindex > -->" + urlset(*URLS).encode(),
        "\r\n\r\n".join(URLS).encode("utf-8-sig"),
        b"".join(gzip.compress(f"{url}\n".encode()) for url in URLS),
    ],
    ids=["utf-16", "references", "prefix", "images", "comment", "text", "two gzip members"],
)
def test_forms(body):
    assert sitemap.parse(body) == sitemap.Sitemap(pages=URLS)


def test_nested_indexes_are_read_once_and_stay_on_the_site(serve, crawl):
    other, site = serve({}), serve({"/": page()}, fallback=lambda seen: page())
    here = site.url
    site.routes |= {
        "/robots.txt": file("sitemap: /maps/top\nUser-agent: *\nDisallow: /vault"),
        "/maps/top": file(index(here + "maps/inner", other.url + "map"), "application/octet-stream"),
        "/maps/inner": file(index(here + "maps/top", here + "maps/packed", here + "maps/plain"), "text/html"),
        "/maps/packed": file(
            gzip.compress(urlset(here + "one", here + "vault", other.url).encode()), "application/gzip"
        ),
        "/maps/plain": file(here + "two"),
    }
    crawl(site.url)
    assert sorted(site.paths) == ["/", "/maps/inner", "/maps/packed", "/maps/plain", "/maps/top", "/one", "/two"]
    assert not other.seen


def test_the_usual_address_may_redirect(serve, crawl):
    site = serve({"/": page(), "/sitemap.xml": redirect("/all.xml"), "/all.xml": file(urlset("/orphan"), "text/xml")})
    crawl(site.url)
    assert "/orphan" in site.paths


@pytest.mark.parametrize("answer", [error(404), error(403), links("/bait"), redirect("/")])
def test_a_site_without_one_is_not_at_fault(serve, crawl, answer):
    status = crawl(serve({"/": page(), "/sitemap.xml": answer}).url).status()
    assert (status.state, status.files, status.reasons) == ("complete", 1, {})


def test_a_sitemap_that_fails_may_have_listed_pages_so_the_crawl_is_not_complete(serve, crawl):
    site = serve({"/": page(), "/sitemap.xml": error(500)})
    assert [record.url for record in crawl(site.url).in_state(State.FAILED)] == [site.url + "sitemap.xml"]


def test_a_sitemap_can_be_the_entry(serve, crawl):
    site = serve({"/map.gz": file(gzip.compress(urlset("/a").encode())), "/a": links("/b"), "/b": page()})
    assert crawl(site.url + "map.gz").status().pages == 2


@pytest.mark.parametrize(("max_depth", "expected"), [(None, ["/", "/a", "/b", "/orphan"]), (5, ["/", "/a", "/b"])])
def test_listed_pages_come_after_linked_ones_and_not_under_max_depth(serve, crawl, max_depth, expected):
    routes = {"/": links("/a"), "/a": links("/b", delay=0.1), "/sitemap.xml": file(urlset("/orphan", "/b"))}
    site = serve(routes | {"/b": page(), "/orphan": page()})
    crawl(site.url, max_depth=max_depth)
    assert site.paths == expected


def test_a_cut_off_sitemap_is_reported(serve, crawl):
    packed = gzip.compress(urlset(*(f"/{n}" for n in range(20))).encode())
    site = serve({"/": page(), "/robots.txt": file("Sitemap: /map.gz"), "/map.gz": file(packed[:-20])})
    assert [record.url for record in crawl(site.url).in_state(State.FAILED)] == [site.url + "map.gz"]


LLMS_TXT = """# Harbour

> Send [a request](/api/orders) to order.

## Docs
- [Start](/start): see also [the shop](/shop)
* **[Lists [a, b]](guide/lists_(long) "Lists")**
  1. [Tides](</tide tables>)
- [Elsewhere](mailto:harbour@example.com)

```
- [Example](/example)
```
"""


@pytest.mark.parametrize(
    ("entry", "routes"),
    [
        ("/llms.txt", {}),
        ("/", {"/": links("/llms.txt")}),
        ("/", {"/": page(headers={"Link": '</llms.txt>; rel="llms-txt"'})}),
        ("/", {"/": page(), "/robots.txt": file("Sitemap: /llms.txt")}),
    ],
    ids=["entry", "link", "header", "robots.txt"],
)
def test_llms_txt_is_read_as_a_sitemap(serve, crawl, entry, routes):
    index = file(LLMS_TXT.replace("\n", "\r\n").encode("utf-8-sig"))
    site = serve(routes | {"/llms.txt": index}, fallback=lambda seen: page())
    folder = crawl(site.origin + entry)
    assert set(site.paths) - {entry} == {"/llms.txt", "/start", "/guide/lists_(long)", "/tide%20tables"} - {entry}
    assert folder.find(site.url + "start").roles.listed


def test_llms_txt_may_list_bare_urls():
    body = f"{URLS[0]}\n- {URLS[1]} \nAsk http://site.test/c\n".encode()
    assert sitemap.parse(body, "http://site.test/llms.txt").pages == URLS


def test_check_names_llms_txt_as_the_holder_of_a_dead_link(serve, cli):
    site = serve({"/": links("/llms.txt"), "/llms.txt": file("- [Gone](/gone)")})
    assert f"{site.url}llms.txt  (sitemap)" in cli("check", site.url, code=3).stdout


def test_llms_txt_is_not_asked_for_unless_something_names_it(serve, crawl):
    site = serve({"/": page(), "/llms.txt": file(LLMS_TXT)})
    crawl(site.url)
    assert site.paths == ["/"]


def test_a_sitemap_in_the_entrys_folder_is_read(serve, crawl):
    site = serve({"/atlas/": page("Atlas"), "/atlas/b/": page("B")})
    site.routes["/atlas/sitemap.xml"] = file(urlset(site.url + "atlas/b/"), "application/xml")
    assert crawl(site.url + "atlas/", scope="prefix").status().pages == 2


@pytest.mark.parametrize(("target", "asked"), [("/home", 0), ("/maps/sitemap-1.xml", 1)])
def test_a_guessed_sitemap_is_followed_only_to_what_could_be_one(serve, crawl, target, asked):
    site = serve({"/": page(), "/sitemap.xml": redirect(target)})
    crawl(site.url)
    assert site.counts[target] == asked
