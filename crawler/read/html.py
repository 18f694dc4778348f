"""An HTML page, and every place in it where a URL hides."""

import codecs
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import filterfalse
from typing import NamedTuple

from selectolax.lexbor import LexborCSSSelector, LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawler import limits
from crawler.model import ASSET, FRAME, LINK, Roles
from crawler.read import OverLimit, css, fields, menus, scripts
from crawler.read.decoding import decode_html
from crawler.read.nesting import check_nesting
from crawler.read.scripts import Mention
from crawler.read.words_in_markup import count, holds
from crawler.urls import resolve, resolve_all

# Most titles are ASCII with no entity, after tags that can hide nothing. Those need no parser.
_PLAIN_TITLE = re.compile(
    rb"""(?:\s|<!doctype[^>]*>|<(?:html|head|meta|link)(?:\s(?:[^>"'=]|="[^"]*"|=(?!["'\s]))*+)?>)*+"""
    rb"<title>([\t\n\r -%'-;=-~]{0,500})</title>",
    re.I,
).match


class Syntax(Enum):
    URL = auto()
    SRCSET = auto()
    REFRESH = auto()
    CSS = auto()
    HTML = auto()  # an iframe's srcdoc
    MODULE = auto()
    IMPORT_MAP = auto()


class Reference(NamedTuple):
    """An attribute that holds URLs. For the text of a <style> or a <script>, `attribute` is empty."""

    node: LexborNode
    attribute: str
    value: str
    syntax: Syntax
    way: Roles
    import_map: Mapping[str, str] | None = None  # the page's, for a module

    def hrefs(self) -> list[str]:
        if self.syntax is Syntax.URL:
            return [self.value]
        if self.syntax is Syntax.CSS:
            return css.urls(self.value)
        if self.syntax is Syntax.HTML:
            inner = Document("", self.value).references()
            return [href for each in inner if each.syntax is not Syntax.HTML for href in each.hrefs()]
        return [mention.href for mention in self.mentions()]

    def mentions(self) -> Iterator[Mention]:
        """For any syntax but URL, CSS and HTML."""
        if self.syntax is Syntax.MODULE:
            return scripts.imports(self.value, self.import_map)
        if self.syntax is Syntax.IMPORT_MAP:
            return scripts.mapped_modules(self.value)
        spans = fields.srcset_spans if self.syntax is Syntax.SRCSET else fields.refresh_spans
        return (Mention(start, end, self.value[start:end]) for start, end in spans(self.value))


