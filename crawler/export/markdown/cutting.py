"""Cutting our own Markdown to a size: between blocks if that is enough, else between lines, sentences or words.

A code block, a formula, a table's row and a link are never cut, so a piece can be larger than the size.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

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
    if len(markdown) <= size:
        yield markdown
        return
    piece = ""
    for atom in _atoms(markdown, size):
        if piece.strip() and len(piece) + len(atom.text.rstrip()) > size:
            fits_alone = len(atom.text.rstrip()) <= size
            if not is_only_headings(piece) or (fits_alone and len(piece) > size / 4):
                yield _tidy(piece)
                piece = atom.header
        piece += atom.text
    if piece.strip():
        yield _tidy(piece)


def is_only_headings(markdown: str) -> bool:
    return all(line.startswith("##") for line in markdown.split("\n") if line)


def _atoms(markdown: str, size: int) -> Iterator[_Atom]:
    for number, block in enumerate(_blocks(markdown)):
        room = size - (len(markdown.partition("\n")[0]) + 2 if number == 1 and markdown.startswith("#") else 0)
        if len(text := "".join(block)) <= room:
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
            elif len(line) <= room or _FENCE(line.partition("\n")[0]):
                yield _Atom(line)
            else:
                yield from map(_Atom, _sentences(line, room))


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
            if sum(map(len, words)) <= size:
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
