"""The last step of a refresh: a page that differs only in its site's template has not changed.

While the pages arrive, each is compared with its old copy alone. What most of them share is known only at the end.
"""

import asyncio
import contextlib
from collections.abc import Callable

from crawler.errors import DamagedFile
from crawler.read import Unreadable
from crawler.store.folder import CrawlFolder
from crawler.store.history import History


async def unlist_template_edits(folder: CrawlFolder, history: History, notify: Callable[[str], None]) -> None:
    """Nothing is written before all is known, so after a kill it is simply done again."""
    ids = [record.id for record in folder.changes() if record.change == "changed" and record.is_html]
    if not ids:
        return
    from crawler.index.edits import Edits  # slow to load

    edits, unchanged = Edits.of_refresh(folder), []
    for record in filter(None, map(folder.by_id, ids)):
        with contextlib.suppress(Unreadable, DamagedFile):
            if (lines := edits.own_lines(record)) and lines[0] == lines[1]:
                unchanged.append(record.id)
        await asyncio.sleep(0)  # so that it can be cancelled
    for id in unchanged:
        history.unlist(id)
    if unchanged:
        notify(f"Pages that differ only in the site's template, and are not listed: {len(unchanged):,}.")