_MEDIA = {"img", "source", "video", "audio", "track", "script", "embed", "input", "iframe", "frame"}
_SVG = {"use", "image", "feImage", "feimage", "script"}
# attribute: (its syntax, the elements on which it counts; None for all)
_ATTRIBUTES: dict[str, tuple[Syntax, set[str] | None]] = {
    "href": (Syntax.URL, {"a", "area", "link"} | _SVG),
    "xlink:href": (Syntax.URL, {"a"} | _SVG),
    "src": (Syntax.URL, _MEDIA),
    "data-src": (Syntax.URL, _MEDIA),
    "data-lazy-src": (Syntax.URL, _MEDIA),
    "data-original": (Syntax.URL, {"img"}),
    "poster": (Syntax.URL, {"video"}),
    "data-poster": (Syntax.URL, {"video"}),
    "data": (Syntax.URL, {"object"}),
    "background": (Syntax.URL, {"body", "table", "tr", "td", "th"}),
    "srcset": (Syntax.SRCSET, _MEDIA),
    "data-srcset": (Syntax.SRCSET, _MEDIA),
    "data-lazy-srcset": (Syntax.SRCSET, _MEDIA),
    "imagesrcset": (Syntax.SRCSET, {"link"}),
    "srcdoc": (Syntax.HTML, {"iframe"}),
    "style": (Syntax.CSS, None),
}
# Lazy loaders take a background from these, on any element. Other scripts keep colours and names in them.
_LAZY_BACKGROUNDS = (
    *("data-src", "data-bg", "data-bg-src", "data-bg-image", "data-bg-hidpi", "data-bg-multi", "data-bgset"),
    *("data-background", "data-background-image", "data-background-src"),
)
_HOLDERS = {*_ATTRIBUTES, *_LAZY_BACKGROUNDS}
_ON_NO_ELEMENT: tuple[Syntax, set[str]] = (Syntax.URL, set())
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|bmp)(?!\w)", re.I).search
_PATH = re.compile(r"(?:https?:|\.{0,2})/[^\s()]++").fullmatch
_META_PICTURES = re.compile(r"(?:og|twitter):image(?::(?:url|secure_url|src))?|msapplication-tileimage", re.I).fullmatch
_WAYS = {"a": LINK, "area": LINK, "iframe": FRAME, "frame": FRAME}
_ELEMENTS = {"area", "link", "object", "style", "meta", "base", "title", "template", "select"} | _MEDIA | _SVG
# Asking a node for its tag's number costs a third of asking for its name, so the commonest are turned away by that.
_COMMON = "span div code li td p dd dt tr ul section em h1 h2 h3 h4 dl wbr br b strong i pre th table tbody path svg"
_new_node = LexborHTMLParser("").create_node
_COMMON_IDS, _ANCHOR_ID = frozenset(_new_node(tag).tag_id for tag in _COMMON.split()), _new_node("a").tag_id
_WITH_BACKGROUND = '[style*="("], [background]'
_LAZY_FAMILIES = (b"data-src", b"data-bg", b"data-background")
_ASSET_RELS = re.compile(r"stylesheet|icon|preload|manifest|startup-image")
_CODE_ENDINGS = (".js", ".mjs", ".css", ".json")
_NO_DOCUMENT_RELS = re.compile(r"preconnect|dns-prefetch|pingback|webmention")

# In a <template>, what a script is to fill in: {{ id }}, ${id}, <%= id %>, [[id]], $id, /:id, __ID__ or %id%.
_PLACEHOLDER = re.compile(r"[{<]|\[\[|\$[A-Za-z]|/:[A-Za-z]|__[A-Z]{2}|%(?![0-9A-Fa-f]{2})\w{1,40}%").search
_SELF_CLOSED = re.compile(r"<(script|title|textarea|style|iframe)(\s[^<>]*)?/>")


class _Engines(threading.local):
    """`tree.css` would build a selector engine for each page."""

    def __init__(self) -> None:
        self.selector = LexborCSSSelector()  # type: ignore[no-untyped-call]


_engines = _Engines()


def way_of_rel(rel: str) -> Roles | None:
    """How a <link> or a Link header leads to its URL; None if it names no document."""
    rel = rel.lower()
    if _ASSET_RELS.search(rel):
        return ASSET
    return None if _NO_DOCUMENT_RELS.search(rel) else LINK


