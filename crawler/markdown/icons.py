"""What a table's cell says when it holds only an icon, as the yes and no of a comparison do."""

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import words_of

_LONGEST = 100  # characters
_MOST_PARTS = 20  # elements; a cell with more is no icon
_CONTROLS = "button, select, textarea, a[href], script, style, [role=button]"
# The names that sets of icons give to a tick and a cross, for an icon that has no label at all.
_SIGNS = dict.fromkeys(("check", "checkmark", "tick", "yes"), "✓") | dict.fromkeys(
    ("times", "xmark", "cross", "no"), "✗"
)


def said_by(cell: LexborNode) -> str:
    """For a cell that shows no text: the label that a screen reader is given, or else a tick or a cross."""
    if not cell.attributes and next(cell.iter(), None) is None:  # as most empty cells are
        return ""
    parts = cell.css("*")
    if len(parts) > _MOST_PARTS or cell.css_first(_CONTROLS) is not None:
        return ""
    described = [part.attributes for part in parts]
    labels = [
        cell.text(separator=" "),
        *(each.get(name) or "" for name in ("aria-label", "title") for each in described),
    ]
    if label := next(filter(None, (" ".join(each.split()) for each in labels)), ""):
        return label if len(label) <= _LONGEST else ""
    for each in described[1:]:
        if each.get("type") == "checkbox" and "disabled" in each:
            return "✓" if "checked" in each else "✗"
        for name in f"{each.get('class')} {each.get('href') or each.get('xlink:href')}".split():
            words = words_of(name) if not name.endswith("-x") else ["cross"]
            # `fa-check` and `icon-cross-circle`, but not `no-wrap`.
            if sign := next((_SIGNS[word] for word in words[1:] or words if word in _SIGNS), ""):
                return sign
    return ""
