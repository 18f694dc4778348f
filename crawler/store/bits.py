"""`Roles` as the bits of the `roles` column. A bit keeps its meaning for ever."""

from functools import lru_cache

from crawler.model import Roles, Sign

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
_SIGNS = {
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
def to_bits(roles: Roles) -> int:
    return sum(bit for way, bit in _WAYS.items() if getattr(roles, way)) + sum(_SIGNS[sign] for sign in roles.signs)


@lru_cache(maxsize=1024)
def from_bits(bits: int) -> Roles:
    signs = frozenset(sign for sign, bit in _SIGNS.items() if bits & bit)
    return Roles(**{way: bool(bits & bit) for way, bit in _WAYS.items()}, signs=signs)
