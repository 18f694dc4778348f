"""How a text is cut into the passages that are searched, and a query into its terms."""

import json
import re
import unicodedata
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from crawler.markdown.syntax import plain
from crawler.markdown.text import Part, Text
from crawler.store.text_index import Passage

# Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean. FTS5 would take a whole sentence of these for one word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
GAP = "\u200b"  # ends a word for FTS5, and is taken out of what is shown
_PASSAGE = 2500  # characters; in a longer row, words that have nothing to do with one another would meet
_MOST_TERMS = 16
_NUMBERING = re.compile(r"^(?:\w+ )?[A-Z]?[\d.]*\d[.:]? ")
_NAME_IN_A_TERM = re.compile(r"(?<![\w.:-])[\w.:-]++(?= ?\(|$|[,=])").search
_WORD = re.compile(r"\w+").findall
_HAS_WORD = re.compile(r"[^\W_]").search


class Term(NamedTuple):
    text: str
    is_required: bool  # it was typed in quotes

    @property
    def phrase(self) -> str:
        """For FTS5, which takes nothing in quotes for syntax."""
        return '"' + _spaced(self.text).replace('"', " ") + '"'


def terms_of(query: str) -> list[Term]:
    """Each word, and each phrase in double quotes. A run of a script without spaces gives each pair of characters."""
    query = re.sub("[\0\ud800-\udfff]", " ", query).replace("“", '"').replace("”", '"')
    terms = []
    for phrase, word in re.findall(r'"([^"]*)"|([^\s"]+)', unicodedata.normalize("NFKC", query)):
        terms.append(Term(phrase, True))
        for at, run in enumerate(_UNSPACED_RUN.split(re.sub(r"['’]s$", "", word))):
            pairs = [run[start : start + 2] for start in range(len(run) - 1)] if at % 2 else []
            terms += [Term(each, False) for each in pairs or [run]]
    return list(dict.fromkeys(term for term in terms if _HAS_WORD(term.text)))[:_MOST_TERMS]


def name_token(name: str) -> str:
    """One word that stands for a whole name, and that no stemming changes: `json.dump` is not `json.dumps`."""
    words = _WORD(unicodedata.normalize("NFKC", name).lower())
    return f"n{zlib.crc32(' '.join(words).encode()):x}0"


def underscored(text: str) -> list[str]:
    """Its names such as `max_size`."""
    return [word for word in dict.fromkeys(_WORD(text)) if "_" in word] if "_" in text else []


def mention_token(name: str) -> str:
    """One word that stands for a name with underscores in a body, which FTS5 would split."""
    return f"m{zlib.crc32(name.lower().encode()):x}0"


def _spaced(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(lambda run: GAP + GAP.join(run[0]) + GAP, unicodedata.normalize("NFKC", text))


def passages_of(text: Text, demerit: int) -> Iterator[Passage]:
    """The passages of each section of a text. A long section gives several."""
    is_first = True
    for part in text.parts() if text.markdown else [Part(text.url, [text.title], "", [])]:
        own = [text.title] * is_first + [plain(title) for section in part.opens for title in section.titles]
        names = list(dict.fromkeys(map(name_token, _names(own, part))))
        heading, context = " ".join(own or part.headings[-1:]), " ".join(part.headings[:-1])
        headings = json.dumps(part.headings, ensure_ascii=False)
        for body in _pieces(plain(part.markdown)):
            tokens = " ".join([*names, *map(mention_token, underscored(body))])
            yield Passage(tokens, _spaced(heading), _spaced(context), _spaced(body), part.url, headings, demerit)
            names = []
        is_first = False


def _names(titles: list[str], part: Part) -> Iterator[str]:
    """What a reader may know a section by: its heading, the name that it defines, and its anchor."""
    names = [anchor for section in part.opens for anchor in section.anchors]
    for title in titles:
        yield (title := _NUMBERING.sub("", title))
        yield re.split(" [—–:-] ", title)[0]
        if (defined := _NAME_IN_A_TERM(title)) and (len(title.split()) == 1 or title[defined.end() :].strip()):
            names.append(defined[0])
    for name in names:
        steps = re.split(r"\.|::", name)[-4:]
        yield from (" ".join(steps[start:]) for start in range(len(steps)))


def _pieces(body: str) -> Iterator[str]:
    """The body in pieces of about the same length, each cut at the end of a line if one is near."""
    start, length = 0, len(body) // (len(body) // _PASSAGE + 1) + 1
    while len(body) - start > length * 5 // 4:
        least = start + length
        ends = (body.find(gap, least, least + length // 4) for gap in "\n ")
        end = next((end for end in ends if end > 0), least)
        yield body[start:end]
        start = end
    yield body[start:]
