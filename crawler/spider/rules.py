"""The [[extract]] tables: from a page to items, with no code and no state."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import GenericTranslator, HTMLTranslator

from crawler.errors import ConfigError
from crawler.model import HTML_TYPES
from crawler.spider.mistakes import Mistake
from crawler.spider.response import Response
from crawler.spider.selectors import NAMESPACES, parse
from crawler.urls import matches

Translator = HTMLTranslator | GenericTranslator

_JSON_TYPE = re.compile(r"\s*(application|text)/([\w.-]+\+)?json\s*(;|$)", re.I)
_WRAPPING = re.compile(r"\A\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)|(?:-->|(?://|/\*)?\]\]>(?:\*/)?|;)\Z")
_SHOWN_TEXT = etree.XPath("descendant::text()[not(parent::script or parent::style)]", smart_strings=False)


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
        if content_type in HTML_TYPES:
            document = response.selector
        else:  # a rule has no way to declare a namespace
            document = parse(response.text, response.url, "xml")
            document.remove_namespaces()
        for rule in self.matching(response.url, content_type):
            yield from (source | fields for fields in rule.blocks(document.root))


class _Rule:
    def __init__(self, table: dict[str, Any], css: Translator) -> None:
        if not table["fields"]:
            raise ConfigError("extract: a rule needs at least one field")
        if taken := table["fields"].keys() & {"url", "fetched_at"}:
            raise ConfigError(f"extract: every item has its page's {min(taken)!r}; give that field another name")
        self.url = table["url"]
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
    return " ".join("".join(_SHOWN_TEXT(found)).split())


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
