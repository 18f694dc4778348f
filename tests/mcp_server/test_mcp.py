"""`crawler mcp`, through the official client."""

import asyncio
import re
import sys

import pytest
from sites import file, page, story

import crawler
from crawler.api.shelf import Shelf
from crawler.mcp import answers

mcp = pytest.importorskip("mcp")

PARTS = [f"{story(n)} " * 20 for n in range(30)]
LONG = "".join(f'<h2 id="s{n}">Part {n}</h2><p>{text}</p>' for n, text in enumerate(PARTS))


def article(title, markup):
    return page(f"<title>{title}</title><main><h1>{title}</h1>{markup}</main>")


@pytest.fixture
def harbour(serve, tmp_path):
    routes = {
        "/fees": article("Fees", '<h2 id="day">By the day</h2><p>Mooring costs ten.</p><h2 id="year">Year</h2><p>No.'),
        "/long": article("Long", LONG),
        "/flat.txt": file(" ".join(PARTS)),
    }
    site = serve(routes | {"/": article("Harbour", "".join(f'<p><a href="{path}">{path}</a>' for path in routes))})
    site.folder = crawler.run(site.url, output=tmp_path / "harbour").path
    site.seen.clear()
    return site


def test_an_agent_searches_two_folders_and_reads_a_hit(harbour, serve, tmp_path):
    birds = serve({"/": article("Birds", "<p>The dunlin winters here, and costs nothing.</p>")})
    folders = [str(harbour.folder), str(crawler.run(birds.url, output=tmp_path / "birds").path)]

    async def talk():
        command = mcp.StdioServerParameters(command=sys.executable, args=["-m", "crawler", "mcp", *folders])
        async with asyncio.timeout(120), mcp.Client(command) as client:

            async def call(tool, is_error=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == is_error, result
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"search", "read", "pages"}
            assert (await call("search", query="mooring costs")).startswith(f"{harbour.url}fees#day\nFees > By the day")
            assert (await call("search", query="dunlin costs", limit=1)).startswith(birds.url)
            section = await call("read", url=f"{harbour.url}fees#day")
            assert section == f"Source: {harbour.url}fees#day\n\n## By the day\n\nMooring costs ten."
            assert "dunlin" in await call("read", url=birds.url)
            assert f"{harbour.url}fees" in await call("read", is_error=True, url=f"{harbour.url}fee")
            assert birds.url in await call("read", is_error=True, url=f"{birds.url}x")
            await call("read", is_error=True, url=f"file://{harbour.folder}/crawl.db")
            assert await call("pages", pattern="f*s") == f"{harbour.url}fees Fees"
            assert "Nothing matches" in await call("search", query="zebra")

    asyncio.run(talk())
    assert not harbour.seen


@pytest.mark.parametrize("path", ["long", "flat.txt"])
def test_a_long_text_is_cut_and_all_of_it_can_be_had(harbour, path):
    shelf, pieces, start = Shelf([harbour.folder]), [], 0
    while start is not None:
        answer = answers.read(shelf, harbour.url + path, start)
        text, _, rest = answer.partition("\n\n")[2].partition("\n\n---\n")
        assert len(answer) < 20_500
        if path == "long" and rest:
            assert re.search(r"#s(\d+) Part", rest)[1] == str(int(re.findall(r"## Part (\d+)", text)[-1]) + 1)
            assert text.endswith(tuple(part.strip() for part in PARTS))
        pieces.append(text)
        start = int(re.search(r"start=(\d+)", rest)[1]) if rest else None
    assert len(pieces) > 2 and " ".join(pieces).split() == shelf.read(harbour.url + path)[0].markdown.split()


def test_a_long_list_of_pages_is_cut_and_goes_on(harbour, monkeypatch):
    shelf = Shelf([harbour.folder])
    whole = answers.pages(shelf, "", 0).splitlines()
    monkeypatch.setattr(answers, "_LONGEST", len("\n".join(whole[:2])) + 1)
    assert answers.pages(shelf, "", 0).endswith("call pages again with start=2.") and len(whole) == 4
    assert answers.pages(shelf, "", 3) == whole[3]


def test_a_folder_that_is_no_crawl_is_refused_at_the_start(cli, tmp_path):
    assert str(tmp_path) in cli("mcp", tmp_path, code=1, input="").stderr
