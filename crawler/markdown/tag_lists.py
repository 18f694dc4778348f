"""Telling a tag's or a category's list of pages, which only repeats them, from a page that has something to say."""

import re

from crawler.markdown.blocks import Block, Kind

_NAMES = r"(?:tags?|labels?|categor(?:y|ies)|cat|authors?)"
_NAMED = re.compile(rf"/{_NAMES}(?:[/.:]|$)|[?&]{_NAMES}=", re.I).search
_ADDRESS = r"\]\((https?://[^\s#)]+)"
_LINKED_HEADING = re.compile(rf"#+ \[.*?{_ADDRESS}").match
_LINKED_ITEM = re.compile(rf"^(?:-|\d+\.) .{{0,30}}?(?<!!)\[[^\n\[]*?{_ADDRESS}", re.M).findall
_LINK_TARGET = re.compile(r"\]\((?:[^\s\]]|\](?!\())*\)")
_OWN_TEXT = 120  # characters; less is a caption, such as "3 posts tagged Harbour"


def is_named_as_one(url: str) -> bool:
    return bool(_NAMED(url, url.index("/", 8)))


def listed(blocks: list[Block]) -> list[str]:
    """The URLs that a page lists as linked headings or as items. Empty if it has text of its own as well."""
    found: list[str] = []
    own_text, in_entry = 0, False
    for block in blocks:
        if block.kind is Kind.HEADING:
            match = _LINKED_HEADING(block.text)
            in_entry = match is not None
            found += match.groups() if match else ()
        if in_entry:
            continue
        if block.kind is Kind.LIST and (items := _LINKED_ITEM(block.text)):
            found += items
        elif (own_text := own_text + len(_LINK_TARGET.sub("", block.text))) > _OWN_TEXT:
            return []
    return found
