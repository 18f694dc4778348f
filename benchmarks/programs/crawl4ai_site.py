"""Writes a site's pages as Markdown with Crawl4AI, and no browser: `python crawl4ai_site.py URL CONCURRENCY`."""

import asyncio
import os
import sys

# Both are read as it is imported. Its files go with the run, and its model client does not look for a price list.
os.environ |= {"CRAWL4_AI_BASE_DIRECTORY": os.getcwd(), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

from crawl4ai import AsyncWebCrawler, CacheMode, CrawlerRunConfig
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from crawl4ai.deep_crawling import BFSDeepCrawlStrategy, FilterChain, URLPatternFilter
from saving import save


def drop_xml_declaration(response) -> None:
    """Crawl4AI 0.9 gives an error text, and no links, for a page that starts with one, as DocBook's do."""
    if response.html.startswith("<?xml"):
        response.html = response.html.partition("?>")[2]


async def main(url: str, concurrency: int) -> None:
    # robots.txt is left unread, since it would ask again for each page where a site has none.
    config = CrawlerRunConfig(
        deep_crawl_strategy=BFSDeepCrawlStrategy(1000, FilterChain([URLPatternFilter("*.html")])),
        cache_mode=CacheMode.DISABLED,
        semaphore_count=concurrency,
        mean_delay=0,
        max_range=0,
        stream=True,
        verbose=False,
    )
    strategy = AsyncHTTPCrawlerStrategy(max_connections=concurrency)
    strategy.set_hook("after_request", drop_xml_declaration)
    async with AsyncWebCrawler(crawler_strategy=strategy) as crawler:
        async for page in await crawler.arun(url, config=config):
            if page.success:
                save(page.url.removesuffix(".html") + ".md", page.markdown.encode())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
