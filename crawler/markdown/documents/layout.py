"""From the lines of a PDF's pages to headings, paragraphs, items and code, without running headers and page numbers."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from crawler.markdown.documents import Paragraph

_EDGE_LINES = 3  # at the top and at the bottom of a page, that may be running ones
_MARGIN = 0.15  # of a page's height
_FEWEST_REPEATS = 3  # pages
_HEADING_LINES = 3
_LONGEST_HEADING = 150  # characters
_LARGER = 1.15  # than the body's type, for a heading
_NEW_PARAGRAPH = 1.15  # times the usual distance between lines
_NUMBERING = re.compile(r"(?:\w+ )?(?:[\dA-Z]|[IVXLC]+)[\d.]*[:)]? ").match  # "2.1 ", "Appendix A "
_BULLET = re.compile(r"[•◦▪‣●■–*\uf0a7\uf0b7-] +").match
_NUMBERED = re.compile(r"\d{1,3}[.)] ").match
_LEADER = re.compile(r"(?:\. ?){6,}+")  # the dots that lead to a page number
_ROMAN_NUMERAL = re.compile(r"\b[ivxl]+$|^[ivxl]+\b")


@dataclass(eq=False)
class Line:
    """Places are in points, from the bottom left corner."""

    text: str
    left: float
    right: float
    y: float
    last_y: float  # lower than `y` if a hyphen has joined the next line to it
    size: float
    is_code: bool
    level: int = 0  # of the heading that it is a part of


class Bookmark(NamedTuple):
    title: str
    level: int


@dataclass
class Page:
    lines: list[Line]  # in reading order
    bottom: float
    top: float
    bookmarks: list[Bookmark]


def paragraphs(pages: list[Page]) -> list[list[Paragraph]]:
    """Those of each page. The bookmarks say which lines are headings; without any, the size of the type does."""
    _drop_running_lines(pages)
    lines = [line for page in pages for line in page.lines]
    body_size = _commonest(Counter(line.size for line in lines for _ in range(len(line.text) // 20 + 1)))
    for page in pages:
        _mark_bookmarked(page)
    if not any(line.level for line in lines):
        _mark_large(lines, body_size)
    steps = (before.last_y - line.y for before, line in pairwise(lines) if before.size == line.size == body_size)
    spacing = _commonest(Counter(round(step, 1) for step in steps if step > 1)) / (body_size or 1)
    return [list(map(_paragraph, _groups(page.lines, min(spacing or 2, 2.5)))) for page in pages]


def _commonest(counts: Counter[float]) -> float:
    return counts.most_common(1)[0][0] if counts else 0


def _drop_running_lines(pages: list[Page]) -> None:
    """They stand in the margin, at a height where most lines repeat their words or count the pages."""
    signs = {line: set(_signs(line, number)) for number, page in enumerate(pages) for line in _in_margins(page)}
    counts = Counter(sign for each in signs.values() for sign in each)
    least = max(2, min(_FEWEST_REPEATS, len(pages)))
    running = {line for line, own in signs.items() if any(counts[sign] >= least for sign in own)}
    at_height = Counter(round(line.y) for page in pages for line in page.lines)
    running_at_height = Counter(round(line.y) for line in running)
    running = {line for line in running if 2 * running_at_height[round(line.y)] > at_height[round(line.y)]}
    for page in pages:
        if not running.issuperset(page.lines):  # or they are what the page has to say
            page.lines = [line for line in page.lines if line not in running]


def _in_margins(page: Page) -> Iterator[Line]:
    """The outermost lines, if an empty line or more sets them off from the rest."""
    margin = (page.top - page.bottom) * _MARGIN
    downwards = sorted(page.lines, key=lambda line: -line.y)
    for lines, edge in (downwards, page.top), (downwards[::-1], page.bottom):
        set_off = 0
        for count, line in enumerate(lines[:_EDGE_LINES], 1):
            if abs(line.y - edge) < margin and (count == len(lines) or abs(lines[count].y - line.y) > 1.8 * line.size):
                set_off = count
        yield from lines[:set_off]


def _signs(line: Line, page_number: int) -> Iterator[Hashable]:
    """What it would share with the running lines of other pages."""
    height = round(line.y)
    yield height, _ROMAN_NUMERAL.sub("", re.sub(r"\d+", "", line.text)).strip()
    for number in re.findall(r"^\d{1,5}\b|\b\d{1,5}$", line.text):
        yield height, int(number) - page_number


def _mark_bookmarked(page: Page) -> None:
    """A bookmark may lack the heading's number, and a heading may take several lines."""
    if not page.bookmarks:
        return
    by_text: dict[str, list[list[Line]]] = {}
    for start in range(len(page.lines)):
        for count in range(1, _HEADING_LINES + 1):
            text = " ".join(line.text for line in page.lines[start : start + count])
            for key in {_letters(text), _letters(_unnumbered(text))}:
                by_text.setdefault(key, []).append(page.lines[start : start + count])
    for title, level in page.bookmarks:
        key = _letters(title) if _letters(title) in by_text else _letters(_unnumbered(title))
        free = [run for run in by_text.get(key, ()) if key and not any(line.level for line in run)]
        for line in max(free, key=lambda run: min(line.size for line in run), default=[]):
            line.level = level


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _unnumbered(text: str) -> str:
    return text[number.end() :] if (number := _NUMBERING(text)) else text


