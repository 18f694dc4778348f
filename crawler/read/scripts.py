"""The files that scripts, import maps and web app manifests name, and where in the text each is named."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

_URL_LIKE = ("./", "../", "/", "http://", "https://")  # any other specifier is for an import map to place
# Most scripts are turned away by these. They are two because a pattern that starts with a word is searched fastest.
_SIGNS_OF_IMPORTS = (
    re.compile(r"""import\s*+(?:\(\s*+["'/]|["'](?:\.{0,2}/|http))"""),
    re.compile(r"""from\s*+["'](?:\.{0,2}/|http)"""),
)
_STRING = r""" "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? """
_COMMENT = r"//[^\n]*+ | /\*.*?(?:\*/|\Z)"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_BINDINGS = rf"(?:(?!(?:from{_GAP}[\"']|import\b|export\b))[\w$]++|[\s,*{{}}]++|{_COMMENT}){{0,4000}}+"
_SPECIFIER = r"""["'](?P<{}>[^"'\\\s]{{1,2000}}+)["']"""
# Comments, strings, templates and regular expressions are matched only so as to be passed over. A slash is taken to
# begin a regular expression where no value has just ended.
_TOKEN = rf"""(?=[ie"'`/=(,:!&|?])(?:
        (?<![\w$.]) (?: import{_GAP} | (?:import|export)\b{_BINDINGS}from{_GAP} ) {_SPECIFIER.format("static")}
      | (?<![\w$.]) import\s*+\({_GAP} {_SPECIFIER.format("called")} \s*+[,)]
      | {_COMMENT} | {_STRING} | `(?:[^`\\]++|\\.)*+`?
      | [=(,:!&|?]\s*+ /(?![/*])(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]|\\.){{0,2000}}+\]){{1,200}}+/
    )"""
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?', re.S)
# A search box loads its index, and the code that reads it, by an address that it puts together from such a string.
_END_OF_SEARCH_FILE = re.compile(r"""earch[\w./-]{0,100}?\.js(?:on)?(?=["'`])""")
_SEARCH_FILE = re.compile(r"""["'`}]([\w./-]*[sS]earch[\w./-]*)\Z""")
_MOST_SEARCH_FILES = 10


class Mention(NamedTuple):
    start: int
    end: int
    href: str  # what the text from start to end stands for


Finder = Callable[[str], Iterator[Mention]]


def is_script(content_type: str) -> bool:
    return content_type.endswith(("javascript", "ecmascript"))


def is_code_or_data(url: str, content_type: str) -> bool:
    return url.endswith((".js", ".json")) and content_type.endswith(("script", "json"))


def imports(script: str, import_map: Mapping[str, str] | None = None) -> Iterator[Mention]:
    """Static imports, and calls of import() with a plain string."""
    if not import_map and not any(sign.search(script) for sign in _SIGNS_OF_IMPORTS):
        return
    for token in re.finditer(_TOKEN, script, re.X | re.S):  # compiled only if it is needed
        if token.lastgroup:
            href = _mapped(token[token.lastgroup], import_map or {})
            if href.startswith(_URL_LIKE):
                yield Mention(*token.span(token.lastgroup), href)


def search_files(script: str) -> list[str]:
    """The strings that name a script or JSON file with "search" in its path. What they are relative to is unknown."""
    ends = (match.end() for match in _END_OF_SEARCH_FILE.finditer(script))
    found = (_SEARCH_FILE.search(script, max(0, end - 200), end) for end in ends)
    return list(dict.fromkeys(match[1] for match in found if match))[:_MOST_SEARCH_FILES]


def _mapped(specifier: str, import_map: Mapping[str, str]) -> str:
    if specifier in import_map:
        return import_map[specifier]
    end = len(specifier)
    while (end := specifier.rfind("/", 0, end)) >= 0:  # the longest folder that the map names
        if (folder := specifier[: end + 1]) in import_map:
            return import_map[folder] + specifier[end + 1 :]
    return specifier


def as_specifier(href: str) -> str:
    return href if href.startswith(_URL_LIKE) else f"./{href}"


def import_map(text: str) -> dict[str, str]:
    """Its top-level entries."""
    return _strings(_object(_parse(text)).get("imports"))


def mapped_modules(text: str) -> Iterator[Mention]:
    """Every file of an import map. An entry that ends in a slash is a folder."""
    whole = _object(_parse(text))
    tables = map(_strings, [whole.get("imports"), *_object(whole.get("scopes")).values()])
    hrefs = {href for table in tables for href in table.values()}
    return _mentions(text, {href for href in hrefs if href.startswith(_URL_LIKE) and not href.endswith("/")})


def manifest_pictures(text: str) -> Iterator[Mention]:
    manifest = _object(_parse(text))
    owners = [manifest, *map(_object, _array(manifest.get("shortcuts")))]
    pictures = [each for owner in owners for key in ("icons", "screenshots") for each in _array(owner.get(key))]
    return _mentions(text, {src for each in pictures if (src := _strings(each).get("src"))})


def _mentions(text: str, hrefs: set[str]) -> Iterator[Mention]:
    """Where these are values in a JSON text."""
    for string in _JSON_STRING.finditer(text) if hrefs else ():
        if not string[2] and (value := _parse(string[0])) in hrefs:
            yield Mention(*string.span(1), value)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _strings(value: object) -> dict[str, str]:
    return {key: text for key, text in _object(value).items() if isinstance(text, str)}
