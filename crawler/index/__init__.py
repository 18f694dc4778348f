"""The one index of a folder's text, which Markdown, chunks, `search` and `read` all use.

`texts` reads each page and document once, and keeps the result by digest. `search` adds the words of each section
when they are first asked for. A crawl itself never touches the index.
"""

from collections.abc import Callable, Iterable
from typing import Any

Notify = Callable[[str], None]  # is told of each file that is left out
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]  # passes so many things through a labelled progress bar
