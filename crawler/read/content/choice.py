"""From the forest's opinion of each box to the boxes that are kept, and the nodes that are then left out."""

from collections.abc import Iterable

from selectolax.lexbor import LexborNode

from crawler.read.content.outline import Box

# Where the threshold stands, as a share of the one that would balance the words lost against the words wrongly kept.
# Losing content is worse than keeping a menu, and all the more in a manual.
_LENIENCE, _LENIENCE_WITH_CODE = 0.9, 0.5
_SWITCH = 2.0  # what it costs, in characters, to treat a box otherwise than the one around it
_OUTSIDE = 0.1  # of the prose that is kept


def choose(boxes: list[Box], likelihoods: dict[Box, float], has_code: bool) -> set[Box]:
    """`likelihoods` has each box with text of its own. The others follow the boxes in and around them."""
    threshold = _balanced_threshold(likelihoods) * (_LENIENCE_WITH_CODE if has_code else _LENIENCE)
    gains = {box: (likelihoods.get(box, 0) - threshold) * box.own_length for box in boxes}
    for box in reversed(boxes):
        if box.parent:
            gains[box.parent] += max(-_SWITCH, min(_SWITCH, gains[box]))
    kept = {boxes[0]} if gains[boxes[0]] >= 0 else set()
    for box in boxes[1:]:
        follows = box.parent in kept and (gains[box] >= -_SWITCH or _belongs_to_its_parent(box, has_code))
        if follows or gains[box] > _SWITCH:
            kept.add(box)
    return kept


def _balanced_threshold(likelihoods: dict[Box, float]) -> float:
    """Half the best F1 that can be expected, which is the threshold that attains it. So doubt keeps more."""
    expected = sum(likelihood * box.own_length for box, likelihood in likelihoods.items())
    best = right = taken = 0.0
    for box, likelihood in sorted(likelihoods.items(), key=lambda each: -each[1]):
        right += likelihood * box.own_length
        taken += box.own_length
        best = max(best, right / (taken + expected))
    return best


def _belongs_to_its_parent(box: Box, has_code: bool) -> bool:
    """Code, a table or an admonition goes with the text around it, and so does a section of a manual."""
    if box.exact * 2 > box.length:
        return True
    return (
        has_code
        and box.tag == "section"
        and box.own_heading > 0
        and box.parent is not None
        and box.parent.own_heading > 0
    )


def scraps_outside(boxes: list[Box], kept: set[Box], root: LexborNode, furniture: set[int]) -> set[Box]:
    """The boxes outside the content that the page declares, unless they hold enough prose to prove it wrong."""
    inside: set[Box] = set()
    for box in boxes:
        if box.node.mem_id == root.mem_id or (box.parent in inside and box.node.mem_id not in furniture):
            inside.add(box)
    outside = kept - inside
    is_wrong = sum(box.own_prose for box in outside) > _OUTSIDE * sum(box.own_prose for box in kept)
    return set() if is_wrong else outside


def omitted_nodes(boxes: list[Box], kept: set[Box]) -> set[int]:
    """The `mem_id`s of the outermost nodes that hold nothing that is kept."""
    leading = _nodes_leading_to(kept)
    omitted: set[int] = set()
    nodes = {box.node.mem_id for box in boxes}
    for box in boxes:
        if box in kept:
            continue
        if box.node.mem_id not in leading and box.parent:
            omitted.add(box.node.mem_id)
            continue
        pending = [box.node]
        while pending:
            for child in pending.pop().iter(include_text=True):
                if child.mem_id not in leading:
                    omitted.add(child.mem_id)
                elif child.mem_id not in nodes:
                    pending.append(child)
    return omitted


def _nodes_leading_to(boxes: Iterable[Box]) -> set[int]:
    found: set[int] = set()
    for box in boxes:
        node = box.node
        while node.mem_id not in found:
            found.add(node.mem_id)
            node = node.parent or node
    return found
