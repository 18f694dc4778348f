"""Pairing each tab with the panel that it opens, so that every panel can be written under its own label."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import BLOCKS, NEVER_READ, words_of
from crawler.read.shown import PANEL, TAB

_REACH = 4  # how many wrappers may stand around a row of tabs, or around their panels


def tabs_in(
    root: LexborNode, by_id: Callable[[str], LexborNode | None]
) -> Iterator[tuple[LexborNode, LexborNode | None]]:
    """Each tab, with its panel if the page has it. Only those that the browser has not paired are guessed at."""
    found = {node.mem_id: node for node in root.css(f"label, button, [role=tab], [{TAB}]")}.values()
    paired = [tab for tab in found if TAB in tab.attrs]
    if paired:
        by_number = {panel.attrs[PANEL]: panel for panel in root.css(f"[{PANEL}]")}
        yield from ((tab, by_number.get(tab.attrs[TAB])) for tab in paired)
    known = {_row_of(tab).mem_id for tab in paired}
    rows: dict[int, list[LexborNode]] = defaultdict(list)
    for tab in filter(_is_tab, found):
        if (row := _row_of(tab).mem_id) not in known:
            rows[row].append(tab)
    for tabs in rows.values():
        if panels := _named_panels(tabs, by_id) or _panels_between(tabs) or _panels_after(tabs):
            yield from zip(tabs, panels, strict=True)
        else:
            # The panels are made by a script, one at a time.
            for tab in tabs:
                if tab.attrs.get("role") == "tab":
                    yield tab, _panel_of_selected(tab)


def _is_tab(node: LexborNode) -> bool:
    attributes = node.attributes
    if attributes.get("role") == "tab":
        return node.css_first("p, pre") is None
    return not {"tab", "tabs", "tabbed"}.isdisjoint(words_of(f"{attributes.get('class')} {attributes.get('for')}"))


def _row_of(tab: LexborNode) -> LexborNode:
    parent = tab.parent or tab
    return (parent.parent or parent) if parent.tag == "li" else parent


def _named_panels(tabs: list[LexborNode], by_id: Callable[[str], LexborNode | None]) -> list[LexborNode]:
    ids = [tab.attrs.get("aria-controls") or (tab.attrs.get("href") or "").partition("#")[2] for tab in tabs]
    if not all(ids) or len(set(ids)) < len(ids):
        return []
    panels = [panel for id in ids if (panel := by_id(id))]
    return panels if len(panels) == len(tabs) else []


def _panels_between(tabs: list[LexborNode]) -> list[LexborNode]:
    panels = [panel for tab in tabs if (panel := next(_blocks_after(tab, or_inline=True), None)) and panel.tag == "div"]
    return panels if len(panels) == len(tabs) else []


def _panels_after(tabs: list[LexborNode]) -> list[LexborNode]:
    for panels in _what_follows(_row_of(tabs[0])):
        if len(panels) == len(tabs) and len({panel.tag for panel in panels}) == 1:
            return panels
    return []


def _panel_of_selected(tab: LexborNode) -> LexborNode | None:
    if tab.attrs.get("aria-selected") != "true":
        return None
    firsts = (nodes[0] for nodes in _what_follows(_row_of(tab)) if nodes)
    return next((node for node in firsts if node.attrs.get("role") == "tabpanel"), None)


def _what_follows(row: LexborNode) -> Iterator[list[LexborNode]]:
    """The blocks after a row of tabs; then those inside, as long as there is just one."""
    blocks: list[LexborNode] = []
    for _ in range(_REACH):
        if blocks := list(_blocks_after(row)):
            break
        row = row.parent or row
    for _ in range(_REACH):
        yield blocks
        if len(blocks) != 1:
            return
        blocks = [child for child in blocks[0].iter() if child.tag in BLOCKS]


def _blocks_after(node: LexborNode, *, or_inline: bool = False) -> Iterator[LexborNode]:
    after = node.next
    while after is not None:
        if after.tag in BLOCKS or (or_inline and after.is_element_node and after.tag not in NEVER_READ):
            yield after
        after = after.next
