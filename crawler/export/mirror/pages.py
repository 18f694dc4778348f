"""A page, made to work from disk."""

import re
from html import escape
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.export.mirror import scripts
from crawler.export.mirror.links import Linker
from crawler.export.mirror.text import rewrite_css, rewrite_mentions, splice
from crawler.model import ASSET, LINK
from crawler.read.html import Document, Reference, Syntax
from crawler.read.routes import Routes
from crawler.store.folder import CrawlFolder, Record

_DOCTYPE = re.compile(r"(?:\s|<!--.*?-->|<\?[^>]*>)*+(<!doctype[^>]*>)", re.I | re.S)
_CHARSET = re.compile(r"charset\s*+=[\s\"']*+([\w-]+)", re.I)
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-zA-Z][\w:-]*+)([^<>]*)/>")
_NO_ACTIONS = "This link is switched off in the copy, since it could change the live site."
_STALE_PRAGMAS = ("content-type", "content-security-policy")  # a policy's 'self' does not cover a file


def rewrite(folder: CrawlFolder, record: Record, linker: Linker) -> bytes:
    """In UTF-8. Raises OverLimit."""
    page = folder.document(record)
    if record.content_type != "text/html" and not record.rendered:  # XHTML: to an HTML parser, <div/> stays open
        page = Document(page.url, _SELF_CLOSED.sub(r"<\1\2></\1>", page.text), page.encoding)
    linker.resolve_from(page.base, page.encoding, is_own=page.base == page.url)
    scripts.adapt(page, record, linker)
    if page.encoding != "utf-8":
        _keep_script_encoding(page, record)
    _relink(page, linker, Routes(page) if record.rendered else None)
    _move_headers_in(page, record, linker)
    return _serialise(page).encode(errors="replace")


def _relink(page: Document, linker: Linker, routes: Routes | None = None, *, is_inline: bool = False) -> None:
    symbols: dict[tuple[int, str], None] = {}
    for reference in page.references():
        node, attribute, value, syntax, way, _ = reference
        if way == LINK and syntax is Syntax.URL:  # nearly all are
            route = routes.of(value) if routes else None
            new = linker.href(value, False) if node.tag == "link" else linker.link(value, route)
        elif syntax is Syntax.HTML:
            new = value if is_inline else _rewrite_inline_page(value, linker)
        else:
            new = _rewrite_value(reference, linker)
            if syntax is not Syntax.CSS and way == ASSET:
                _drop_origin_checks(reference, linker)
            if node.tag == "use" and "#" in value and (sprite := linker.place(value).id):
                symbols[sprite, unquote(fragment := value.partition("#")[2])] = None
                new = "#" + fragment
        if new is None:
            del node.attrs[attribute]
            node.attrs["title"] = _NO_ACTIONS
        elif new != value:
            _set(node, attribute, new)
    for form in page.tree.tags("form"):
        if action := form.attrs.get("action"):
            form.attrs["action"] = linker.href(action, False)
    for base in page.elements.get("base", ()):
        if "href" in base.attrs:
            del base.attrs["href"]
    _inline_symbols(page, list(symbols), linker.folder)


def _rewrite_value(reference: Reference, linker: Linker) -> str:
    value, is_asset = reference.value, reference.way == ASSET
    if reference.syntax is Syntax.URL:
        return linker.href(value, is_asset)
    if reference.syntax is Syntax.CSS:
        return rewrite_css(value, linker)
    if reference.syntax in (Syntax.MODULE, Syntax.IMPORT_MAP):
        return rewrite_mentions(value, reference.mentions(), linker)
    return splice(value, [(start, end, linker.href(href, is_asset)) for start, end, href in reference.mentions()])


def _rewrite_inline_page(markup: str, linker: Linker) -> str:
    _relink(inner := Document("", markup), linker, is_inline=True)
    return _serialise(inner)


def _set(node: LexborNode, attribute: str, value: str) -> None:
    if attribute:
        node.attrs[attribute] = value
        return
    for child in list(node.iter(include_text=True)):
        child.decompose()
    node.insert_child(value)


def _drop_origin_checks(reference: Reference, linker: Linker) -> None:
    """A browser refuses a file that it is told to check, as files have no origin."""
    attributes = reference.node.attrs
    checks = [name for name in ("integrity", "crossorigin") if name in attributes]
    if checks and any(linker.place(href).name for href in reference.hrefs()):
        for name in checks:
            del attributes[name]


def _inline_symbols(page: Document, symbols: list[tuple[int, str]], folder: CrawlFolder) -> None:
    """For the same reason, <use> cannot reach into another file."""
    found = []
    for sprite in dict.fromkeys(sprite for sprite, _ in symbols):
        if record := folder.by_id(sprite):
            wanted = {name for owner, name in symbols if owner == sprite}
            nodes = Document.from_bytes(record.url, folder.body(record), "").tree.css("svg [id], svg[id]")
            found += [node.html or "" for node in nodes if node.id in wanted or "gradient" in (node.tag or "").lower()]
    if found and page.tree.body:
        holder = f'<svg width="0" height="0" style="position:absolute"><defs>{"".join(found)}</defs></svg>'
        page.tree.body.insert_child(_element(holder))


def _keep_script_encoding(page: Document, record: Record) -> None:
    """A script is read in its page's encoding, which is about to change."""
    if label := _CHARSET.search(f"{record.headers.get('content-type', '')} {page.text[:4096]}"):
        for script in page.elements.get("script", ()):
            if "src" in script.attrs and "charset" not in script.attrs:
                script.attrs["charset"] = label[1]


def _move_headers_in(page: Document, record: Record, linker: Linker) -> None:
    """A file has no headers, so the page itself must say what they did."""
    for meta in page.elements.get("meta", ()):
        if "charset" in meta.attrs or (meta.attrs.get("http-equiv") or "").strip().lower() in _STALE_PRAGMAS:
            meta.remove(recursive=False)
    if (head := page.tree.head) is None:
        return
    if refresh := record.headers.get("refresh"):
        refresh = _rewrite_value(Reference(head, "", refresh, Syntax.REFRESH, LINK), linker)
        head.insert_child(_element(f'<meta http-equiv="refresh" content="{escape(refresh)}">'))
    (head.first_child.insert_before if head.first_child else head.insert_child)(_element('<meta charset="utf-8">'))


def _element(markup: str) -> LexborNode:
    return LexborHTMLParser(markup).css("meta, svg")[0]


def _serialise(page: Document) -> str:
    """Makes good what the serialiser loses: a legacy doctype, which sets the layout mode, and a leading newline."""
    for tag in ("pre", "textarea"):
        for node in page.tree.tags(tag):
            if (first := node.first_child) and first.is_text_node and (first.text_content or "").startswith("\n"):
                first.insert_before("\n")
    doctype = _DOCTYPE.match(page.text)
    return (f"{doctype[1]}\n" if doctype else "") + ((page.tree.root and page.tree.root.html) or "")
