"""The pages of each site from which its template is learned."""

import zlib
from bisect import insort
from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from crawler.limits import MB
from crawler.store.folder import CrawlFolder, Record
from crawler.urls import family_of, site_of

_AT_RANDOM = 24  # pages of each site
_LARGEST_FAMILIES = 4  # of each site, which are made up to...
_OF_A_FAMILY = 4  # ...so many pages
_LARGEST_SAMPLED = 2 * MB

_Ranked = list[tuple[int, int]]  # the checksum of a path, and the id of its record


class Sampled(NamedTuple):
    family: int
    is_random: bool
    record: Record


class Samples:
    """Chosen by URL alone, and from the whole crawl, so that a page comes out the same in any export."""

    def __init__(self, folder: CrawlFolder) -> None:
        self._folder = folder

    def of(self, site: str) -> list[Sampled]:
        at_random, by_family, sizes = self._ranked[site]
        largest = sorted(sizes, key=lambda family: (-sizes[family], family))[:_LARGEST_FAMILIES]
        added = [each for family in largest if sizes[family] >= _OF_A_FAMILY for each in by_family[family]]
        found = ((each in at_random, self._folder.by_id(each[1])) for each in dict.fromkeys(at_random + added))
        return [Sampled(family_of(record.url), is_random, record) for is_random, record in found if record]

    @cached_property
    def _ranked(self) -> dict[str, tuple[_Ranked, dict[int, _Ranked], Counter[int]]]:
        sites: dict[str, tuple[_Ranked, dict[int, _Ranked], Counter[int]]]
        sites = defaultdict(lambda: ([], defaultdict(list), Counter()))
        for record in self._folder.select("page"):
            if record.is_content and (record.size or 0) <= _LARGEST_SAMPLED:
                at_random, by_family, sizes = sites[site_of(record.url)]
                sizes[family := family_of(record.url)] += 1
                for ranked, most in (at_random, _AT_RANDOM), (by_family[family], _OF_A_FAMILY):
                    insort(ranked, (zlib.crc32(record.url.split("/", 3)[3].encode()), record.id))
                    del ranked[most:]
        return sites
