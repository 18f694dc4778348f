"""parsel's selectors, with short cuts that give the same results for less work."""

from functools import lru_cache
from typing import Any, Self

import parsel
from lxml import etree, html
from parsel.csstranslator import css2xpath

NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}


class Selector(parsel.Selector):
    __slots__ = ()

    def css(self, query: str) -> parsel.SelectorList[Self]:
        """For each call, parsel sorts and filters namespaces that plain CSS never uses."""
        path = _compile(query) if self.type == "html" and isinstance(self.root, html.HtmlElement) else None
        if path is None:
            return super().css(query)
        kind, namespaces, expression = type(self), self.namespaces, path[0]
        try:
            nodes = path[1](self.root)
        except etree.XPathError:
            return super().css(query)  # for its error message
        found = [kind(root=node, type="html", namespaces=namespaces, _expr=expression) for node in nodes]
        return self.selectorlist_cls(found)  # type: ignore[return-value]

    def get(self) -> Any:
        """parsel learns that a result is text by way of an exception."""
        return self.root if type(self.root) is str else super().get()

    extract = get


@lru_cache(maxsize=1024)
def _compile(query: str) -> tuple[str, Any] | None:
    if "|" in query:  # it may name a namespace
        return None
    expression = css2xpath(query)
    try:
        return expression, etree.XPath(expression, regexp=False, smart_strings=False)
    except etree.XPathError:
        return None


def _element_classes() -> Any:
    """lxml.html's own classes, chosen in C: its lookup runs Python code for every element that is selected."""
    default = etree.ElementDefaultClassLookup(
        element=html.HtmlElement, comment=html.HtmlComment, pi=html.HtmlProcessingInstruction, entity=html.HtmlEntity
    )
    lookup = etree.ElementNamespaceClassLookup(default)
    tags = ("form", "input", "label", "select", "textarea")
    lookup.get_namespace(None).update({tag: type(html.Element(tag)) for tag in tags})
    return lookup


_CLASSES = _element_classes()


def html_parser(**options: Any) -> Any:
    """In place of lxml.html's."""
    parser = etree.HTMLParser(**options)
    parser.set_element_class_lookup(_CLASSES)
    return parser


def parse(text: str, url: str, syntax: str) -> Selector:
    """`syntax` is html, xml or json."""
    if syntax == "html":
        parser = html_parser(recover=True, encoding="utf-8", huge_tree=True)
        body = text.strip().replace("\0", "").encode(errors="replace")
        if body and (root := etree.fromstring(body, parser, base_url=url)) is not None:
            return Selector(root=root, type="html")
    return Selector(text, type=syntax, base_url=url)


def base_href(page: parsel.Selector) -> str | None:
    if page.type != "html":
        return None
    return next((href for base in page.root.iter("base") if (href := base.get("href")) is not None), None)
