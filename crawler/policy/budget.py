"""max_pages and max_pages_per_site, exactly.

A URL is not known to be a page until it answers, so each one in flight holds a place.
"""

import math
from collections.abc import Mapping

from crawler.config import Settings
from crawler.model import Target
from crawler.policy.suffixes import registered_domain
from crawler.urls import host_of, site_of


class Allowance:
    """The pages that are left under one limit."""

    def __init__(self, most: int | None) -> None:
        self.left = most or math.inf
        self.reserved: set[int] = set()

    @property
    def is_spent(self) -> bool:
        return self.left <= 0

    def has_room(self, id: int) -> bool:
        """For one more page, or for the row `id` if that holds a place already."""
        return id in self.reserved or len(self.reserved) < self.left


class PageBudget:
    def __init__(self, settings: Settings, saved: Mapping[str, int]) -> None:
        """`saved` has the number of pages that count already, by site."""
        self._settings = settings
        self.start_over()
        for site, pages in saved.items():
            self.spend(f"http://{site}/", pages)

    def start_over(self) -> None:
        self.in_all = Allowance(self._settings.max_pages)
        self._by_site: dict[str, Allowance] = {}
        self._limits = (self.in_all,) if self._settings.max_pages else ()

    @staticmethod
    def applies_to(target: Target) -> bool:
        """What answered before was counted then, if it was a page."""
        has_answered = target.last_status and (target.copy is None or target.copy.counts)
        return not has_answered and not target.roles.embedded

    def of_site(self, url: str) -> Allowance:
        """Where the crawl takes in subdomains, they are a part of their site."""
        site = registered_domain(host_of(url)) if self._settings.scope == "domain" else site_of(url)
        return self._by_site.get(site) or self._by_site.setdefault(site, Allowance(self._settings.max_pages_per_site))

    @property
    def spent_sites(self) -> list[str]:
        return [site for site, allowance in self._by_site.items() if allowance.is_spent]

    def _over(self, url: str) -> tuple[Allowance, ...]:
        return (self.of_site(url), *self._limits) if self._settings.max_pages_per_site else self._limits

    def lacking_room(self, target: Target) -> Allowance | None:
        """The limit under which there is no place for it, if any."""
        for allowance in self._over(target.url):
            if not allowance.has_room(target.id):
                return allowance
        return None

    def reserve(self, target: Target) -> None:
        for allowance in self._over(target.url):
            allowance.reserved.add(target.id)

    def give_back(self, id: int, url: str) -> tuple[Allowance, ...]:
        """Gives the limits under which there may now be room."""
        for allowance in (allowances := self._over(url)):
            allowance.reserved.discard(id)
        return allowances

    def spend(self, url: str, pages: int = 1) -> None:
        for allowance in self._over(url):
            allowance.left -= pages

    def refund(self, url: str) -> None:
        self.spend(url, -1)
