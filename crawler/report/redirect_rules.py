"""The `_redirects` file of many static hosts. Each line is `/from /to [status]`, and the first to match counts."""

import re
from typing import NamedTuple
from urllib.parse import unquote

FILE = "_redirects"

# `*` is the rest of the path, which the target calls `:splat`. `:name` is one part of it.
_LINE = re.compile(r"^[ \t]*(/\S*)(?:[ \t]+\w+=\S*)*[ \t]+((?:/|https?://)\S*)(?:[ \t]+(\d{3}))?", re.M)
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")
_PIECE = re.compile(rf"(/?\*)|(?<=/){_PLACEHOLDER.pattern}|.")


class _Rule(NamedTuple):
    source: re.Pattern[str]
    names: list[str]  # of its groups
    target: str | None  # None if the rule says that there is no such page


class RedirectRules:
    def __init__(self, text: str) -> None:
        self._rules = [_rule(*line) for line in _LINE.findall(text) if not _is_fallback(*line)]

    def target_of(self, path: str) -> str | None:
        """A path or a whole URL."""
        plain = unquote(path).rstrip("/")
        for rule in self._rules:
            if found := rule.source.fullmatch(plain):
                return rule.target and _filled(rule.target, dict(zip(rule.names, found.groups(""), strict=True)))
        return None


def _is_fallback(source: str, target: str, status: str) -> bool:
    """`/* /index.html` answers every mistyped link, so it proves none of them right."""
    return source.endswith("*") and ":splat" not in target and (source == "/*" or status == "200")


def _rule(source: str, target: str, status: str) -> _Rule:
    pattern, names = "", []
    for piece in _PIECE.finditer(unquote(source).rstrip("/")):
        if piece[1] and "splat" not in names:
            pattern += "(?:/(.*))?" if piece[1] == "/*" else "(.*)"
            names.append("splat")
        elif piece[2]:
            pattern += "([^/]+)"
            names.append(piece[2])
        else:
            pattern += re.escape(piece[0])
    return _Rule(re.compile(pattern), names, None if status >= "400" else target)


def _filled(target: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), target)
