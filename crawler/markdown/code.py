"""A code block's text and language, whatever a highlighter has wrapped around them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawler.read.content.elements import HEADINGS, NEVER_READ, TEXT, Attributes, is_unread, words_of

_LANGUAGE = r"([\w+#.-]{1,30})"
_ANYWHERE = re.compile(rf"(?:^|\s)(?:language-|(?:\w+-)?highlight-(?:source-|lang-)?|brush: ?){_LANGUAGE}")
# On a wrapper, `lang-en` and `code block` mean something else.
_ON_THE_BLOCK = re.compile(rf"(?:^|\s)(?:lang-|src-){_LANGUAGE}|^(?:sourceCode|code|hljs) (\w+)$")
_NO_LANGUAGE = frozenset(("auto", "default", "none", "plaintext", "undefined", "block", "wrap", "wrapper", "container"))
_WRAPPERS = 7  # a gutter's table puts this many between the block and the element that names its language
_PROSE = HEADINGS | {"p", "ul", "ol", "main", "article", "section"}
_LINE_CLASS = re.compile(r"(?:^|[\s_-])line(?:\s|$)").search
_UNSELECTABLE = re.compile(r"user-select:\s*none").search
_CODE_WORDS = frozenset(("code", "fragment", "highlight", "snippet", "listing"))
_FENCE_LIKE = re.compile(r"`{3,}").findall


def fenced(code: str, language: str) -> str:
    fence = "`" * (max(map(len, _FENCE_LIKE(code))) + 1) if "```" in code else "```"
    return f"{fence}{language}\n{code}\n{fence}"


def is_named_as_code(name: str) -> bool:
    return not _CODE_WORDS.isdisjoint(words_of(name))


def is_run_of_lines(node: LexborNode) -> bool:
    """Whether it is a code block that has a <div> for each line, and no <pre>."""
    children = [child for child in node.iter() if child.is_element_node]
    are_lines = (child.tag == "div" and _LINE_CLASS(child.attrs.get("class") or "") for child in children)
    return bool(children) and all(are_lines)


def stands_alone(code: LexborNode) -> bool:
    """Whether a <code> has several lines and nothing beside it, so that it is a block without a <pre>."""
    first = code.first_child
    if first is None or first.next is None or not any(child.tag in ("br", "div") for child in code.iter()):
        return False
    parent = code.parent
    is_alone = parent is not None and parent.tag in ("div", "p") and parent.text(strip=True) == code.text(strip=True)
    return is_alone and code.css_first("a[href], pre") is None


def code_in(block: LexborNode) -> str:
    """A line ends at a newline, at a <br>, or with the element that holds it, but only once."""
    if (only := block.first_child) is not None and only.next is None and (plain := only.text_content):
        return plain.rstrip("\n")
    pieces: list[str] = []
    owes_newline = False
    stack: list[tuple[Iterator[LexborNode], int | None]] = [(block.iter(include_text=True), None)]
    while stack:
        for node in stack[-1][0]:
            tag = node.tag or "-comment"
            if tag in (TEXT, "br"):
                text = "\n" if tag == "br" else node.text_content or ""
                pieces.append("\n" + text if owes_newline and not text.startswith("\n") else text)
                owes_newline = False
            elif tag not in NEVER_READ and not _is_decoration(node, tag, attributes := node.attributes):
                is_line = tag in ("div", "p", "li", "tr") or "data-line" in attributes
                is_line = is_line or bool(_LINE_CLASS(attributes.get("class") or ""))
                if is_line and owes_newline:
                    pieces.append("\n")
                    owes_newline = False
                stack.append((node.iter(include_text=True), len(pieces) if is_line else None))
                break
        else:
            if (start := stack.pop()[1]) is not None:
                if pieces[start:] == [" "]:  # keeps an empty line from collapsing
                    pieces.pop()
                owes_newline = len(pieces) == start or not pieces[-1].endswith("\n")
    return "".join(pieces).rstrip("\n")


def _is_decoration(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    if tag == "a":  # in code, `#` is no permalink
        return "line" in f"{attributes.get('href')} {attributes.get('class')}" and node.text().strip().isdigit()
    if "style" in attributes and _UNSELECTABLE(attributes["style"] or "") and node.text().strip().isdigit():
        return True
    return is_unread(node, tag, attributes)


def is_gutter(cell: LexborNode) -> bool:
    """Whether a table's cell holds only the line numbers of the code in the next."""
    after = cell.next
    while after is not None and not after.is_element_node:
        after = after.next
    return after is not None and after.css_first("pre") is not None and "".join(cell.text().split()).isdigit()


def language_of(block: LexborNode) -> str:
    inner = next((child for child in block.iter() if child.tag == "code"), block)
    if language := _named_on(inner, is_block=True) or _named_on(block, is_block=True):
        return language
    wrapper = block.parent
    for _ in range(_WRAPPERS):
        if wrapper is None or wrapper.tag == "body" or any(child.tag in _PROSE for child in wrapper.iter()):
            break
        if language := _named_on(wrapper, is_block=False):
            return language
        wrapper = wrapper.parent
    return ""


def _named_on(node: LexborNode, *, is_block: bool) -> str:
    if not (attributes := node.attributes):
        return ""
    get = attributes.get
    return _language_in(get("class") or "", get("data-language"), get("data-lang"), get("language"), is_block)


@lru_cache(maxsize=256)
def _language_in(name: str, data: str | None, short_data: str | None, own: str | None, is_block: bool) -> str:
    found = [data, short_data, *_ANYWHERE.findall(name)]
    if is_block:
        found += [own, *("".join(groups) for groups in _ON_THE_BLOCK.findall(name))]
    return next((each for each in found if each and each not in _NO_LANGUAGE and re.fullmatch(_LANGUAGE, each)), "")
