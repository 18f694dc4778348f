"""One document as Markdown."""

import hashlib
import os
import re
import signal
import subprocess
import sys
from html import escape
from itertools import groupby
from urllib.parse import unquote

import msgspec

from crawler import limits
from crawler.controls import CONTROL
from crawler.errors import CrawlerError
from crawler.markdown import blocks, code, inline, page
from crawler.markdown.blocks import Block, Heading, Kind
from crawler.markdown.documents import Contents, Paragraph
from crawler.markdown.kinds import MARKDOWN, PLAIN, check_size
from crawler.markdown.sections import assemble
from crawler.markdown.text import Relations, Selectors, Text
from crawler.read import OverLimit, Unreadable
from crawler.read.decoding import decode_plain
from crawler.read.html import Document
from crawler.urls import path_of

_NOT_INSTALLED = "ImportError", "ModuleNotFoundError"
_LONGEST_TITLE = 300  # characters
READER = [sys.executable, "-P", "-m", "crawler.markdown.documents"]  # -P: no module of the working folder is run


def read(url: str, body: bytes, content_type: str, kind: str) -> tuple[Text, Relations]:
    """Raises Unreadable."""
    check_size(len(body), kind)
    name = _clean(unquote(path_of(url).rstrip("/").rpartition("/")[2])) or url
    if kind == PLAIN:
        text = Text(url, name, _plain(decode_plain(body, content_type)[1]))
    else:
        contents = _contents(kind, decode_plain(body, content_type)[1].encode() if kind == MARKDOWN else body)
        title = " ".join(_clean(contents.title).split())[:_LONGEST_TITLE] or name
        text = _from_pages(url, title, contents.pages) if contents.pages else _from_html(url, title, contents.html)
    if not text.markdown and text.title == name:
        raise Unreadable("it has no text")
    return text, Relations(hashlib.sha1(text.markdown.replace(f"{url}#", "#").encode()).digest())


def _contents(kind: str, body: bytes) -> Contents:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        done = subprocess.run(
            [*READER, kind], input=body, capture_output=True, env=environment, timeout=limits.DOCUMENT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise OverLimit(f"reading it took more than {limits.DOCUMENT_SECONDS} seconds") from None
    if done.returncode:
        last_words = _clean(done.stderr.decode(errors="replace")).strip().rpartition("\n")[2][:200]
        # What is no fault of the document's must not be remembered as one.
        if -done.returncode in (signal.SIGINT, signal.SIGTERM) or last_words.startswith(_NOT_INSTALLED):
            raise CrawlerError(f"cannot read documents: {last_words or 'their reader was stopped'}")
        raise Unreadable("its reader crashed, or ran out of memory" + (f" ({last_words})" if last_words else ""))
    contents = msgspec.msgpack.decode(done.stdout, type=Contents)
    if contents.problem:
        raise Unreadable(contents.problem)
    return contents


def _clean(text: str) -> str:
    return CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n\n"))


def _escaped(text: str) -> str:
    paragraph = inline.Paragraph(has_tex=lambda: False)
    paragraph.pieces.append(text)
    return paragraph.take()


def _plain(text: str) -> str:
    paragraphs = re.split(r"\n[^\S\n]*+\n", _clean(text))
    return "\n\n".join(filter(None, (_escaped(each.replace("\n", inline.LINE_BREAK)) for each in paragraphs)))


def _from_html(url: str, title: str, html: str) -> Text:
    if len(html) > limits.HTML_BYTES:
        raise OverLimit("it is too large once unpacked")
    html = f"<title>{escape(title)}</title><body><h1>{escape(title)}</h1>{html}"
    return page.read(Document(url, html), selectors=Selectors("body"))[0]


def _from_pages(url: str, title: str, paragraphs: list[list[Paragraph]]) -> Text:
    pages = [[block for _, run in groupby(each, _is_item) for block in _blocks(list(run))] for each in paragraphs]
    markdown, sections = assemble([block for each in pages for block in each])
    starts, start = [], 0
    for each in pages:
        starts.append(min(start, len(markdown)))
        start += sum(len(block.text) + len("\n\n") for block in each)
    return Text(url, title, markdown, sections, page_starts=starts)


def _is_item(paragraph: Paragraph) -> bool:
    return paragraph.is_item


def _blocks(run: list[Paragraph]) -> list[Block]:
    made = [_block(each, text) for each in run if (text := _clean(each.text)).strip()]
    return blocks.listed([[block] for block in made], None) if run[0].is_item else made


def _block(paragraph: Paragraph, text: str) -> Block:
    if paragraph.is_code:
        return Block(Kind.CODE, code.fenced(text, ""))
    if not paragraph.level:
        return Block(Kind.PARAGRAPH, _escaped(text))
    level = min(paragraph.level + 1, 6)  # below the title
    title = inline.as_heading(_escaped(text))
    return Block(Kind.HEADING, f"{'#' * level} {title}", Heading(level, [title], []))
