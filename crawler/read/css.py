"""The URLs in a stylesheet or a style attribute."""

import re
from collections.abc import Iterator
from typing import Any

_MAY_HOLD_URL = re.compile(r"url\(|@import|image-set\(|\\", re.I).search
_TAKES_STRINGS = ("url", "image-set", "-webkit-image-set")


def tokenize(css: str) -> list[Any]:
    """tinycss2's tokens, or none for text that can hold no URL: tokenizing is slow."""
    if not _MAY_HOLD_URL(css):
        return []
    import tinycss2

    tokens: list[Any] = tinycss2.parse_component_value_list(css)
    return tokens


def url_tokens(tokens: list[Any]) -> Iterator[Any]:
    """The tokens whose `value` is a URL."""
    pending = [(tokens, False)]
    while pending:  # not recursive: brackets nest as deep as the author likes
        level, strings_are_urls = pending.pop()
        rule = ""
        for token in level:
            kind = token.type
            if kind in ("whitespace", "comment"):
                continue
            if kind == "at-keyword":
                rule = token.lower_value
                continue
            if rule == "namespace":  # its URL is a name
                rule = "" if token == ";" else rule
                continue
            if kind == "url" or (kind == "string" and (strings_are_urls or rule == "import")):
                yield token
            elif kind == "function":
                pending.append((token.arguments, token.lower_name in _TAKES_STRINGS))
            elif kind.endswith("block"):
                pending.append((token.content, False))
            rule = ""


def urls(css: str) -> list[str]:
    """As written. `url(#shape)` and `url()` name nothing to fetch."""
    return [token.value for token in url_tokens(tokenize(css)) if token.value.strip()[:1] not in ("", "#")]
