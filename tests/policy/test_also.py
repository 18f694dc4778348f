"""The `also` setting saves files. It never requests an action."""

import contextlib
import sqlite3

import pytest
from sites import file, page, redirect

from crawler.model import ASSET, Reason
from crawler.runs.build import Mode
from crawler.store import migrations
from crawler.store.bits import to_bits


@pytest.mark.parametrize("action", ["/posts/7/delete", "/x.php?n=7", "/go?csrf_token=8c1f04be7a", "/short"])
def test_an_action_is_not_requested_then_or_later(serve, crawl, action):
    routes = {"/": page('<a href="/x.php?n=7">Delete</a>'), "/short": redirect("/posts/8/delete")}
    site = serve(routes | {"/icons/delete.png": file("icon", "image/png")})
    crawl(site.url)
    crawl(mode=Mode.RESUME, also=[action, "/icons/delete.png"])
    folder = crawl(mode=Mode.REFRESH)
    assert set(site.paths) - {"/short"} == {"/", "/icons/delete.png"}
    assert folder.end_of(folder.find(site.origin + action)).rule == Reason.ACTION


def test_an_action_that_an_older_release_saved_is_not_refreshed(serve, crawl, out):
    site = serve({"/": page('<img src="/icons/7/delete">'), "/icons/7/delete": file("icon"), "/7.json": file("7")})
    site.routes |= {"/short": redirect("/posts/8/delete"), "/posts/8/delete": file("done")}
    crawl(site.url, also=["/7.json", "/short", "/posts/7/delete"], release=["/posts/"])
    with contextlib.closing(sqlite3.connect(out / "crawl.db")) as database, database:
        database.execute("UPDATE urls SET roles = ?1 WHERE roles & ?1", (to_bits(ASSET),))
        migrations._mark_also(database)
    site.seen.clear()
    crawl(mode=Mode.REFRESH, release=["/nothing"])
    assert set(site.paths) == {"/", "/icons/7/delete", "/7.json", "/short"}
