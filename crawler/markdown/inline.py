"""The text of one paragraph, with its emphasis, code and links.

Until a paragraph is finished, our own markup stands between pairs of NULs, which the HTML parser never lets through.
So the site's text can be told from it, and is tidied and escaped once, with its neighbours in view.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property, partial

from crawler.markdown.formulas import TEX_IN_TEXT, inline_formula, unwrapped

Wrap = Callable[[str], str]

LINE_BREAK = "\ud800"  # no parsed text holds a lone surrogate
_SPACES = f" \n\t\r\xa0{LINE_BREAK}"
_NUL = "\0"
_MAY_BE_MARKUP = re.compile(r"[\\`*_<\]&~$\[]").search
# One class of characters comes first, as that lets a search skip ahead; then each says when it would be markup.
_MARKUP = re.compile(
    r"""[\\`*_<\]\[&~] (?: (?<=[\\`*]) | (?<=_)(?:(?<![^\W_]_)|(?!_*[^\W_])) | (?<=<)(?!=?\s)
        | (?<=\])(?=[(:]) | (?<=\[)(?=[\^!]) | (?<=&)(?=\#?\w+;) | (?<=~)(?=~) )""",
    re.X,
)
_OPENS_A_BLOCK = re.compile(r"(?:#{1,6}|[+:-])(?= |$)|[>|]|[=:-][ =:|-]*$|\d{1,9}(?=[.)](?: |$))").match
_SIGNS = {"*": "em", "**": "strong", "~~": "del"}  # each with the tag that stands in where it would not be read
_HAS_SIGN_WITHIN_A_WORD = re.compile(r"\0[*~](?<=[^ ]..)[*~]?\0(?=[^ ])", re.S).search
_BLOCK_SIGNS = "#+:->|=0123456789"
_BACKTICKS = re.compile(r"`+").findall
_HAS_WORD = re.compile(r"\w").search


def markup(text: str) -> str:
    return f"\0{text}\0"


def wrapped(text: str, wrap: Wrap) -> str:
    """Markdown allows no space just inside a span's marks, so that stays outside."""
    core = text.strip(_SPACES)
    if core is text or not core:
        return wrap(core) if core else text
    before, _, after = text.partition(core)
    return before + wrap(core) + after


class Paragraph:
    """Gathers pieces of text. A span that is still open when a paragraph ends goes on in the next."""

    def __init__(self, has_tex: Callable[[], bool]) -> None:
        self.pieces: list[str] = []
        self._spans: list[tuple[int, Wrap]] = []
        self._look_for_tex = has_tex

    @cached_property
    def _has_tex(self) -> bool:
        return self._look_for_tex()

    def open_span(self, wrap: Wrap) -> None:
        self._spans.append((len(self.pieces), wrap))

    def close_span(self) -> None:
        self._wrap(*self._spans.pop())

    def _wrap(self, start: int, wrap: Wrap) -> None:
        if start < len(pieces := self.pieces):
            pieces[start:] = (wrapped("".join(pieces[start:]), wrap),)

    def take(self) -> str:
        """The Markdown of what was gathered."""
        if self._spans:
            for start, wrap in reversed(self._spans):
                self._wrap(start, wrap)
            self._spans = [(0, wrap) for _, wrap in self._spans]
        text = " ".join("".join(self.pieces).split())
        self.pieces.clear()
        if not text:
            return ""
        if _NUL in text:
            # Neighbours of one kind become one, and a link after an exclamation mark must not become an image.
            merged = text.replace("`\0\0`", "")
            parts = (merged.replace("!\0[\0", "\0\\![\0") if "!" in text else merged).split(_NUL)
            if _MAY_BE_MARKUP(prose := _NUL.join(parts[::2])):
                parts[::2] = self._escape(prose).split(_NUL)
            if "*" in text and "\0\0*" in text:
                _merge_emphasis(parts)
            if ("*" in text or "~" in text) and _HAS_SIGN_WITHIN_A_WORD(text):
                _keep_signs_readable(parts)
            text = "".join(parts)
        elif _MAY_BE_MARKUP(text):
            text = self._escape(text)
        if LINE_BREAK not in text:
            return _as_line(text) if text[0] in _BLOCK_SIGNS else text
        lines = "\n".join(_as_line(line.strip()) for line in text.split(LINE_BREAK)).strip()
        return "\n\n".join(each.replace("\n", "  \n") for each in re.split(r"\n\n+", lines))

    def _escape(self, prose: str) -> str:
        if ("$" not in prose and "\\" not in prose) or not self._has_tex:
            return escape(prose)
        parts = TEX_IN_TEXT.split(prose)
        parts[::2] = map(escape, parts[::2])
        parts[1::2] = (inline_formula(unwrapped(tex.replace(LINE_BREAK, " "))) for tex in parts[1::2])
        return "".join(parts)


def escape(text: str) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], text)


