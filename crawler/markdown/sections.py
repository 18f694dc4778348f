"""Joining blocks into one text, and noting where in it each section starts and ends."""

from crawler.markdown.blocks import Block, joined
from crawler.markdown.text import Section


def assemble(blocks: list[Block]) -> tuple[str, list[Section]]:
    """A heading's section lasts until a heading of its level or above. A definition's lasts as long as it does."""
    sections: list[Section] = []
    open_sections: list[tuple[tuple[int, int], Section]] = []  # each after its depth and level
    texts, start = [], 0
    for run in _runs(blocks):
        heading = run[0].heading
        rank = (run[0].depth, heading.level) if heading else (run[0].depth + 1, 0)
        while open_sections and open_sections[-1][0] >= rank:
            open_sections.pop()[1].end = start
        if heading:
            sections.append(Section(start, start, heading.titles, heading.anchors))
            open_sections.append((rank, sections[-1]))
        texts.append(joined(run))
        start += len(texts[-1]) + len("\n\n")
    markdown = "\n\n".join(texts)
    for _, section in open_sections:
        section.end = len(markdown)
    return markdown, sections


def _runs(blocks: list[Block]) -> list[list[Block]]:
    """Cut wherever a section may start or end."""
    runs: list[list[Block]] = []
    depth = None
    for block in blocks:
        if block.heading or block.depth != depth:
            runs.append([])
            depth = block.depth
        runs[-1].append(block)
    return runs
