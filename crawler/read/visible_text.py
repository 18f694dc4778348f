"""All the text that a page shows, menus too, for telling quickly whether it says anything new.

`main_text` leaves the menus out, and is too slow to run on each page of a crawl.
"""

from selectolax.lexbor import LexborNode

from crawler.read.html import Document

_INVISIBLE = ["script", "style", "noscript", "template"]


def visible_runs(document: Document) -> list[str]:
    """The page's runs of visible text."""
    return _runs(root) if (root := visible_root(document)) else []


def visible_root(document: Document) -> LexborNode | None:
    """A copy, as the caller may still need the scripts."""
    if document.tree.root is None:
        return None
    root = document.tree.root.clone()  # cloning the whole tree raises on a doctype with only a system identifier
    root.strip_tags(_INVISIBLE, recursive=True)
    return root


def _runs(root: LexborNode) -> list[str]:
    """Line by line, so that one edit does not make a whole listing new."""
    return [run for run in root.text(separator="\n", strip=True).split("\n") if run]
