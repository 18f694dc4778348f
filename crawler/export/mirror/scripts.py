"""Which pages are better without their scripts on disk, and showing what those scripts would have revealed."""

import re
from functools import lru_cache
from html import escape
from importlib.resources import files

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.export.mirror.links import Linker
from crawler.markdown.tabs import tabs_in
from crawler.read import shown
from crawler.read.html import Document
from crawler.read.scripts import imports
from crawler.read.shell import is_shell
from crawler.store.folder import CrawlFolder, Record

# An app that routes by the address, and adopts the served markup, finds no route for a file's path and wipes the page.
_SIGNS_OF_AN_APP = frozenset({b"pushState", b"hydrat"})
_FOR_ROUTERS = f"<script>{files(__package__).joinpath('routers.js').read_text(encoding='utf-8')}</script>"
_SHOWN = (
    *("display:block", "visibility:visible", "opacity:1", "position:static"),
    *("height:auto", "max-height:none", "width:auto", "overflow:visible"),
)
_FOLDED = re.compile(r"display:\s*none|height:\s*0(?![.\d])").search
# Menus and dialogs open in the same way, and would cover the page.
_IN_THE_TEXT = ":is(main, article, [role=main]) :not(nav, header, aside, nav *, header *, aside *)"
_ACCORDION_BUTTONS = f"{_IN_THE_TEXT}[aria-expanded=false][aria-controls]:not([aria-haspopup], [role=combobox])"
_FOLDED_IN_THE_BROWSER = (
    f"{_IN_THE_TEXT}[{shown.SHOWN}={shown.FOLDED}]:is(div, section, p, dd, ul, ol):not([{shown.PANEL}])"
)
_POPUPS = ("menu", "dialog", "listbox", "tooltip")


def adapt(page: Document, record: Record, linker: Linker) -> None:
    """Before the page's links are rewritten."""
    scripts = [each for each in page.elements.get("script", ()) if "json" not in (each.attrs.get("type") or "")]
    has_modules = any(map(_is_or_loads_a_module, scripts))
    signs = set() if record.rendered else _signs_of(scripts, linker)
    # A rendered page holds their work already; run again, they would double or erase it.
    is_better_without = bool(scripts) and (record.rendered or (signs == _SIGNS_OF_AN_APP and not is_shell(page)))
    if is_better_without:
        for script in scripts:
            script.attrs["type"] = "text/plain"
        shown.place_streamed_parts(page)
    elif page.tree.head and (b"pushState" in signs or any("pushState" in script.text() for script in scripts)):
        page.tree.head.insert_child(LexborHTMLParser(_FOR_ROUTERS).css("script")[0])
    if is_better_without or has_modules:
        _show_every_tab(page)
        _unfold(page)


def _is_or_loads_a_module(script: LexborNode) -> bool:
    """No browser runs a module from disk."""
    return script.attrs.get("type") == "module" or any(imports(script.text()))


def _signs_of(scripts: list[LexborNode], linker: Linker) -> set[bytes]:
    sources = (script.attrs.get("src") for script in scripts if script.attrs.get("type") != "module")
    ids = [linker.place(source).id for source in sources if source]
    return {sign for id in ids if id for sign in _signs_in(linker.folder, id)}


@lru_cache(maxsize=4096)
def _signs_in(folder: CrawlFolder, id: int) -> list[bytes]:
    record = folder.by_id(id)
    code = folder.body(record) if record and (record.size or 0) <= limits.SCRIPT_BYTES else b""
    return [sign for sign in _SIGNS_OF_AN_APP if sign in code]


def _show_every_tab(page: Document) -> None:
    """One panel below the other, each under its tab's label."""
    if page.tree.body is None or not (page.tree.css_first(f"label, button, [role=tab], [{shown.TAB}]")):
        return
    by_id = {node.id: node for node in reversed(page.tree.css("[id]"))}
    for tab, panel in list(tabs_in(page.tree.body, by_id.get)):
        if panel is None:
            continue
        label = f'<p style="margin:.5em 1em"><b>{escape(tab.text().strip())}</b></p>'
        (panel.first_child.insert_before if panel.first_child else panel.insert_child)(
            LexborHTMLParser(label).css("p")[0]
        )
        _show(panel)
        _force_style(tab, "display:none")


def _unfold(page: Document) -> None:
    """The sections that only a script would open. A <details> still folds, as the browser does that."""
    for content in page.tree.css("details > :not(summary)[style]"):
        if _FOLDED(content.attrs.get("style") or ""):
            _show(content)
    buttons = page.tree.css(_ACCORDION_BUTTONS)
    folded = {id for button in buttons for id in (button.attrs.get("aria-controls") or "").split()}
    named = [section for section in page.tree.css("[id]") if section.id in folded] if folded else []
    for section in named + page.tree.css(_FOLDED_IN_THE_BROWSER):
        if section.attrs.get("role") not in _POPUPS:
            _show(section)


def _show(node: LexborNode) -> None:
    if "hidden" in node.attrs:
        del node.attrs["hidden"]
    _force_style(node, *_SHOWN)


def _force_style(node: LexborNode, *declarations: str) -> None:
    forced = (f"{declaration}!important" for declaration in declarations)
    node.attrs["style"] = ";".join(filter(None, [node.attrs.get("style"), *forced]))
