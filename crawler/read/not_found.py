"""Telling a "not found" notice that was served as a good page from an article on the subject.

A notice has a heading or an opening sentence that says so and nothing else, and has little more to say.
"""

import re
from collections.abc import Iterator
from itertools import chain
from urllib.parse import unquote

from crawler.read.html import Document
from crawler.read.main_text import main_blocks
from crawler.urls import path_of

_LONGEST_PAGE = 500_000  # characters of markup, with all of a site's menus
_LONGEST_HEADING = 120
_SMALL_PAGE = 8000  # characters of markup; only so small a page is searched for a sentence, as that is slow
_OPENING_BLOCKS = 3
_MOST_WORDS = 100  # an apology, a search form and a few suggestions
# Each starts with a plain character, so that a search can pass over all others.
_SAYINGS = (
    r"404\b(?<!\w404)|not found|nothing (?:was )?(?:found|here)|no such page|no longer exists"
    r"|c(?:an ?not|an't|ould not|ouldn't) (?:be found|find)|unable to (?:be found|find)|does(?: not|n't) exist",
    r"nicht gefunden|existiert nicht|introuvable|non trouvée?|n'existe pas|no encontrad[ao]|no existe",
    r"não encontrad[ao]|non trovat[ao]|niet gevonden|nie znaleziono|nie istnieje|nenalezena|hittades inte",
    r"ikke (?:funnet|fundet)|ei löytynyt|bulunamadı|tidak ditemukan|không tìm thấy|δεν βρέθηκε",
    r"не найден[ао]?|не знайден[ао]|не существует|غير موجودة?|לא נמצא",
    r"見つかりません(?:でした)?|未找到|找不到|不存在|찾을 수 없습니다",
)
_SAYS_SO = re.compile("|".join(_SAYINGS))
# All that a notice adds to its saying. "Module not found" names a subject, and so is an article.
_PADDING = re.compile(
    r"\b(?:wh?o+ps|o+ps|uh|oh|hm+|sorry|error|http|we|we're|it|the|this|that|a|you|you're|are|were|is|was|be|but|looks|like"
    r"|seems|looking|for|what|requested|page|file|url|document|content|resource|article|post|product|item"
    r"|fehler|die|diese|seite|wurde|erreur|la|cette|esta|p[aá]gina|erro|errore|fout|błąd|stron[ay]|stránka|sidan|siden?"
    r"|sivua|sayfa|halaman|trang|η|σελίδα|ошибка|страница|сторінк[ау]|الصفحة|הדף|페이지를)\b"
    r"|お探しの|ページ[がは]|页面|頁面|[\W_]"
)
_BETWEEN_PARTS = re.compile(r"\s[-–—·•»/]\s|[|:]")  # as in "Page not found | Acme"
_BETWEEN_SENTENCES = re.compile(r"[.!?。]")
_A_PAGE = re.compile(
    r"\bpage\b|seite|p[aá]gina|страниц|ページ|页面", re.I
)  # a list of statuses says "404 Not Found" too
_NAMES_THE_SUBJECT = re.compile(r"(?<!\d)404(?!\d)|not.?found", re.I)
_PART_OF_A_PAGE = re.compile(r"\.(?:css|m?js|png|jpe?g|gif|webp|avif|ico|woff2?|ttf|mp[34]|webm)$", re.I)


def is_notice(page: Document) -> bool:
    if len(page.text) > _LONGEST_PAGE:
        return False
    if not any(map(_says_only_that, chain(_headings(page), _opening_sentences(page)))):
        return False
    return sum(map(_words_in, main_blocks(page))) <= _MOST_WORDS


def names_the_subject(url: str) -> bool:
    """Whoever links to /404.html or /errors/not-found gets what they meant."""
    return bool(_NAMES_THE_SUBJECT.search(unquote(path_of(url))))


def stands_in_for_a_file(page: Document) -> bool:
    """Whether markup came from the address of a picture, a script or a stylesheet."""
    return bool(_PART_OF_A_PAGE.search(path_of(page.url))) and page.text.lstrip().startswith("<")


def _headings(page: Document) -> list[str]:
    nodes = page.tree.tags("h1") or page.tree.tags("h2") or page.tree.tags("body")
    return [page.title, *(node.text(separator=" ", strip=True) for node in nodes[:2])]  # the first may be the site's


def _opening_sentences(page: Document) -> Iterator[str]:
    """Those that speak of a page."""
    body = page.tree.body if len(page.text) <= _SMALL_PAGE else None
    text = _folded(body.text(separator=" ")) if body else ""
    if _SAYS_SO.search(text):
        for block in main_blocks(page)[:_OPENING_BLOCKS]:
            yield from filter(_A_PAGE.search, _BETWEEN_SENTENCES.split(block))


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


def _says_only_that(heading: str) -> bool:
    if len(heading) > _LONGEST_HEADING:
        return False
    parts = _BETWEEN_PARTS.split(_folded(heading))
    return any(_SAYS_SO.search(part) and not _PADDING.sub("", _SAYS_SO.sub(" ", part)) for part in parts)


def _words_in(text: str) -> int:
    """Some scripts put no spaces between words."""
    return max(len(text.split()), len(text.encode()) // 10)
