"""What each tool answers. It is text that holds the URLs, and is short enough for a model's context."""

from collections.abc import Iterable
from itertools import islice

from crawler.api.shelf import Hit, Opening, Reading, Shelf
from crawler.errors import ConfigError

_LONGEST = 20_000  # characters
_FOR_THE_OUTLINE = 2_500  # of those, where a page is cut
_LONGEST_TITLE = 120


def search(shelf: Shelf, query: str, limit: int) -> str:
    hits = shelf.search(query, limit)
    if not hits:
        return "Nothing matches. Try other words, or list the pages."
    shown, left = _fitting(map(_hit_as_text, hits), _LONGEST)
    return "\n".join(shown) + (f"\n{left} more hits are left out. Add words to narrow the search." if left else "")


def _hit_as_text(hit: Hit) -> str:
    return f"{hit.url}\n{' > '.join(heading[:_LONGEST_TITLE] for heading in hit.headings)}\n{hit.snippet}\n"


def pages(shelf: Shelf, pattern: str, start: int) -> str:
    lines = (f"{url} {title[:_LONGEST_TITLE]}".rstrip() for url, title in islice(shelf.pages(pattern), start, None))
    shown, left = _fitting(lines, _LONGEST)
    if not shown:
        return f"No {'further ' * bool(start)}page's URL holds {pattern!r}. Only * is a wildcard."
    rest = f"\n\n{left:,} more. For those, narrow the pattern, or call pages again with start={start + len(shown)}."
    return "\n".join(shown) + (rest if left else "")


def read(shelf: Shelf, url: str, start: int) -> str:
    reading, openings = shelf.read(url)
    markdown = reading.markdown
    if start and start >= len(markdown):
        raise ConfigError(f"start is past the end: {reading.url} has {len(markdown):,} characters")
    end = _end_of_piece(markdown, start, openings)
    answer = f"Source: {reading.url}\n\n{markdown[start:end].strip()}"
    if end == len(markdown):
        return answer
    return f"{answer}\n\n{_about_the_rest(reading, end, [each for each in openings if each.at >= end and each.url])}"


def _end_of_piece(markdown: str, start: int, openings: list[Opening]) -> int:
    """At a section if that leaves the piece half full, and otherwise at a paragraph, a line or a word."""
    if len(markdown) - start <= _LONGEST:
        return len(markdown)
    last = start + _LONGEST - _FOR_THE_OUTLINE
    first = (start + last) // 2
    at_section = max((each.at for each in openings if first <= each.at <= last), default=-1)
    places = [at_section, *(markdown.rfind(gap, first, last) for gap in ("\n\n", "\n", " "))]
    return next((place for place in places if place > 0), last)


def _about_the_rest(reading: Reading, end: int, later: list[Opening]) -> str:
    lines = (f"#{each.url.partition('#')[2]} {each.title[:_LONGEST_TITLE]}".rstrip() for each in later)
    shown, left = _fitting(lines, _FOR_THE_OUTLINE)
    outline = ["Later sections, each of which `read` takes after the page's URL:", *shown] if shown else []
    outline += [f"and {left:,} more"] if left else []
    more = f"{len(reading.markdown) - end:,} more characters"
    return "\n".join(["---", *outline, f"Cut here. For the rest ({more}), read the same URL with start={end}."])


def _fitting(lines: Iterable[str], room: int) -> tuple[list[str], int]:
    """The first lines that fit, and how many are left."""
    shown: list[str] = []
    left = 0
    for line in lines:
        room -= len(line) + 1
        if room >= 0 or not shown:
            shown.append(line)
        else:
            left += 1
    return shown, left
