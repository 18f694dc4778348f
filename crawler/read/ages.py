"""The ages on a page, such as "5 minutes ago". They grow by themselves, and are no change to it."""

import re

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import TEXT
from crawler.read.html import Document

_ANY_AGE = "some time"
_UNIT = (
    r"(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year)s?|(?:sekunde|minute|stunde|woche)n?|(?:tag|monat|jahr)(?:en)?"
    r"|(?:seconde|heure|jour|semaine|an)s?|mois|(?:segundo|minuto|hora|d[ií]a|semana|a[nñ]o)s?|m[eê]s(?:es)?"
)
_AMOUNT = r"(?:(?:about|almost|over|less than) )?(?:\d{1,4}|an?|a few|eine[mr]|une?|un[ao]) ?"
_SPAN = rf"\b{_AMOUNT}(?:{_UNIT})\b(?:,? {_AMOUNT}(?:{_UNIT})\b){{0,3}}".replace(" ?", r"\s?")
_is_span = re.compile(rf"{_SPAN}|just now|now|today|yesterday|last (?:week|month|year)", re.I).fullmatch
_AGE = re.compile(rf"{_SPAN}(?= ago\b| atrás)|(?:(?<=\bvor )|(?<=\bil y a )|(?<=\bhace )|(?<=\bhá )){_SPAN}", re.I)
_MOMENT = re.compile(r"\d:\d\d|\d([-/.])\d++\1\d")
_LONGEST = 40  # characters of an element that shows only an age


def level_ages(page: Document) -> None:
    """Make them all read alike. This is done to the tree, as their lengths sway what is taken for the main content."""
    body = page.tree.body
    for node in [each for each in body.traverse(include_text=True) if each.tag == TEXT] if body else ():
        text = node.text_content or ""
        shown = text.strip()
        if 0 < len(shown) <= _LONGEST and _is_span(shown.removesuffix(" ago")) and _names_a_moment(node.parent):
            node.replace_with(_ANY_AGE)
        elif (levelled := _AGE.sub(_ANY_AGE, text)) != text:
            node.replace_with(levelled)


def _names_a_moment(element: LexborNode | None) -> bool:
    """A bare "30 days" may be a term or a price, unless its element says when it began."""
    attributes = element.attributes if element else {}
    return bool(_MOMENT.search(attributes.get("datetime") or attributes.get("title") or ""))
