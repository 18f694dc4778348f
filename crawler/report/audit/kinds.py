"""The kinds of finding, with those that hurt a site most first, and what to do about each."""

from enum import StrEnum


class Kind(StrEnum):
    MIXED_CONTENT = "mixed-content"
    BAD_CANONICAL = "bad-canonical"
    MISSING_TITLE = "missing-title"
    NOINDEX = "noindex"
    BAD_HREFLANG = "bad-hreflang"
    DUPLICATE_CONTENT = "duplicate-content"
    ORPHAN = "orphan"
    REDIRECT_CHAIN = "redirect-chain"
    DUPLICATE_TITLE = "duplicate-title"
    MISSING_H1 = "missing-h1"
    MISSING_ALT = "missing-alt"
    MISSING_DESCRIPTION = "missing-description"
    DUPLICATE_DESCRIPTION = "duplicate-description"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Kind.MIXED_CONTENT: "Load it over https, as browsers block or rewrite http on a secure page.",
    Kind.BAD_CANONICAL: "Name one canonical URL: the final address of a page that may be indexed.",
    Kind.MISSING_TITLE: "Add a <title> that says what the page is about.",
    Kind.NOINDEX: "If the page should be found by search engines, remove the noindex.",
    Kind.BAD_HREFLANG: "Give each language one code, such as en-GB, and one working page that links back.",
    Kind.DUPLICATE_CONTENT: "Redirect the copies to one URL, or name it as their canonical URL.",
    Kind.ORPHAN: "Link to the page, or take it out of the sitemap.",
    Kind.REDIRECT_CHAIN: "Redirect straight to the last URL, and link to that one.",
    Kind.DUPLICATE_TITLE: "Give each page a title of its own.",
    Kind.MISSING_H1: "Put the page's main heading in an <h1>.",
    Kind.MISSING_ALT: 'Describe each image in its alt attribute, or write alt="" if it is decoration.',
    Kind.MISSING_DESCRIPTION: 'Add a <meta name="description"> of a sentence or two for search results.',
    Kind.DUPLICATE_DESCRIPTION: "Give each page a description of its own.",
}
