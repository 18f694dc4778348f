"""The sites that the frozen folders in format1/ and format2/ were crawled from. Their bodies must never change.

Each is http://site.test/, reached through a `sites.Site` that acts as the proxy, so no folder depends on a port.
"""

import os
from pathlib import Path

from sites import error, file, redirect

ORIGIN = "http://site.test"
FOLDERS = {number: Path(__file__).with_name(f"format{number}") for number in (1, 2)}
SPIDER = Path(__file__).with_name("released_spider.py")

# Release 1 followed these as it would any link. The first three were fetched before the kill, and the rest are queued.
ACTIONS_FETCHED = ["/posts/1/delete", "/row?id=1&_wpnonce=8c1f04be7a", "/plain/7"]
ACTIONS_QUEUED = ["/posts/2/delete", "/row?id=2&_wpnonce=5d20c7a9e1", "/plain/8"]


def html(title, markup=""):
    return file(f"<!doctype html><title>{title}</title><h1>{title}</h1>{markup}", "text/html; charset=utf-8")


def anchors(*paths):
    return "".join(f'<a href="{path.replace("&", "&amp;")}">link</a>' for path in paths)


def finished(*, refreshed=True):
    """One of each thing that a row can be. /old was there for the crawl, and not for the refresh."""
    home = (
        '<link rel="stylesheet" href="/style.css"><img src="/logo.png"><iframe src="/frame"></iframe>'
        '<a href="/logout">Log out</a>'
        + anchors("/about", "/moved", "/missing", "/old", "/nofollow", "/private", "/loop/", "http://elsewhere.test/")
    )
    listed = "".join(f"<url><loc>{ORIGIN}{path}</loc></url>" for path in ("/about", "/unlinked"))
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>'
    return {
        "/robots.txt": file("User-agent: *\nDisallow: /private\n"),
        "/sitemap.xml": file(sitemap, "application/xml"),
        "/": html("Home", home),
        "/style.css": file("body { background: url(/paper.png) }", "text/css", headers={"ETag": '"style-1"'}),
        "/logo.png": file(b"\x89PNG logo", "image/png"),
        "/paper.png": file(b"\x89PNG paper", "image/png"),
        "/frame": html("Frame"),
        "/about": html("About", anchors("/")),
        "/moved": redirect("/moved-again", 301),
        "/moved-again": redirect("/target"),
        "/target": html("Target"),
        "/old": error(404) if refreshed else html("Old"),
        "/nofollow": html("Nofollow", '<meta name="robots" content="nofollow">' + anchors("/behind-nofollow")),
        "/behind-nofollow": html("Behind nofollow"),
        "/unlinked": html("Unlinked", anchors("/behind-unlinked")),
        "/behind-unlinked": html("Behind unlinked"),
    } | {"/loop/" + "more/" * depth: html("Loop", anchors("more/")) for depth in range(20)}


def edited(*, refreshed=True):
    """The refresh found one change of each kind. Only format 2 has this folder, with its previous/."""
    before = {
        "/": html("Home", anchors("/hours", "/offer", "/staff")),
        "/hours": html("Hours", "<p>We open at nine in the morning."),
        "/offer": html("Offer", "<p>Two loaves for the price of one."),
        "/staff": html("Staff", "<p>Four bakers work here."),
    }
    after = {
        "/hours": html("Hours", "<p>We open at ten in the morning." + anchors("/holidays")),
        "/holidays": html("Holidays", "<p>We close in August."),
        "/offer": error(404),
        "/staff": redirect("/", 301),
    }
    return before | after if refreshed else before


def killed():
    """The crawl was killed while it waited for /3."""

    def actions(delete, nonce, plain):
        return anchors(delete, nonce) + f'<a href="{plain}" data-method="delete">link</a>'

    home = anchors("/1") + actions(*ACTIONS_FETCHED) + anchors("/2", "/3", "/4") + actions(*ACTIONS_QUEUED)
    routes = {"/": html("Home", home), "/4": html("Page /4", anchors("/5"))}
    return routes | {path: html(f"Page {path}") for path in ("/1", "/2", "/3", "/5", *ACTIONS_FETCHED, *ACTIONS_QUEUED)}


def spider():
    """The crawl was stopped while it waited for /b."""

    def search(seen):
        return html("Search", f"<p>{seen.method} {seen.body.decode()} {seen.headers.get('x-word')}</p>")

    products = {path: html(f"Product {path}") for path in ("/a", "/b", "/c")}
    return {"/": html("Shop", anchors(*products)), "/search": search} | products


def rendered():
    """Only a browser finds the links. The crawl was stopped while it waited for /second."""

    def shell(title, *paths):
        markup = "".join(f"<a href={path}>made by a script</a>" for path in paths).replace("<", r"\x3c")
        script = f"document.body.innerHTML = '{title} {markup}'"
        return file(f"<!doctype html><title>{title}</title><body><script>{script}</script>", "text/html")

    return {
        "/": shell("Home", "/first", "/second"),
        "/first": shell("First"),
        "/second": shell("Second", "/third"),
        "/third": shell("Third"),
    }


def proxied(routes):
    """A proxy is asked for whole URLs."""
    return {ORIGIN + path: answer for path, answer in routes.items()}


def environment(proxy):
    """A folder remembers the `proxy` setting, and not this variable."""
    others = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return others | {"http_proxy": proxy.origin, "https_proxy": proxy.origin}
