"""What a sample of a site's pages have in common.

Pages whose URLs have one shape, such as /issues/1 and /issues/2, are a family. What a whole site shares is its
template. What only one family shares may as well be a fact, such as the status that most issues have.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence, Set
from typing import Generic, NamedTuple, TypeVar

FEWEST_PAGES = 4  # fewer may well agree by chance
MOST = 2 / 3  # leaves room for pages with another layout

T = TypeVar("T", bound=Hashable)


class Sibling(NamedTuple, Generic[T]):
    """One page of the sample."""

    family: int
    is_random: bool  # otherwise it was added so that its family has enough pages, and says nothing of the whole site
    traits: Set[T]


def on_most_pages(sample: Sequence[Sibling[T]]) -> set[T]:
    return _shared([page.traits for page in sample if page.is_random], MOST)


def in_one_family(sample: Sequence[Sibling[T]], share: float) -> set[T]:
    """The traits that this share of some family's pages have."""
    return {trait for pages in families(sample) for trait in _shared(pages, share)}


def count_families(sample: Sequence[Sibling[T]]) -> Counter[T]:
    """In how many families each trait occurs."""
    return Counter(trait for pages in families(sample) for trait in set().union(*pages))


def families(sample: Sequence[Sibling[T]]) -> list[list[Set[T]]]:
    """The traits of each page, by family."""
    found = defaultdict(list)
    for page in sample:
        found[page.family].append(page.traits)
    return list(found.values())


def _shared(pages: list[Set[T]], share: float) -> set[T]:
    counts = Counter(trait for page in pages for trait in page)
    return {trait for trait, count in counts.items() if count >= share * len(pages) and len(pages) >= FEWEST_PAGES}
