"""A part of a page as runs of plain text."""

from collections.abc import Iterator, Set

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import BLOCKS, NEVER_READ, TEXT, is_unread


def blocks_of(root: LexborNode, omitted: Set[int]) -> list[str]:
    return list(iter_blocks(root, omitted))


def iter_blocks(root: LexborNode, omitted: Set[int]) -> Iterator[str]:
    return filter(None, _blocks(root, omitted))


def _blocks(root: LexborNode, omitted: Set[int]) -> Iterator[str]:
    pieces: list[str] = []
    # The walk keeps its own stack, as pages nest deeper than Python can recurse.
    stack = [(root.iter(include_text=True), "body")]
    code_depth = 0
    while stack:
        for node in stack[-1][0]:
            tag = node.tag or "-comment"
            if tag in NEVER_READ or node.mem_id in omitted:
                continue
            if tag == TEXT:
                pieces.append(node.text_content or "")
            elif tag == "br":
                pieces.append("\n")
            elif not is_unread(node, tag, node.attributes):
                if tag in BLOCKS and not code_depth:
                    yield _take_prose(pieces)
                code_depth += tag == "pre"
                stack.append((node.iter(include_text=True), tag))
                break
        else:
            tag = stack.pop()[1]
            code_depth -= tag == "pre"
            if tag in BLOCKS and not code_depth:
                yield _take_code(pieces) if tag == "pre" else _take_prose(pieces)
            elif tag in BLOCKS and pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")


def _take_prose(pieces: list[str]) -> str:
    return " ".join(_take_code(pieces).split())


def _take_code(pieces: list[str]) -> str:
    text = "".join(pieces)
    pieces.clear()
    return text.rstrip().lstrip("\n")
