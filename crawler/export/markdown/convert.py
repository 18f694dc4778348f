"""From a page to Markdown."""

import re
from html import escape

import html_to_markdown
from selectolax.lexbor import LexborNode

from crawler.export.markdown.content import main_content
from crawler.read import OverLimit
from crawler.read.html import Document

_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)(?!default|none)([\w+#-]+)")
_TOOLTIP = re.compile(r'(<a [^<>]*?) title="[^"<>]*"')
# Serialised HTML as runs that need no escaping, and single characters of prose that Markdown would take for markup,
# such as the < of List<E>. The converter's own option for this also escapes every hyphen and full stop.
_RUN_OR_MARKUP = re.compile(
    r"""(?: [^<&_`\\\]]++ | <code\b.*?</code> | <kbd\b.*?</kbd> | <samp\b.*?</samp> | <tt\b.*?</tt> | <[^>]*+>
          | &(?!lt;[A-Za-z/!?<]|amp;\#?\w++;) | (?<=[^\W_])_++(?=[^\W_]) | \](?!\()
        ){1,500} | (.)""",
    re.S | re.X,
)
# Noncharacters that stand in for backslashes, which the converter would escape by rules of its own.
_ESCAPE, _BACKSLASH = "\ufdd0", "\ufdd1"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*\[\]<]|(?<![^\W_])_|&(?=#?\w+;)")


def to_markdown(page: Document) -> tuple[str, str]:
    """The page's title and its main content, with absolute links. Spoils `page`. Raises OverLimit."""
    base = page.base
    title, markup = _prepare(page)
    del page  # the converter builds a tree of its own, so free this one first
    return _CONTROL.sub("", _MARKUP.sub(r"\\\g<0>", title)), _convert(markup, base)


def _prepare(page: Document) -> tuple[str, str]:
    """The title, and the main content as HTML that converts well."""
    title = page.title
    if (main := main_content(page.tree, title or "")) is None:
        return title or page.url, ""
    if heading := main.css_first("h1, h2"):
        text = " ".join(heading.text().split())
        if text == (title := title or text):
            heading.remove(recursive=False)
    _simplify_code(main)
    _tabulate_grids(main)
    _unwrap_sections(main)
    _load_lazy_images(main)
    for link in main.css('a[href^="javascript:" i]'):
        del link.attrs["href"]
    return title or page.url, main.inner_html or ""


def _escape(match: re.Match[str]) -> str:
    if match[1] == "\\":
        return _BACKSLASH
    return _ESCAPE + match[1] if match[1] else match[0]


def _convert(markup: str, base: str) -> str:
    options = html_to_markdown.ConversionOptions(
        base_url=base,
        extract_metadata=False,
        compact_tables=True,
        escape_asterisks=True,
        hidden_content="reachable",
        inline_data_media="alt_text_only",
        preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
    )
    markup = markup.replace(_ESCAPE, "").replace(_BACKSLASH, "")
    markup = _RUN_OR_MARKUP.sub(_escape, _TOOLTIP.sub(lambda match: match[1], markup))
    try:
        text = html_to_markdown.convert(markup, options).content or ""
    except (html_to_markdown.ConversionError, ValueError, RuntimeError) as error:
        raise OverLimit(f"it cannot be converted ({error})") from None
    return _CONTROL.sub("", text).replace(_ESCAPE, "\\").replace(_BACKSLASH, "\\\\").strip()


def _simplify_code(main: LexborNode) -> None:
    """A code block becomes its plain text, with its language where the converter looks for it."""
    for block in reversed(main.css("pre")):
        wrapper = block.parent
        around = [block.css_first("code"), block, wrapper, wrapper and wrapper.parent]
        language = _LANGUAGE.search(" ".join(node.attrs.get("class") or "" for node in around if node))
        for line_break in block.css("br"):
            line_break.replace_with("\n")
        attribute = f' class="language-{language[1]}"' if language else ""
        block.inner_html = f"<code{attribute}>{escape(block.text())}</code>"


def _tabulate_grids(main: LexborNode) -> None:
    """Javadoc lays its tables out as one run of <div> cells, the headers first."""
    for grid in reversed(main.css("div.summary-table")):
        cells = list(grid.iter())
        if width := sum("table-header" in (cell.attrs.get("class") or "") for cell in cells):
            tags = ["th"] * width + ["td"] * (len(cells) - width)
            markup = [f"<{tag}>{cell.inner_html}</{tag}>" for tag, cell in zip(tags, cells, strict=True)]
            rows = ("".join(markup[start : start + width]) for start in range(0, len(markup), width))
            grid.inner_html = f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def _unwrap_sections(main: LexborNode) -> None:
    """A list of whole sections is layout; as a list, it would indent their headings, tables and code."""
    items = {item.mem_id: item for section in main.css("ul > li > section") if (item := section.parent)}
    lists = {parent.mem_id: parent for item in items.values() if (parent := item.parent)}
    for parent in lists.values():
        for item in list(parent.iter()):
            item.unwrap(delete_empty=True)
        parent.unwrap(delete_empty=True)


def _load_lazy_images(main: LexborNode) -> None:
    for image in main.css("img[data-src]"):
        image.attrs["src"] = image.attrs.get("data-src") or image.attrs.get("src") or ""
