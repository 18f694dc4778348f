"""A bound on how deep a page's tree is, such as browsers have.

Finding and converting the content asks what an element holds, at every level. With elements inside one another
thousands deep, as unclosed tags leave them, that would take quadratic time.
"""

from crawler.read.html import Document

_DEEPEST = 256  # levels, down to which nothing is changed
_TALLEST = 32  # levels; below that depth, a part with no more than these stays whole, as a link or a table must
_FEWEST_TAGS = 2000  # with fewer, any depth is cheap
_TOO_DEEP = " > ".join("*" * _DEEPEST)
_HAS_TOO_DEEP = f"html:has({' > *' * (_DEEPEST - 1)})"  # goes down the tree once, and not up from every element


def flatten(page: Document) -> None:
    """Close each element that is too deep where the next begins, so that they stand side by side, in the same order."""
    if page.text.count("<") < _FEWEST_TAGS or page.tree.css_first(_HAS_TOO_DEEP) is None:
        return
    deep = page.tree.css(_TOO_DEEP)
    heights: dict[int, int] = {}
    for node in reversed(deep):
        heights[node.mem_id] = 1 + max((heights.get(child.mem_id, 0) for child in node.iter()), default=0)
    tall = {id for id, height in heights.items() if height > _TALLEST}
    for node in (each for each in deep if each.mem_id in tall):
        children = list(node.iter(include_text=True))
        kept = next((number for number, child in enumerate(children) if child.mem_id in tall), len(children))
        for child in reversed(children[kept:]):
            node.insert_after(child, move=True)
