"""Searching a page's bytes for a word, which tells whether its tree need be searched at all.

Each page is searched for about ten. StringZilla does that five times as fast as `in` or a pattern does.
"""

import stringzilla

count = stringzilla.count


def holds(markup: bytes, *words: bytes) -> bool:
    """Any of them."""
    for word in words:  # noqa: SIM110 (a generator would cost more than the search of a small page)
        if stringzilla.contains(markup, word):
            return True
    return False
