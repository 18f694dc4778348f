"""Finding the actions in a folder that was crawled without regard to them.

Its rows do not say how their links were marked, so the saved pages are read again, once, before any request.
"""

import contextlib
from collections import Counter, defaultdict

from msgspec.structs import replace

from crawler.errors import FolderError
from crawler.model import LINK, Roles, Sign
from crawler.policy.actions import Actions
from crawler.policy.tokens import without_tokens
from crawler.read import Unreadable, marks, reading
from crawler.store.folder import CrawlFolder, Record
from crawler.store.rows import Rows
from crawler.urls import url_key


def mark_old_links(folder: CrawlFolder, actions: Actions) -> None:
    rows = Rows(folder.database)
    found: dict[int, Roles] = defaultdict(Roles)
    marking_pages: Counter[int] = Counter()
    for page in filter(lambda record: record.is_html, folder.records()):
        for id, way in _marked_in(folder, page, actions).items():
            found[id] |= way
            marking_pages[id] += 1
    linking_pages = Counter(id for source in rows.sources_of(found) for id in set(rows.leads(source)) if id in found)
    for id, way in found.items():
        row = rows.get(id)
        has_plain_link = row.roles.link and linking_pages[id] > marking_pages[id]
        url = actions.to_keep(row.url) if Sign.TOKEN in way.signs and not row.roles.entry else row.url
        rows.set_signs(id, replace(row.roles | way, link=has_plain_link), url)


def _marked_in(folder: CrawlFolder, record: Record, actions: Actions) -> dict[int, Roles]:
    rows, found = Rows(folder.database), {}
    with contextlib.suppress(Unreadable, FolderError), reading():
        page = folder.document(record)
        for url, way in marks.marked_links(page.links().get(LINK, []), actions, page).items():
            if row := rows.find(url_key(url)) or rows.find(url_key(without_tokens(url))):
                found[row.id] = way
    return found