class Document:
    """A parsed page. Raises OverLimit."""

    def __init__(self, url: str, text: str, encoding: str = "utf-8", utf8: bytes = b"") -> None:
        """`utf8` is the same text, if it is at hand: the parser would encode it again."""
        check_nesting(text, count(utf8, b"<") if utf8 else text.count("<"))
        self.url = url
        self.text = text
        self.encoding = encoding
        self.tree = LexborHTMLParser(utf8 or text, options=LexborDocumentOptions.WO_EVENTS)
        self.anchors: list[LexborNode] = []
        self._hrefs: list[str | None] | None = None
        self.elements: dict[str, list[LexborNode]] = defaultdict(list)
        self._named_metas: list[tuple[str, str]] | None = None
        self._in_templates: set[int] = set()
        nodes, notable = self._nodes_and_selector()
        if self.tree.root is not None:
            self._index(nodes, _engines.selector.find(notable, self.tree.root))
        for template in self.elements["template"]:  # grows as inner templates are found
            for content in template.template_fragments():
                nodes = content.css("*")
                if "shadowrootmode" not in template.attrs:  # that kind is shown as it stands
                    self._in_templates.update(node.mem_id for node in nodes)
                    nodes = [node for node in nodes if node.tag != "a" or not _PLACEHOLDER(node.attrs.sget("href"))]
                self._index(nodes, content.css(notable))

    @classmethod
    def from_bytes(cls, url: str, body: bytes, content_type: str) -> "Document":
        """`content_type` is the whole header, charset and all."""
        if len(body) > limits.HTML_BYTES:
            raise OverLimit(f"the page is larger than {limits.HTML_BYTES // limits.MB} MB")
        encoding, text = decode_html(body, content_type)
        if "xml" in content_type.lower():  # to an HTML parser, <script/> swallows the rest of the page
            return cls(url, _SELF_CLOSED.sub(r"<\1\2></\1>", text), encoding)
        is_clean_utf8 = encoding == "utf-8" and "\ufffd" not in text and not body.startswith(codecs.BOM_UTF8)
        return cls(url, text, encoding, body if is_clean_utf8 else b"")

    def _nodes_and_selector(self) -> tuple[list[LexborNode], str]:
        """What `_index` goes through. A selector with the names of `_ELEMENTS` would take longer."""
        return self.tree.tags("*"), _WITH_BACKGROUND + _lazy_selectors(self.tree.raw_html)

    def _index(self, nodes: list[LexborNode], selected: list[LexborNode]) -> None:
        """Keep the anchors and the `_ELEMENTS` among `nodes`, and all that are `selected`."""
        anchors, kept = self.anchors, {}
        for node in [node for node in nodes if node.tag_id not in _COMMON_IDS]:
            if node.tag_id == _ANCHOR_ID:
                anchors.append(node)
            elif node.tag in _ELEMENTS:
                kept[node.mem_id] = node
        for node in selected:
            kept[node.mem_id] = node
        for node in kept.values():
            self.elements[node.tag or ""].append(node)

    @property
    def hrefs(self) -> list[str | None]:
        """Of each of `anchors`, as the page came."""
        if self._hrefs is None:
            self._hrefs = [node.attrs.sget("href") or node.attrs.sget("xlink:href") for node in self.anchors]
        return self._hrefs

    @property
    def base(self) -> str:
        for node in self.elements.get("base", ()):
            if "href" in node.attrs:
                return resolve(self.url, node.attrs.sget("href") or "", self.encoding) or self.url
        return self.url

    @property
    def title(self) -> str:
        return _title(self.elements.get("title", []))

    def meta(self, *names: str) -> str:
        """The contents of the <meta> elements with one of these lower-case names."""
        if self._named_metas is None:
            found = [node.attributes for node in self.elements.get("meta", ())]
            self._named_metas = [
                (name.lower(), each.get("content") or "") for each in found if (name := each.get("name"))
            ]
        return ",".join([content for name, content in self._named_metas if name in names])

    def references(self) -> Iterator[Reference]:
        """Every attribute that holds a URL, and every <style>."""
        styled = {node.mem_id for node in self.elements.get("a", ())}
        for node in self.anchors:
            if node.mem_id not in styled:
                yield from references_of(node, "a")
        yield from self.references_outside_anchors()

    def references_outside_anchors(self) -> Iterator[Reference]:
        for tag, nodes in self.elements.items():
            for node in nodes if tag != "title" else ():
                if self._in_templates and node.mem_id in self._in_templates:
                    yield from filterfalse(_is_unfilled, references_of(node, tag))
                else:
                    yield from references_of(node, tag)
        if "script" in self.elements:
            yield from _modules_in(self.elements["script"])

    def search_files(self) -> list[str]:
        """Those that the scripts and settings written in the page name."""
        written = (node.text() for node in self.elements.get("script", ()) if node.first_child)
        return [name for text in written for name in scripts.search_files(text)]

    def links(self) -> dict[Roles, list[str]]:
        """The URLs that `references` lead to, by kind. Most are in plain anchors, which take a short cut."""
        hrefs: dict[Roles, list[str]] = defaultdict(list)
        hrefs[LINK] = list(filter(None, self.hrefs))
        for reference in self.references_outside_anchors():
            hrefs[reference.way] += reference.hrefs()
        base = self.base
        return {way: resolve_all(base, found, self.encoding) for way, found in hrefs.items() if found}


