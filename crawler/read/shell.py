"""Telling a page that waits for its scripts from one that is only short. Every page is asked, so it exits early."""

import re

from selectolax.lexbor import LexborNode, SelectolaxError

from crawler.read.html import Document
from crawler.read.visible_text import visible_runs

_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #q-app, #svelte, #react-root, app-root, [ng-view], [ui-view],"
    "[data-reactroot], main, [role=main], #main, #content"
)
_CONTENT = "a, img, video, iframe, form"
_WRITES_THE_PAGE = re.compile(r"document\.write|\.innerHTML|\.insertAdjacentHTML|\.(?:html|append)\(|\bfetch\(")
_LOADING = re.compile(r"(?:loading|please wait)\b", re.I)


def is_shell(document: Document) -> bool:
    """Whether the page waits for its scripts to give it content."""
    if len(document.anchors) > 30:
        return False
    scripts = [node for node in document.elements.get("script", ()) if "json" not in (node.attrs.get("type") or "")]
    if not scripts:
        return False
    if any(map(_is_empty, document.tree.css(_MOUNT_POINTS))):
        return True
    writes = any(_WRITES_THE_PAGE.search(node.text()) for node in scripts)
    if len(document.anchors) > 5 and not writes and not document.tree.tags("noscript"):
        return False
    if (length := _visible_length(document)) >= 300:
        return False
    if (writes or not document.anchors) and length < 100 and not document.tree.css_first("svg text"):
        return True
    warned = any("javascript" in node.text().lower() for node in document.tree.tags("noscript"))
    return warned or any(map(_LOADING.match, visible_runs(document)))


def may_match(document: Document, selectors: list[str]) -> bool:
    try:
        return any(document.tree.css_first(selector) is not None for selector in selectors)
    except SelectolaxError:  # a browser knows more selectors
        return True


def _visible_length(document: Document) -> int:
    """Without the copy of the tree that `visible_runs` makes."""
    if (body := document.tree.body) is None:
        return 0
    hidden = body.css("script, style, noscript")
    return len(body.text(strip=True)) - sum(len(node.text(strip=True)) for node in hidden)


def _is_empty(node: LexborNode) -> bool:
    return not node.css_first(_CONTENT) and len(node.text(strip=True)) < 20
