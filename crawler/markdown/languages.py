"""Telling a page that was never translated, and so declares a language that its text is not in."""

import re

# About a fifth of the words of English prose, and hardly any of another language's.
_ENGLISH = frozenset(
    [
        "the",
        "and",
        "of",
        "that",
        "with",
        "this",
        "you",
        "are",
        "from",
        "which",
        "it",
        "be",
        "or",
        "not",
        "can",
        "if",
        "by",
    ]
)
_LEAST_SHARE = 0.06
_SAMPLE = 1500  # characters
_ADDRESS = re.compile(r"\]\(\S*")


def is_mislabelled(markdown: str, language: str) -> bool:
    """Only English is recognised, as that is what most manuals fall back on, or are translated into."""
    if not language:
        return False
    words = _ADDRESS.sub("", markdown[:_SAMPLE]).lower().split()
    is_english = sum(map(_ENGLISH.__contains__, words)) > _LEAST_SHARE * len(words)
    return is_english != (re.split("[-_]", language.lower())[0] == "en")
