"""Working on finished Markdown of our own, where what is inside code must stay as it is."""

import re
from collections.abc import Callable
from functools import lru_cache

# A code span or a fence, whose backticks are more than any run inside it. Each length is spelt out, because Python 3.11
# fails on a group that captures inside a possessive repeat.
_CODE = "`(?:[^`]++`|{}|`{{6,}}+(?:[^`]++|`{{1,6}}+(?!`))*+`++)".format(
    "|".join(f"{'`' * more}(?!`)(?:[^`]++|`{{1,{more}}}+(?!`))*+`++" for more in range(1, 6))
)
_ADDRESS = r"(?:[^\s()\\]++|\\.|\([^\s()]*+\))*+"
_TO_THE_ANCHOR = r"""(?:[!"$-'*-\[\]-~]++|\\.|\([^\s()#]*+\))*+"""  # `links.destination` leaves only ASCII
# Each passes over all else in one match, so that Python is called only for what it looks for.
_UP_TO_ADDRESS = re.compile(rf"((?:[^`\]\\]++|\\.?|{_CODE}|`++|\](?!\(http))*+(?:\]\()?)({_TO_THE_ANCHOR})", re.S)
_WEB_ADDRESS = re.compile(rf"\]\((?<!\\..)(http{_TO_THE_ANCHOR})")
_UP_TO_NOTE = re.compile(rf"(?:[^`\[\\]++|\\.?|{_CODE}|`++|\[(?!\^))*+(?P<note>\[\^)?", re.S)
# The end of a link is found here too, as its address may hold escapes. Where each branch of a pattern begins with a
# plain character, the search skips to those.
_VERBATIM = re.compile(rf"\\([!-/:-@\[-`{{-~])|{_CODE}|``*+|\$\$\n([^$]*+)\$\$|\](\(){_ADDRESS}\)")
_LINK = re.compile(r"!?\[([^\[\x01]*+)\x01")
_MARKS = re.compile(r"\*\**+|~~|</?(?:sub|strong|em|del|b|i)>|</sup>")
_LINE_MARKS = re.compile(r"^ *+(?:> ?)*+(?:#{1,6} |: |\|(?: --- \|)++\n)?", re.M)
_SIGNS = re.compile(r"[\\`*\[\]<_&](?:(?<![_&])|(?<=_)(?<![^\W_]_)|(?<=&)(?=#?\w+;))")  # a class first is quickest


def label(text: str) -> str:
    """Plain text for the inside of square brackets."""
    return _SIGNS.sub(lambda sign: "\\" + sign[0], " ".join(text.split()))


def is_only_headings(markdown: str) -> bool:
    return markdown.startswith("##") and all(line.startswith("##") for line in markdown.split("\n") if line)


@lru_cache(maxsize=64)  # cutting measures a piece several times
def plain(markdown: str) -> str:
    """The text alone: no link addresses, no escapes, and no marks of emphasis, code or headings."""
    verbatim: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        escaped, formula, link_end = match.groups("")
        if link_end:
            return "\x01"
        code = match[0]
        verbatim.append(escaped or (formula if code[0] == "$" else _without_fence(code)))
        return "\0"

    prose = _LINE_MARKS.sub("", _VERBATIM.sub(set_aside, markdown))
    for _ in "image", "link around it":
        prose = "".join(_LINK.split(prose)) if "\x01" in prose else prose
    pieces = _MARKS.sub("", prose).replace("<br>", " ").replace("<sup>", "^").replace("\x01", "").split("\0")
    return "".join([piece + kept for piece, kept in zip(pieces, [*verbatim, ""], strict=True)]).strip()


def _without_fence(code: str) -> str:
    """In a block, the first line names the language, and the last holds only the margin of the closing fence."""
    return code.partition("\n")[2].rpartition("\n")[0] if "\n" in code else code.strip("`").strip()


def relinked(markdown: str, new_address: Callable[[str], str], *, quotes_links: bool = True) -> str:
    """With the address of each web link and image replaced. Its anchor stays.

    It is several times quicker if the caller knows that no code in it quotes a link in Markdown's syntax.
    """
    if quotes_links:
        found = _UP_TO_ADDRESS.findall(markdown)
        return "".join([before + new_address(address) if address else before for before, address in found])
    parts = _WEB_ADDRESS.split(markdown)
    parts[1::2] = map("](".__add__, map(new_address, parts[1::2]))
    return "".join(parts)


def with_note_prefix(markdown: str, prefix: str) -> str:
    """A footnote's label holds for a whole file, so pages that share one need labels of their own."""
    if "[^" not in markdown:
        return markdown
    return _UP_TO_NOTE.sub(lambda match: match[0] + prefix if match["note"] else match[0], markdown)
