"""A page that has changed or is gone leads to its earlier versions, with their styles."""

import asyncio
from urllib.parse import urljoin

import aiohttp
import pytest
from selectolax.lexbor import LexborHTMLParser
from sites import error, file, links, page

import crawler


def edition(word):
    return {
        "/news": page(f'<link rel="stylesheet" href="/site.css"><p>The harbour office says this today: {word}'),
        "/site.css": file(f".{word}{{}}", "text/css"),
    }


@pytest.mark.simulated
@pytest.mark.parametrize("settings", [{}, {"auth": "kim:secret"}], ids=["open", "with a login"])
def test_a_reader_can_click_through_to_them(settings, serve, crawl, out):
    site = serve({"/": links("/news", "/fair"), "/fair": page("The fair is on Sunday")})
    for routes in edition("amber"), edition("birch"), {}, edition("cedar") | {"/fair": error(404)}:
        site.routes |= routes
        crawl(site.url, **settings)

    async def browse():
        browser = aiohttp.ClientSession(headers={"Accept": "text/html"}, cookie_jar=aiohttp.CookieJar(unsafe=True))

        async def get(url):
            async with browser.get(url) as response:
                text, here = await response.text(), str(response.url)
            anchors = LexborHTMLParser(text).css('a[href*="/~/versions"]')
            return text, [urljoin(here, each.attributes["href"]) for each in anchors], here

        async with browser, crawler.open_folder(out).serve() as address:
            assert (await get(address))[1] == []
            text, [to_list], _ = await get(urljoin(address, "/news"))
            assert "cedar" in text
            for word, link in zip(["birch", "amber"], (await get(to_list))[1], strict=True):
                text, _, there = await get(link)
                assert word in text and (await get(urljoin(there, "/site.css")))[0] == f".{word}{{}}"
            [link] = (await get(urljoin(address, "/fair")))[1]
            assert "on Sunday" in (await get(link))[0]
            assert "no such refresh" in (await get(f"{link}9"))[0]

    asyncio.run(browse())
