"""The lines of a PDF, with where they stand and how they are set, and its bookmarks."""

import ctypes
import math
import re
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from crawler.markdown.documents import Contents
from crawler.markdown.documents.layout import Bookmark, Line, Page, paragraphs

_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_HYPHENATION = dict.fromkeys(map(ord, "\ufffe\x02\xad"))  # PDFium joins such a line to the next, with one of these
_LIGATURES = dict(zip(range(0xFB00, 0xFB05), ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
_FIXED_WIDTH_NAME = re.compile(rb"mono|courier|consol|tt\d", re.I).search
_FIXED_WIDTH_FLAG = 1


def contents_of(body: bytes) -> Contents:
    try:
        document = pypdfium2.PdfDocument(body)
        pages = [_page(page) for page in document]
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        return Contents(problem="it is encrypted" if is_locked else "it is damaged, or is no PDF")
    if not any(page.lines for page in pages):
        return Contents(problem="it has only pictures, and no text")
    for mark in document.get_toc():
        if (place := mark.get_dest()) and (number := place.get_index()) is not None and number < len(pages):
            pages[number].bookmarks.append(Bookmark(mark.get_title(), mark.level + 1))
    return Contents(document.get_metadata_value("Title"), paragraphs(pages))


def _page(page: pypdfium2.PdfPage) -> Page:
    _, bottom, _, top = page.get_bbox()
    found = Page(list(_lines(page.get_textpage())), bottom, top, [])
    page.close()
    return found


def _lines(page: pypdfium2.PdfTextPage) -> Iterator[Line]:
    text = page.get_text_range()
    # PDFium counts in UTF-16, so a character outside its first plane shifts all that follows.
    position = units = 0
    for match in _LINE.finditer(text):
        units += _length(text[position : match.start()])
        position = match.start()
        inner = len(match[0]) - len(match[0][len(match[0]) // 2 :].lstrip())  # not a space, which has no font
        first, middle, last = (
            raw.FPDFText_GetCharIndexFromTextIndex(page, units + _length(match[0][:at]))
            for at in (0, inner, len(match[0]) - 1)
        )
        start, end = _box(page, first), _box(page, last)
        is_code = all(_is_fixed_width(page, index) for index in (first, middle, last))
        words = match[0].translate(_HYPHENATION | _LIGATURES)
        yield Line(words, start.left, end.right, start.bottom, end.bottom, _size(page, middle), is_code)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _box(page: pypdfium2.PdfTextPage, index: int) -> raw.FS_RECTF:
    raw.FPDFText_GetLooseCharBox(page, index, box := raw.FS_RECTF())
    return box


def _size(page: pypdfium2.PdfTextPage, index: int) -> float:
    """Many programs set every font at size 1, and scale it."""
    raw.FPDFText_GetMatrix(page, index, matrix := raw.FS_MATRIX())
    return float(round(abs(raw.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d), 1))


def _is_fixed_width(page: pypdfium2.PdfTextPage, index: int) -> bool:
    name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
    raw.FPDFText_GetFontInfo(page, index, name, len(name), flags)
    return bool(flags.value & _FIXED_WIDTH_FLAG or _FIXED_WIDTH_NAME(name.value))
