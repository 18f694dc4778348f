"""The one index of a folder's text, which Markdown, chunks, `search` and `read` all use.

`texts.py` converts each page and document to Markdown once, and keeps that by digest. `updating.py` adds the passages
that `search.py` looks in, when a search first needs them. A crawl itself never touches the index.
"""

from collections.abc import Callable, Iterable
from typing import Any

Notify = Callable[[str], None]  # is told of each file that is left out
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]  # passes so many things through a labelled progress bar
