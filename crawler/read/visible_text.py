"""All the text that a page shows, menus too, for telling quickly whether it says anything new.

`main_text` leaves the menus out, and is too slow to run on each page of a crawl.
"""

from selectolax.lexbor import LexborNode

from crawler.read.html import Document

INVISIBLE = ["script", "style", "noscript", "template"]


def visible_runs(document: Document) -> list[str]:
    """The page's runs of visible text."""
    if document.tree.root is None:
        return []
    # A copy, as the caller may still need the scripts. Cloning the whole tree raises on some doctypes.
    root = document.tree.root.clone()
    root.strip_tags(INVISIBLE, recursive=True)
    return _runs(root)


def _runs(root: LexborNode) -> list[str]:
    """Line by line, so that one edit does not make a whole listing new."""
    return [run for run in root.text(separator="\n", strip=True).split("\n") if run]
