"""What a saved page shows, as `policy.news` reads it: its text by block, and the labels of its links."""

import re
from collections import defaultdict

from crawler.read.html import Document
from crawler.read.marks import all_anchors, label_of_anchor
from crawler.read.visible_text import INVISIBLE
from crawler.urls import resolver, url_key

_BLOCKS = (  # the commonest first, as each is tried in turn on every element
    ":is(a,li,div,p,td,th,tr,dd,dt,h1,h2,h3,h4,h5,h6,br,pre,option,label,button,caption,legend,title,textarea,"
    "section,article,header,footer,nav,aside,main,blockquote,figcaption,summary,form,table,ul,ol)"
)
_TEXT_INPUTS = "input[value]:is(:not([type]), [type=text], [type=email], [type=url], [type=tel])"
_MARKUP = re.compile(r"<[^<>]*>|&lt;.{0,200}?&gt;|https?:[^\s\"<]+|\\[nrt]").sub
_BETWEEN_FIELDS = re.compile(r"[\n\"\t]").split
_MOST_CHARACTERS = 300_000
_LONGEST_LABEL = 200
_LABELS_OF_A_LINK = 3


def blocks_of_page(page: Document) -> list[str]:
    """With the values of its text inputs. Each link is a block too, since lists put links in any order.

    This spoils the page's tree, which spares a copy of it.
    """
    if (root := page.tree.root) is None:
        return []
    root.strip_tags(INVISIBLE, recursive=True)
    values = [node.attrs.get("value") or "" for node in root.css(_TEXT_INPUTS)]
    for node in root.css(_BLOCKS):
        node.insert_before("\x1e")
        node.insert_after("\x1e")
    blocks = root.text(separator=" ")[:_MOST_CHARACTERS].split("\x1e")
    return [text for block in (*blocks, *values) if (text := block.strip())]


def blocks_of_file(body: bytes) -> list[str]:
    """For text that is no page, such as JSON, CSV or a feed. Its lines and strings are its blocks."""
    text = _MARKUP("\n", body[:_MOST_CHARACTERS].decode(errors="replace"))
    return list(filter(None, _BETWEEN_FIELDS(text)))


def labels_of(page: Document) -> dict[str, list[str]]:
    """By the key of each link's URL. A picture with no words is known by its address."""
    labels: dict[str, list[str]] = defaultdict(list)
    resolve = resolver(page.base, page.encoding)
    for href, node in all_anchors(page):
        if not (href and (url := resolve(href))):
            continue
        known = labels[url_key(url)]
        label = label_of_anchor(node) or node.text().strip()
        if not label and (picture := node.css_first("img")):
            label = picture.attrs.get("src") or ""
        label = " ".join(label[: 10 * _LONGEST_LABEL].lower().split())[:_LONGEST_LABEL]
        if label and label not in known and len(known) < _LABELS_OF_A_LINK:
            known.append(label)
    return labels