def _mark_large(lines: list[Line], body_size: float) -> None:
    large = [line for line in lines if line.size >= _LARGER * body_size and any(map(str.isalpha, line.text))]
    levels = {size: level for level, size in enumerate(sorted({round(line.size) for line in large})[::-1], 1)}
    for line in large:
        line.level = levels[round(line.size)]


def _groups(lines: list[Line], spacing: float) -> Iterator[list[Line]]:
    """The lines of each paragraph. `spacing` is the usual distance between lines, as a multiple of their size."""
    group: list[Line] = []
    right = 0.0
    for line in lines:
        if group and _begins_anew(line, group[-1], max(right, line.right), spacing):
            yield group
            group, right = [], 0
        group.append(line)
        right = max(right, line.right)
    if group:
        yield group


def _begins_anew(line: Line, last: Line, right: float, spacing: float) -> bool:
    step, size = last.last_y - line.y, max(line.size, last.size)
    if line.level != last.level or _LEADER.search(last.text):
        return True
    if line.level:
        return step > 3 * size or bool(re.match(r"\d+\.\d", line.text))
    if abs(step) < size * 0.7:  # the same line, after a raised figure or a gap
        return False
    if line.is_code and last.is_code:
        return not 0 < step < 3 * size
    if not 0 < step <= _NEW_PARAGRAPH * spacing * size or _BULLET(line.text) or _NUMBERED(line.text):
        return True
    first_word = (line.right - line.left) * (len(line.text.partition(" ")[0]) + 2) / len(line.text or " ")
    had_room = last.right + min(first_word, 10 * size) < right - size
    return had_room or (line.is_code != last.is_code and (line.text[:1].isupper() or last.text.endswith(":")))


def _paragraph(lines: list[Line]) -> Paragraph:
    if not lines[0].level and all(line.is_code for line in lines):
        left = min(line.left for line in lines)
        indents = (round((line.left - left) / (0.55 * line.size or 1)) for line in lines)
        code = "\n".join(" " * min(indent, 40) + line.text for indent, line in zip(indents, lines, strict=True))
        return Paragraph(code, is_code=True)
    text = _LEADER.sub(" … ", " ".join(line.text for line in lines))
    if lines[0].level and len(text) <= _LONGEST_HEADING:
        return Paragraph(text, lines[0].level)
    bullet = _BULLET(text)
    return Paragraph(text[bullet.end() :], is_item=True) if bullet else Paragraph(text)