def _merge_emphasis(parts: list[str]) -> None:
    for end in range(1, len(parts) - 2, 2):
        if parts[end] in ("*", "**") and not parts[end + 1] and parts[end + 2] == parts[end]:
            parts[end] = parts[end + 2] = ""


def _keep_signs_readable(parts: list[str]) -> None:
    """Markdown takes a sign for text if it has a letter outside it and punctuation inside, as in `**Note:**see`."""
    opened: dict[str, int] = {}
    pairs = []
    for at in range(1, len(parts), 2):
        if (sign := parts[at]) not in _SIGNS:
            continue
        if (start := opened.pop(sign, None)) is None:
            opened[sign] = at
        elif not (at == start + 2 and parts[at - 1][:1].isalnum() and parts[at - 1][-1:].isalnum()):
            pairs.append((start, at))
    for start, end in sorted(pairs):  # the outer first, as it is the inner one's neighbour
        if not (_move_punctuation_out(parts, start, 1) and _move_punctuation_out(parts, end, -1)):
            tag = _SIGNS[parts[start]]
            parts[start], parts[end] = f"<{tag}>", f"</{tag}>"


def _move_punctuation_out(parts: list[str], sign: int, inward: int) -> bool:
    """False if it is in the sign's way and cannot be moved, being markup itself."""
    inner, outer = _beside(parts, sign, inward), _beside(parts, sign, -inward)
    if inner is None or outer is None:
        return True
    inside, outside = parts[inner][::inward], parts[outer][::inward]  # as if the sign were an opening one
    if not _is_break(inside[0]) or _is_break(outside[-1]):
        return True
    length = next((at for at, character in enumerate(inside) if not _is_break(character)), 0)
    if inner % 2 or not length or not {"$", "\\"}.isdisjoint(inside[: length + 1]):
        return False
    parts[inner], parts[outer] = inside[length:][::inward], (outside + inside[:length])[::inward]
    return True


def _beside(parts: list[str], sign: int, step: int) -> int | None:
    """The nearest part that has something, other than more of the same sign."""
    places = range(sign + step, len(parts) if step > 0 else -1, step)
    return next((at for at in places if parts[at] and not (at % 2 and parts[at][0] == parts[sign][0])), None)


def _is_break(character: str) -> bool:
    """White space, a line break, or what CommonMark calls punctuation."""
    return character in _SPACES or unicodedata.category(character)[0] in "PSZ"


def _as_line(line: str) -> str:
    if not (match := _OPENS_A_BLOCK(line)):
        return line
    at = match.end() if line[0].isdigit() else 0
    return f"{line[:at]}\\{line[at:]}"


def as_heading(markdown: str) -> str:
    """There a leading number opens no list, but a closing # would be lost."""
    text = " ".join(markdown.split())
    return (
        re.sub(r"^(\d+)\\(?=[.)])", r"\1", re.sub(r" (#+)$", r" \\\1", text)) if "\\" in text or "#" in text else text
    )


def _emphasised(sign: str, text: str) -> str:
    if not _HAS_WORD(text):
        return text
    if LINE_BREAK not in text:
        return f"\0{sign}\0{text.strip()}\0{sign}\0"
    lines = (line.strip() for line in text.split(LINE_BREAK))
    return LINE_BREAK.join(line and f"\0{sign}\0{line}\0{sign}\0" for line in lines)


def _tagged(tag: str, text: str) -> str:
    return text if "\0[" in text else f"\0<{tag}>\0{text}\0</{tag}>\0"  # a raised link is a note, and no power


bold, italic, struck = (partial(_emphasised, sign) for sign in ("**", "*", "~~"))
raised, lowered = partial(_tagged, "sup"), partial(_tagged, "sub")


def code(text: str) -> str:
    """Links inside it stay links, each with its own code span."""
    if LINE_BREAK in text:
        return LINE_BREAK.join(wrapped(line, code) for line in text.split(LINE_BREAK))
    if _NUL not in text:
        return _code_span(text)
    parts = text.split(_NUL)
    parts[::2] = [wrapped(part, _code_span) if part.strip(", \n") else part for part in parts[::2]]
    return _NUL.join(parts)


def _code_span(text: str) -> str:
    if "`" not in text:
        return f"\0`{text}`\0"
    fence = "`" * (max(map(len, _BACKTICKS(text))) + 1)
    return f" \0{fence} {text} {fence}\0 "


def link(url: str, text: str) -> str:
    if "[" in text or "]" in text:
        parts = text.split(_NUL)
        parts[::2] = (part.replace("[", markup("\\[")).replace("]", markup("\\]")) for part in parts[::2])
        text = _NUL.join(parts)
    return f"\0[\0{text.replace(LINE_BREAK, ' ')}\0]({url})\0"
