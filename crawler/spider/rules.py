"""The [[extract]] tables: from a page to items, with no code and no state."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Any

import msgspec
from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import GenericTranslator, HTMLTranslator

from crawler.errors import ConfigError
from crawler.model import HTML_TYPES
from crawler.read.content.elements import BLOCKS
from crawler.spider.mistakes import Mistake
from crawler.spider.response import Response
from crawler.spider.selectors import NAMESPACES, parse
from crawler.urls import matches

Translator = HTMLTranslator | GenericTranslator

_JSON_TYPE = re.compile(r"\s*(application|text)/([\w.-]+\+)?json\s*(;|$)", re.I)
_WRAPPING = re.compile(r"\A\s*+(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)|(?:-->|(?://|/\*)?\]\]>(?:\*/)?|;)\Z")
_SETS_WORDS_APART = BLOCKS | {"br", "option"}
_NAMES_A_ROW_GROUP = re.compile(r"\bt(?:body|head|foot)\b").search
_STEPS_TO_A_ROW = re.compile(r"(?:>\s?|(?<!/)/)tr\b").search
_GOES_BY_POSITION = re.compile(r"[>+~]|:(?:nth|first|last|only)-|[\w\]]/\w+(?![\w(])").search


class Rules:
    def __init__(self, tables: list[dict[str, Any]]) -> None:
        """Raises ConfigError for a bad selector."""
        self._for_html = [_Rule(table, HTMLTranslator()) for table in tables]
        # XML only where it is asked for by URL: a site's feeds and drawings are not its pages.
        self._for_xml = [_Rule(table, GenericTranslator()) for table in tables if table["url"]]

    def matching(self, url: str, content_type: str) -> list["_Rule"]:
        is_xml = content_type.endswith(("/xml", "+xml"))
        rules = self._for_html if content_type in HTML_TYPES else self._for_xml if is_xml else []
        return [rule for rule in rules if matches(rule.url, url)]

    def items(self, response: Response, content_type: str, fetched_at: float) -> Iterator[dict[str, Any]]:
        when = datetime.fromtimestamp(int(fetched_at), UTC).isoformat().replace("+00:00", "Z")
        source = {"url": response.url, "fetched_at": when}

        @cache
        def tree(is_a_browsers: bool) -> Any:
            if content_type not in HTML_TYPES:  # a rule has no way to declare a namespace
                document = parse(response.text, response.url, "xml")
                document.remove_namespaces()
                return document.root
            # lxml mends markup in ways of its own. It leaves alone what the standard's parser has mended.
            return (parse(response.tree.html or "", response.url, "html") if is_a_browsers else response.selector).root

        for rule in self.matching(response.url, content_type):
            yield from (source | fields for fields in rule.blocks(tree(rule.needs_a_browsers_tree)))


class _Rule:
    def __init__(self, table: dict[str, Any], css: Translator) -> None:
        if not table["fields"]:
            raise ConfigError("extract: a rule needs at least one field")
        if taken := table["fields"].keys() & {"url", "fetched_at"}:
            raise ConfigError(f"extract: every item has its page's {min(taken)!r}; give that field another name")
        self.url = table["url"]
        queries = (each[0] if isinstance(each, list) else each for each in table["fields"].values())
        self.needs_a_browsers_tree = _needs_a_browsers_tree(" ".join([table["each"] or "", *queries]))
        self._each = _compile(table["each"], "each", css) if table["each"] else None
        self._fields = [
            (name, _compile(query[0] if isinstance(query, list) else query, name, css), isinstance(query, list))
            for name, query in table["fields"].items()
        ]

    def blocks(self, root: Any) -> Iterator[dict[str, Any]]:
        for block in _run(self._each, root) if self._each else [root]:
            if not isinstance(getattr(block, "tag", None), str):
                raise Mistake("`each` must select elements, not text or attributes")
            fields = {}
            for name, query, wants_all in self._fields:
                found = _run(query, block)
                fields[name] = [_value(each) for each in found] if wants_all else _value(found[0]) if found else None
            if not self._each or any(value not in (None, "", []) for value in fields.values()):
                yield fields


def _needs_a_browsers_tree(queries: str) -> bool:
    """That tree takes twice as long to build, and differs only in which element is whose child."""
    if _NAMES_A_ROW_GROUP(queries):
        return True
    # Rows that are a table's own children are found only in the source, where the <tbody> may be left out.
    return bool(_GOES_BY_POSITION(queries)) and not _STEPS_TO_A_ROW(" ".join(queries.split()))


def _compile(query: str, name: str, css: Translator) -> Any:
    """CSS if it can be read as that, and otherwise XPath."""
    try:
        path, why = css.css_to_xpath(query), ""
    except (SelectorError, RecursionError) as error:
        path, why = query, f" (as CSS: {error})"
    try:
        compiled = etree.XPath(path, namespaces={name: uri for name, uri in NAMESPACES.items() if f"{name}:" in path})
        compiled(etree.Element("html"))  # unknown functions and prefixes show only now
    except (etree.XPathError, ValueError, re.error):
        raise ConfigError(f"extract: the selector for {name!r} is neither CSS nor XPath: {query!r}{why}") from None
    return compiled


def _run(query: Any, node: Any) -> list[Any]:
    try:
        found = query(node)
    except etree.XPathError as error:
        raise Mistake(f"the selector {query.path!r} cannot be run: {error}") from None
    return found if isinstance(found, list) else [found]


def _value(found: Any) -> Any:
    """An element gives its text, tidied. Text and attributes come as they are. A JSON script gives its data."""
    if isinstance(found, str):
        in_json = getattr(found, "is_text", False) and _holds_json(found.getparent())  # type: ignore[attr-defined]
        return _data(str(found)) if in_json else str(found)
    if isinstance(found, float):
        return int(found) if found.is_integer() else found
    if not etree.iselement(found):
        return found
    if _holds_json(found):
        return _data(found.text or "")
    if found.tag in ("script", "style") or not isinstance(found.tag, str):
        return found.text
    return " ".join(("".join(_shown_text(found)) if len(found) else found.text or "").split())


def _shown_text(element: Any) -> Iterator[str]:
    """With a space wherever a browser begins a new line or cell."""
    for event, node in etree.iterwalk(element, events=("start", "end", "comment", "pi")):
        if node.tag in _SETS_WORDS_APART:
            yield " "
        if event != "start":
            yield "" if node is element else node.tail or ""
        elif node.tag not in ("script", "style"):
            yield node.text or ""


def _holds_json(element: Any) -> bool:
    return element.tag == "script" and _JSON_TYPE.match(element.get("type", "")) is not None


def _data(text: str) -> Any:
    """Sites wrap their JSON in comments and leave line breaks in its strings. What is past saving stays text."""
    try:
        data = json.loads(_WRAPPING.sub("", text.strip()), strict=False)
        msgspec.json.encode(data)  # half a surrogate pair is good JSON, but cannot be written
    except (ValueError, RecursionError):
        return text
    return data
