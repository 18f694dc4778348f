"""Cutting our own Markdown to a size: between blocks if that is enough, else between lines, sentences or words.

A code block, a formula, a table's row and a link are never cut, so a piece can be larger than the size.
"""

import re
import zlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from crawler.markdown.syntax import is_only_headings, plain

# What may stand before a block that is inside a list, a quotation, a definition or a footnote.
_MARGIN = r"(?:[ >]|[-:] |\d+\. |\[\^\w+\]: )*"
_FENCE = re.compile(rf"{_MARGIN}(`{{3,}}(?=[^`]*$)|\$\$$)").match
_ROW = re.compile(rf"{_MARGIN}\| ").match
_RULE_UNDER_HEADER = re.compile(rf"{_MARGIN}\| --- \|").match
# With the space after it. A code span, the text of a link and a formula count as part of one word.
_WORD = re.compile(
    r"(?:\\.|``.+?``+|`[^`]+`|\[(?:\\.|[^\]\\]){0,500}\]\(|\$[^$\s][^$]{0,500}\$|[^\s。！？])*[\s。！？]*"
)
_SENTENCE_END = re.compile(r"[.!?。！？]\W*$").search
_LONGEST_WORD = 50  # characters; more, with no markup, is a script that puts no spaces between its words
_HEADER_TO_ROW = 4  # a header may be repeated above a row that is so many times shorter


class _Atom(NamedTuple):
    text: str  # with the white space after it
    header: str = ""  # of its table, which a piece that starts with it repeats


def cut(markdown: str, size: int) -> Iterator[str]:
    """`size` measures a piece's plain text."""
    if len(markdown) <= size or _length(markdown) <= size:
        yield markdown
        return
    for run in _runs(list(_blocks(markdown)), size):
        yield from _packed(run, size)


def _length(markdown: str) -> int:
    """Of the plain text, with the white space after it."""
    return len(plain(markdown)) + len(markdown) - len(markdown.rstrip())


def _runs(blocks: list[list[str]], size: int) -> Iterator[list[list[str]]]:
    """Split at the best place, and each half again, until each run fits or is one block.

    How good a place is depends only on the text around it. Filling each piece in turn would let one new paragraph
    shift all the later pieces, and each of those would have to be embedded again.
    """
    texts = list(map("".join, blocks))
    starts = [0, *accumulate(map(_length, texts))]
    seen: Counter[str] = Counter()
    merits = {}
    for at, (before, text) in enumerate(pairwise(texts), 1):
        if not is_only_headings(before):
            stands_alone = not (before.rstrip().endswith(":") or text.startswith((" ", ">", "```", "$$")))
            seen[text] += 1
            merits[at] = stands_alone, starts[at + 1] - starts[at], zlib.crc32(f"{seen[text]}{text}".encode())
    cuts = [0, len(blocks)]
    for at in sorted(merits, key=merits.__getitem__, reverse=True):
        after = bisect(cuts, at)
        if starts[cuts[after]] - starts[cuts[after - 1]] - len("\n\n") > size:
            cuts.insert(after, at)
    return (blocks[start:end] for start, end in pairwise(cuts))


def _packed(blocks: list[list[str]], size: int) -> Iterator[str]:
    piece, length = "", 0
    for atom in _atoms(blocks, size):
        whole = _length(atom.text)
        needed = whole - (len(atom.text) - len(atom.text.rstrip()))
        is_full = piece.strip() and length + needed > size
        if is_full and (not is_only_headings(piece) or (needed <= size and length > size / 4)):
            yield _tidy(piece)
            piece, length = atom.header, _length(atom.header)
        piece += atom.text
        length += whole
    if piece.strip():
        yield _tidy(piece)


def _atoms(blocks: list[list[str]], size: int) -> Iterator[_Atom]:
    for number, block in enumerate(blocks):
        room = size - (_length(blocks[0][0]) if number == 1 and blocks[0][0].startswith("#") else 0)
        if _fits(text := "".join(block), room):
            yield _Atom(text)
            continue
        header = ""
        for line in block:
            if _ROW(line):
                is_first_row = line.count("\n") > 2 or (not header and line.rstrip().count("\n") == 2)
                # A long header over short rows would be nearly all of every piece.
                repeats = not is_first_row and len(header) <= max(size // 2, _HEADER_TO_ROW * len(line))
                yield _Atom(line, header if repeats else "")
                header = "".join(line.splitlines(keepends=True)[:2]) if is_first_row else header
            elif _fits(line, room) or _FENCE(line.partition("\n")[0]):
                yield _Atom(line)
            else:
                yield from map(_Atom, _sentences(line, room))


def _fits(markdown: str, size: int) -> bool:
    return len(markdown) <= size or len(plain(markdown)) <= size


def _blocks(markdown: str) -> Iterator[list[str]]:
    """The lines between blank ones. A whole fence counts as one line, and so does a table down to its first row."""
    block: list[str] = []
    fence, joins_header = "", False
    for line in markdown.split("\n"):
        if fence:
            block[-1] += line + "\n"
            fence = "" if line.lstrip(" >") == fence else fence
        elif not line and block:
            block[-1] += "\n"
            yield block
            block = []
        elif block and ((is_rule := bool(_RULE_UNDER_HEADER(line))) or joins_header):
            block[-1] += line + "\n"
            joins_header = is_rule
            continue
        else:
            block.append(line + "\n")
            fence = match[1] if (match := _FENCE(line)) else ""
        joins_header = False
    if block:
        yield block


def _sentences(line: str, size: int) -> Iterator[str]:
    """One that is too long comes word by word."""
    words: list[str] = []
    for match in _WORD.finditer(line):
        words.append(word := match[0])
        if not word or _SENTENCE_END(word[-8:]):
            if _fits("".join(words), size):
                yield "".join(words)
            else:
                yield from (part for each in words for part in _parts(each, size))
            words = []


def _parts(word: str, size: int) -> list[str]:
    is_unspaced_text = len(word) > max(size, _LONGEST_WORD) and not word.isascii() and not re.search(r"[`\[$\\]", word)
    return list(word) if is_unspaced_text else [word]


def _tidy(piece: str) -> str:
    """A piece that starts inside a list item loses that item's indentation, which would make it code."""
    lines = piece.strip("\n").rstrip().split("\n")
    indent = len(lines[0])
    for number, line in enumerate(lines):
        if line:
            indent = min(indent, len(line) - len(line.lstrip(" ")))
            lines[number] = line[indent:]
    return "\n".join(lines)
