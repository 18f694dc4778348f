"""Finding the login forms of a page, and telling one from another."""

from selectolax.lexbor import LexborNode

from crawler.read.html import Document


def password_forms(document: Document) -> list[LexborNode]:
    """The forms that ask for exactly one password. Those with more register, or change it."""
    if not any(_is_password(node) for node in document.elements.get("input", ())):
        return []
    return [form for form in document.tree.tags("form") if sum(map(_is_password, form.css("input"))) == 1]


def _is_password(node: LexborNode) -> bool:
    return (node.attrs.get("type") or "").lower() == "password"


def form_signature(form: LexborNode) -> str:
    """The names of the fields that a person fills in. Hidden ones vary with where the form is shown."""
    typed = (node.attrs for node in form.css("input") if (node.attrs.get("type") or "").lower() != "hidden")
    return " ".join(sorted({each.get("name") or "?" for each in typed}))
