"""Ordinary words that hint at what a part of a page is for, in groups. A set of groups is an int with a bit for each.

No group decides anything by itself: the forest has learned what each is worth. Changing one means training it again.
"""

import re
from functools import lru_cache

from crawler.read.content.elements import words_of

# In a tag, a class, an id or a role.
NAMES = {
    "menu": "nav navbar navigation menu submenu megamenu dropdown drawer offcanvas toolbar topbar",
    "header": "header masthead head",
    "footer": "footer foot bottom colophon contentinfo",
    "sidebar": "sidebar side aside rail complementary secondary",
    "widget": "widget widgets module",
    "comments": "comment comments commentlist respond discussion",
    "related": "related recommended recommendations recommendation similar popular trending recent latest also "
    "upsell upsells recirc suggested more recently",
    "sharing": "share sharing social follow print",
    "advert": "ad ads advert advertisement sponsor sponsored promo promotion banner affiliate",
    "appeal": "cta newsletter subscribe subscription signup optin donate contact",
    "overlay": "modal popup overlay dialog lightbox popover toast tooltip",
    "legal": "cookie cookies consent gdpr privacy legal copyright disclaimer disclosure",
    "author": "author bio byline avatar profile user username member",
    "details": "meta metadata date time published posted stats count",
    "tags": "tag tags categories category topics badge label",
    "trail": "breadcrumb breadcrumbs crumbs pagination pager paging prev previous next",
    "contents": "toc contents outline jump",
    "form": "form search login register input field fieldset",
    "filter": "filter filters facet facets sort refinement refinements swatch variant option options",
    "cart": "cart checkout shipping delivery wishlist payment buy",
    "action": "button btn buttons actions controls vote reaction reactions like link links",
    "main": "main primary",
    "article": "article entry story blog",
    "body": "content body",
    "prose": "prose markdown rich richtext wysiwyg rte editor paragraph text copy",
    "post": "post message reply answer thread topic",
    "signature": "signature sig",
    "quote": "quote blockquote testimonial testimonials",
    "product": "product products sku",
    "price": "price pricing money",
    "description": "description desc overview specs specifications spec features feature intro summary lead",
    "review": "review reviews rating ratings stars",
    "card": "card cards tile teaser item excerpt preview",
    "list": "list grid listing results collection feed archive",
    "slider": "slider carousel slide slides swiper gallery marquee",
    "folded": "faq faqs accordion tab tabs tabpanel collapse question details",
    "hero": "hero",
    "title": "title heading headline subtitle",
    "caption": "caption figcaption figure credit image photo video media",
    "hidden": "hidden hide none invisible mobile",
    "notes": "references footnotes footnote citation sources bibliography",
    "section": "section",
}
# At the start of a text, or of the heading above it.
PHRASES = {
    "related": "related similar popular trending recent recently latest recommended also more explore other",
    "comments": "comment comments reply replies responses thoughts",
    "appeal": "subscribe newsletter signup inbox email join donate",
    "account": "login log sign register account password",
    "sharing": "share follow tweet pin",
    "legal": "copyright © reserved privacy cookies cookie terms policy affiliate commission disclaimer",
    "contact": "contact call touch demo started ready today free",
    "author": "author by written about writer editor",
    "date": "posted published updated ago min edited joined",
    "onward": "read view see learn next previous back click load show",
    "shop": "cart shop buy shipping delivery returns sale stock order",
    "filter": "filter filters sort results categories tags archives",
    "review": "reviews review rating stars verified helpful customers",
    "questions": "faq faqs questions asked what how why",
    "closing": "conclusion summary final takeaways references sources",
    "contents": "contents table",
    "facts": "description details specifications features overview",
    "advert": "advertisement sponsored",
    "self": "we our us",
    "reader": "you your",
    "writer": "i my",
}
# As the type of a page, in Open Graph or schema.org.
PAGE_TYPES = {
    "article": "article posting",
    "product": "product offer",
    "list": "collection group search",
    "thread": "discussion qa comment",
    "questions": "faq",
    "service": "service software business",
    "recipe": "recipe",
}
_OPENING = 80  # characters of a text that are searched for phrases
_WORD = re.compile(r"[a-z©]+")


def _bits(groups: dict[str, str]) -> dict[str, int]:
    bits: dict[str, int] = {}
    for number, words in enumerate(groups.values()):
        for word in words.split():
            bits[word] = bits.get(word, 0) | 1 << number
    return bits


_NAME_BITS, _PHRASE_BITS, _TYPE_BITS = _bits(NAMES), _bits(PHRASES), _bits(PAGE_TYPES)


def _groups(words: list[str], bits: dict[str, int]) -> int:
    found = 0
    for word in bits.keys() & words:
        found |= bits[word]
    return found


@lru_cache(maxsize=8192)
def name_groups(name: str) -> int:
    return _groups(words_of(name), _NAME_BITS)


def phrase_groups(text: str) -> int:
    return _groups(_WORD.findall(text[:_OPENING].lower()), _PHRASE_BITS)


def type_groups(types: str) -> int:
    return _groups(words_of(types), _TYPE_BITS)
