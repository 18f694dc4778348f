"""Asking other sites for the status of the URLs that a crawl links to.

This is a throwaway crawl whose entries are those URLs, so robots.txt, throttling and retries apply as they always do.
"""

from crawler.config import Given, Settings
from crawler.errors import ConfigError
from crawler.fetch.credentials import Credentials
from crawler.policy.addresses import AddressGuard
from crawler.runs.plan import Plan, remembered
from crawler.store import analysis
from crawler.store.folder import CrawlFolder

# All that carries over from the crawl. Not its credentials, nor ignore_robots: those are for the user's own site.
SETTINGS = (
    *("concurrency", "delay", "timeout", "retries", "max_time"),
    *("exclude", "user_agent", "proxy", "ca_file", "insecure"),
)


def plan_probe(folder: CrawlFolder, given: Given) -> Plan | None:
    """None if the crawl links to no other site. `given` beats the settings that the folder remembers."""
    urls = analysis.external_urls(folder)
    if not urls:
        return None
    saved, needs = remembered(str(folder.path), required=True)
    if "proxy" in needs and "proxy" not in given:
        raise ConfigError("this crawl went through a proxy whose password is not kept; give --proxy again")
    settings = Settings(urls=urls, **{key: value for key, value in (saved | given).items() if key in SETTINGS})
    return Plan(
        settings,
        folder=None,
        entries=[(url, None) for url in urls],
        domains=[],
        credentials=Credentials([], {}, {}),
        kept={"urls": urls[:1]},
        needs={},
        probing=AddressGuard.for_entries(saved["urls"], folder.database.get("private_entries", [])),
    )