def _lazy_selectors(markup: bytes) -> str:
    """Those for lazy backgrounds are tried only if the page's text has their names."""
    families = tuple([start.decode() for start in _LAZY_FAMILIES if holds(markup, start)])
    names = [name for name in _LAZY_BACKGROUNDS if name.startswith(families)] if families else ()
    return "".join([f", [{name}]" for name in names if holds(markup, name.encode())])


def title_of(head: bytes, content_type: str) -> str:
    """From the start of a page that is not otherwise read."""
    if plain := _PLAIN_TITLE(head):
        return " ".join(plain[1].decode().split())
    text = decode_html(head, content_type)[1]
    return _title(LexborHTMLParser(text.partition("</title>")[0]).tags("title"))


def _title(elements: list[LexborNode]) -> str:
    return " ".join(elements[0].text()[:2000].split())[:500] if elements else ""


def _modules_in(elements: list[LexborNode]) -> Iterator[Reference]:
    """The import maps and modules that are written in the page."""
    import_map: dict[str, str] = {}
    for node in elements:
        kind = (node.attrs.get("type") or "").strip().lower()
        if kind == "importmap":
            for specifier, href in scripts.import_map(node.text()).items():
                import_map.setdefault(specifier, href)  # an earlier map wins
            yield Reference(node, "", node.text(), Syntax.IMPORT_MAP, ASSET)
        elif kind == "module" and "src" not in node.attrs:
            yield Reference(node, "", node.text(), Syntax.MODULE, ASSET, import_map)


def _is_unfilled(reference: Reference) -> bool:
    return any(_PLACEHOLDER(href) and not href.startswith("data:") for href in reference.hrefs())


def _syntax_of_background(name: str, value: str) -> Syntax | None:
    """None unless the value names a picture. A path in data-src may as well be markup for a script to fetch."""
    if "url(" in value:
        return Syntax.CSS
    is_picture = _PICTURE(value) or (name != "data-src" and _PATH(value))
    if not is_picture or value.lstrip().startswith(("{", "[", "<", "#")):
        return None
    return Syntax.SRCSET if name.endswith("set") else Syntax.URL


def references_of(node: LexborNode, tag: str) -> Iterator[Reference]:
    attributes = node.attributes
    if tag == "style":
        yield Reference(node, "", node.text(), Syntax.CSS, ASSET)
    elif tag == "select":
        yield from (Reference(each, "value", value, Syntax.URL, LINK) for each, value in menus.options_that_lead(node))
    elif tag == "meta" and (attributes.get("http-equiv") or "").strip().lower() == "refresh":
        yield Reference(node, "content", attributes.get("content") or "", Syntax.REFRESH, LINK)
    elif tag == "meta" and _META_PICTURES(attributes.get("property") or attributes.get("name") or ""):
        content = attributes.get("content") or ""
        if _PICTURE(content) or _PATH(content.strip()):
            yield Reference(node, "content", content, Syntax.URL, ASSET)
    for name, value in attributes.items():
        if name not in _HOLDERS or not value:
            continue
        syntax, tags = _ATTRIBUTES.get(name, _ON_NO_ELEMENT)
        if tags is not None and tag not in tags:
            if name in _LAZY_BACKGROUNDS and (lazy := _syntax_of_background(name, value)):
                yield Reference(node, name, value, lazy, ASSET)
            continue
        if syntax is not Syntax.URL:
            way: Roles | None = ASSET
        elif tag == "link":
            rel = attributes.get("rel") or ""
            way = ASSET if rel == "prefetch" and value.endswith(_CODE_ENDINGS) else way_of_rel(rel)
        else:
            way = _WAYS.get(tag, ASSET)
        if way and (way.link or value.strip()[:1] not in ("", "#")):
            yield Reference(node, name, value, syntax, way)
