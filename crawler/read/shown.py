"""A page as a browser shows it, where that differs from its markup.

A rendered page is saved with what the browser knew of it, in the three attributes below, and with its shadow roots as
templates. fetch/browser/record.js and tabs.js write those. The Markdown and the mirror read them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawler.read.html import Document

SHOWN = "data-crawler-shown"  # on an element that has text and takes up no room, unless the reason is in doubt
FOLDED = "folded"  # its value if a click would bring the text out; otherwise that is "no"
TAB = "data-crawler-tab"  # a number, which the panel that it opens has too...
PANEL = "data-crawler-panel"  # ...in this

_PAIRS_OF_IDS = re.compile(r"""\(\s?["']([\w:-]{1,100})["'],\s?["']([\w:-]{1,100})["']""").findall


def place_streamed_parts(page: Document) -> None:
    """Move each part that the server sent late to its place, as the page's scripts would."""
    for place, part in streamed_parts(page):
        put_in_place(place, part)


def streamed_parts(page: Document) -> Iterator[tuple[LexborNode, LexborNode]]:
    """Each place that waits for a part, with that part, in the order in which they are sent.

    A streaming server leaves an empty template where a part is not ready. Later it sends the part in a hidden element,
    with a script that names the two.
    """
    templates = (each for each in page.elements.get("template", ()) if each.parent is not None)
    places = {id: each for each in templates if (id := each.id) and not _content_of(each)}
    if not places:
        return
    parts = {each.id: each for each in page.tree.css("[hidden][id], table[hidden] [id], svg[aria-hidden][id]")}
    for script in page.elements.get("script", ()):
        for one, other in _PAIRS_OF_IDS(script.text()):
            place, part = (one, other) if one in places else (other, one)
            if place in places and part in parts:
                yield places.pop(place), parts.pop(part)


def put_in_place(place: LexborNode, part: LexborNode) -> None:
    if _is_within(place, part):
        return
    for node in list(_stand_in_around(place)):
        node.remove(recursive=False)
    for node in list(part.iter(include_text=True)):
        place.insert_before(node, move=True)
    place.remove(recursive=False)


def _is_within(node: LexborNode | None, outer: LexborNode) -> bool:
    while node is not None and node.mem_id != outer.mem_id:
        node = node.parent
    return node is not None


def _stand_in_around(place: LexborNode) -> Iterator[LexborNode]:
    """What is shown until the part comes. It comes with the comments `$?` and `/$` around it, which may be nested."""
    depth = int(place.prev is not None and place.prev.comment_content == "$?")
    node = place.next
    if depth and place.prev is not None:
        yield place.prev  # or a place that the part begins with would seem to have a stand-in, and lose what follows
    while depth and node is not None:
        if (comment := node.comment_content) is not None:
            depth += comment.startswith("$") - (comment == "/$")
        yield node
        node = node.next


def open_shadow_roots(page: Document) -> None:
    """Give each element with a shadow root that root's content, with the element's own children in its slots."""
    for template in page.elements.get("template", ()):  # the outer ones come first
        if "shadowrootmode" not in template.attrs or (host := template.parent) is None or not host.is_element_node:
            continue
        content = _content_of(template)
        template.remove(recursive=False)
        slotted: dict[str, list[LexborNode]] = defaultdict(list)
        for child in list(host.iter(include_text=True)):
            slotted[child.attrs.get("slot") or "" if child.is_element_node else ""].append(child)
            child.remove(recursive=False)
        for node in content:
            host.insert_child(node, move=True)
        for slot in host.css("slot"):
            if children := slotted.pop(slot.attrs.get("name") or "", None):
                for default in list(slot.iter(include_text=True)):
                    default.remove(recursive=False)
                for child in children:
                    slot.insert_child(child, move=True)


def _content_of(template: LexborNode) -> list[LexborNode]:
    return [node for fragment in template.template_fragments() for node in fragment.iter(include_text=True)]
