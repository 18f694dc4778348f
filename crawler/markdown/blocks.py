"""Finished blocks of Markdown, and how a list, a quotation or a table is put together from those inside it."""

import re
from enum import IntEnum, auto
from itertools import dropwhile
from operator import attrgetter

from msgspec import Struct

RULE = "---"
WIDEST_SPAN = 50  # columns of one cell
_START_OF_A_LINE = re.compile(r"\n(?=[^\n])")  # of one that is not empty
_kind_of = attrgetter("kind")
_NAMES_A_MENU = re.compile(r"[#* ]*(table of contents|on this page|in this article)[:* ]*", re.I).fullmatch


class Kind(IntEnum):
    PARAGRAPH = auto()
    HEADING = auto()
    CODE = auto()
    LIST = auto()
    TERM = auto()
    DEFINITION = auto()
    OTHER = auto()


class Heading(Struct, gc=False):
    """What begins a section: a heading, or the terms of a definition."""

    level: int  # 0 for a definition
    titles: list[str]  # in Markdown
    anchors: list[str]  # empty if nothing in the page can be linked to there


class Block(Struct, gc=False):
    kind: Kind
    text: str
    heading: Heading | None = None
    depth: int = 0  # how many definitions that are sections it is in


class Cell(Struct, gc=False):
    blocks: list[Block]
    is_header: bool
    columns: int
    rows: int
    group: int  # tells its <thead> or <tbody> from the others; no cell spans two


def joined(blocks: list[Block]) -> str:
    if len(blocks) == 1:
        return blocks[0].text
    pieces: list[str] = []
    last = None
    for block in blocks:
        kind = block.kind
        pieces += ("\n" if kind is Kind.DEFINITION and last in (Kind.TERM, kind) else "\n\n", block.text)
        last = kind
    return "".join(pieces[1:])


def without_leftovers(blocks: list[Block]) -> list[Block]:
    """A menu that was left out can leave its caption behind, or the rule that set it off."""
    kept = [
        block
        for number, block in enumerate(blocks)
        if not _NAMES_A_MENU(block.text) or _has(blocks[number + 1 : number + 2], Kind.LIST, Kind.TERM)
    ]
    if kept and kept[-1].text == RULE:
        kept.pop()
    return kept[1:] if kept and kept[0].text == RULE else kept


def _hanging(marker: str, text: str, width: int = 0) -> str:
    if "\n" not in text:
        return marker + text
    return marker + _START_OF_A_LINE.sub("\n" + " " * (width or len(marker)), text)


def _has(blocks: list[Block], *kinds: Kind) -> bool:
    return not set(map(_kind_of, blocks)).isdisjoint(kinds)


def listed(items: list[list[Block]], first_number: int | None) -> list[Block]:
    """A list of whole sections is layout: as a list, it would indent their headings, tables and code."""
    items = [item for item in items if item]
    blocks = [block for item in items for block in item]
    if not items or (first_number is None and _has(blocks, Kind.HEADING)):
        return blocks
    texts = []
    for number, item in enumerate(items, first_number or 0):
        has_sublist = len(item) == 2 and item[0].kind is Kind.PARAGRAPH and item[1].text.startswith(("- ", "1. "))
        text = f"{item[0].text}\n{item[1].text}" if has_sublist else joined(item)
        texts.append(_hanging("- " if first_number is None else f"{number}. ", text))
    return [Block(Kind.LIST, ("\n\n" if any("\n\n" in text for text in texts) else "\n").join(texts))]


def term(blocks: list[Block]) -> list[Block]:
    return [Block(Kind.TERM, block.text) if block.kind is Kind.PARAGRAPH else block for block in blocks]


def definition(blocks: list[Block], follows_term: bool) -> list[Block]:
    """One that holds definitions of its own is not indented: where the syntax is unknown, that would make it code."""
    if not (blocks and follows_term) or blocks[0].kind is not Kind.PARAGRAPH or _has(blocks, Kind.TERM, Kind.HEADING):
        return blocks
    return [Block(Kind.DEFINITION, _hanging(": ", joined(blocks)))]


def footnote(label: str, blocks: list[Block]) -> list[Block]:
    return [Block(Kind.OTHER, _hanging(f"[^{label}]: ", joined(blocks), 4))]


def quoted(blocks: list[Block], first_line: str = "") -> list[Block]:
    lines = (first_line + joined(blocks)).split("\n")
    return [Block(Kind.OTHER, "\n".join(f"> {line}" if line else ">" for line in lines))] if blocks else []


def admonition(kind: str, blocks: list[Block]) -> list[Block]:
    says_only_its_kind = len(blocks) > 1 and blocks[0].text.strip("#*:! ").lower() == kind
    return quoted(blocks[says_only_its_kind:], f"[!{kind.upper()}]\n")


def table(rows: list[list[Cell]]) -> list[Block]:
    blocks = [block for row in rows for cell in row for block in cell.blocks]
    if not _fit_in_cells(blocks):
        return blocks
    rows = list(dropwhile(lambda row: not row, rows))
    return _table(_grid(rows), rows[0][-1].is_header)


def wrapped_table(cells: list[list[Block]], width: int) -> list[Block]:
    """From one run of cells, of which the first `width` are the headers."""
    if not _fit_in_cells(blocks := [block for cell in cells for block in cell]):
        return blocks
    texts = list(map(_one_line, cells))
    return _table([texts[start : start + width] for start in range(0, len(texts), width)], has_header=True)


def _fit_in_cells(blocks: list[Block]) -> bool:
    """A cell has only one line, so a table that holds longer code gives way to it."""
    code = Kind.CODE
    return bool(blocks) and not any(block.text.count("\n") > 2 for block in blocks if block.kind is code)


def _table(lines: list[list[str]], has_header: bool) -> list[Block]:
    width = max(map(len, lines))
    header = lines.pop(0) if has_header else []
    lines = [header + [""] * (width - len(header)), ["---"] * width, *(line for line in lines if any(line))]
    return [Block(Kind.OTHER, "\n".join(f"| {' | '.join(line)} |" for line in lines))]


def _grid(rows: list[list[Cell]]) -> list[list[str]]:
    """The text of each cell in its own column. The other places that a cell spans are empty."""
    lines = []
    covered_until: dict[int, int] = {}  # by column, the first row that no cell from above reaches
    group = None
    for number, row in enumerate(rows):
        if row and row[0].group != group:
            group, covered_until = row[0].group, {}
        line: list[str] = []
        for cell in row:
            while covered_until and covered_until.get(len(line), 0) > number:
                line.append("")
            if cell.rows > 1:
                # Or a long span in every row would make the table as wide as it is long.
                span = cell.rows if len(line) < WIDEST_SPAN else min(cell.rows, WIDEST_SPAN)
                covered_until |= dict.fromkeys(range(len(line), len(line) + cell.columns), number + span)
            line += [_one_line(cell.blocks)] + [""] * (cell.columns - 1)
        lines.append(line)
    return lines


def _one_line(blocks: list[Block]) -> str:
    is_simple = len(blocks) == 1 and blocks[0].kind is Kind.PARAGRAPH
    text = (blocks[0].text if is_simple else "\n".join(map(_in_cell, blocks))).replace("|", "\\|")
    return "<br>".join(line.strip() for line in text.split("\n") if line) if "\n" in text else text


def _in_cell(block: Block) -> str:
    if block.kind is Kind.CODE:
        code = block.text.split("\n")[1].strip()
        fence = block.text.rpartition("\n")[2]
        return f"{fence} {code} {fence}" if "`" in code else f"`{code}`"
    return block.text.lstrip("# ") if block.kind is Kind.HEADING else block.text
