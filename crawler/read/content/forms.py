"""The values in a page's form fields, which are often the only place where a record shows them."""

from selectolax.lexbor import LexborNode

from crawler.policy.tokens import is_secret_header
from crawler.read.content.elements import is_hidden, is_named_as_panel
from crawler.read.html import Document

_WRITTEN = "data-crawler-written"  # on a field whose value stands after it already
_NO_VALUE = frozenset(("hidden", "password", "search", "file", "submit", "reset", "button", "image"))
_TICKED, _UNTICKED = "☑", "☐"


def write_values(page: Document, root: LexborNode, *, all_boxes: bool = False) -> None:
    """Put each field's value after it, as text. A tick box outside a form mostly switches a tab or a menu."""
    if not (fields := root.css(f":is(input, textarea, select):not([{_WRITTEN}])")):
        return
    labelled = {label.attrs.get("for") for label in root.css("label[for]")}
    in_forms = {node.mem_id for node in root.css("form input")}
    for field in fields:
        attributes = field.attributes
        kind = (attributes.get("type") or "").lower()
        if kind in _NO_VALUE or is_hidden(attributes) or is_secret_header(attributes.get("name") or ""):
            continue
        if kind not in ("checkbox", "radio"):
            value = _value_of(field)
        elif not (all_boxes or field.mem_id in in_forms):
            continue
        else:
            has_label = (field.id or "") in labelled or (field.parent is not None and field.parent.tag == "label")
            value = _TICKED if "checked" in attributes else _UNTICKED * has_label
        if value:
            field.attrs[_WRITTEN] = ""
            field.insert_after(_as_lines(page, value) if "\n" in value else f" {value} ")


def closed_dialogs(root: LexborNode) -> set[int]:
    """The `mem_id` of each hidden element that is mostly a form, and no tab. It is there to change the page."""
    hidden = (node for node in root.css("[hidden], [style*=none]") if is_hidden(node.attributes))
    return {node.mem_id for node in hidden if _is_mostly_form(node) and not is_named_as_panel(node.attributes)}


def _is_mostly_form(node: LexborNode) -> bool:
    return 2 * sum(len(form.text(strip=True)) for form in node.css("form")) > len(node.text(strip=True))


def _value_of(field: LexborNode) -> str:
    if field.tag == "select":
        chosen = (option for option in field.css("option[selected]") if option.attrs.get("value", "any"))
        return ", ".join(" ".join(option.text().split()) for option in chosen)
    return (field.text() if field.tag == "textarea" else field.attrs.get("value") or "").strip()


def _as_lines(page: Document, text: str) -> LexborNode:
    node = page.tree.create_node("pre")
    node.insert_child(text)
    return node
