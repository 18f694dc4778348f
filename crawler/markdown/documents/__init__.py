"""PDFs, office files, e-books and text files as Markdown.

The libraries that read them are native code, which a strange file can crash or keep busy for ever. So `convert.py` has
each file read by a process of its own, `__main__.py`, and makes Markdown of the `Contents` that it gives back.
"""

from msgspec import Struct


class Paragraph(Struct, array_like=True):
    text: str
    level: int = 0  # of a heading, from 1
    is_code: bool = False
    is_item: bool = False  # of a list


class Contents(Struct):
    """What is in a document: the paragraphs of each page for a PDF, and HTML for any other."""

    title: str = ""
    pages: list[list[Paragraph]] = []
    html: str = ""
    problem: str = ""  # why it cannot be read
