"""The library. It installs no signal handler, changes no global setting and prints nothing."""

from crawler.api.crawls import Crawl, crawl, extract, run
from crawler.api.folders import Folder, Page, open_folder

__all__ = ["Crawl", "Folder", "Page", "crawl", "extract", "open_folder", "run"]
