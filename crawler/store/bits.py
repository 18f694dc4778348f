"""`Met` as the bits of the `roles` column. A bit keeps its meaning for ever."""

from functools import lru_cache

from crawler.model import Met, Sign

_WAYS = {
    "entry": 1 << 0,
    "link": 1 << 1,
    "asset": 1 << 2,
    "frame": 1 << 3,
    "sitemap": 1 << 4,
    "guess": 1 << 5,
    "listed": 1 << 6,
    "nofollow": 1 << 7,
    "named": 1 << 10,
    "fetched": 1 << 18,
    "also": 1 << 24,
    "titled": 1 << 30,
}
_MARKS = {
    Sign.LOGOUT: 1 << 8,
    Sign.TOKEN: 1 << 11,
    Sign.PATH: 1 << 12,
    Sign.QUERY: 1 << 13,
    Sign.LABEL: 1 << 14,
    Sign.METHOD: 1 << 15,
    Sign.CONFIRMATION: 1 << 16,
    Sign.DOUBT: 1 << 17,
}


@lru_cache(maxsize=1024)
def to_bits(met: Met) -> int:
    return sum(bit for way, bit in _WAYS.items() if getattr(met, way)) + sum(_MARKS[sign] for sign in met.marks)


@lru_cache(maxsize=1024)
def from_bits(bits: int) -> Met:
    marks = frozenset(sign for sign, bit in _MARKS.items() if bits & bit)
    return Met(**{way: bool(bits & bit) for way, bit in _WAYS.items()}, marks=marks)
