"""Undoing a refresh, so that a kill at any moment leaves the folder wholly before it or wholly after it.

One transaction takes the tables back, and notes which files are now out of place. That is the undo. Until the files
have followed, readers find the right ones under previous/, and whoever writes to the folder next moves them first.
"""

import os
import time
from collections import Counter

from crawler.store import past, previous
from crawler.store.database import Database
from crawler.store.disk import Disk
from crawler.store.files import PAGES, RENDERED, Files
from crawler.store.folder import CrawlFolder
from crawler.store.history import UNDOING, History
from crawler.store.items import ITEMS_FILE, write_items_file
from crawler.store.names import fold
from crawler.store.recovery import Recovery
from crawler.store.rows import Rows


def begin(database: Database, disk: Disk) -> None:
    """Go back to before the last refresh that changed any file or any URL's place, if there is one."""
    history, files = History(database), disk.files(database.folder)
    if len(past.span(database)) < 2:
        return
    Recovery(database, files, disk).remove_uncommitted()
    for refresh in history.those_that_changed():
        if counts := history.count_changes(refresh):
            break
    else:
        return
    then = past.table_at("copies", refresh - 1)
    differing = """SELECT id, file FROM (SELECT id, file, digest, rendered_digest, next_digest FROM {} EXCEPT
                                          SELECT id, file, digest, rendered_digest, next_digest FROM {})"""
    query = f"{differing.format('copies', then)} UNION {differing.format(then, 'copies')}"
    misplaced = database.execute(query).fetchall()
    past.go_back(database, refresh - 1)
    database.set(UNDOING, {"counts": counts, "files": misplaced})
    database.flush()


def finish(database: Database, disk: Disk) -> Counter[str]:
    """Move the files of an undo that has begun. Gives how many changes of each kind it has taken back."""
    if not (undoing := database.get(UNDOING)):
        return Counter()
    files = disk.files(database.folder)
    files.clear_incoming(keep=lambda name: False)  # a download is known by its row's id, which may be used again
    os.makedirs(files.incoming, exist_ok=True)
    query = "SELECT digest, rendered_digest FROM copies WHERE id = ? AND file = ?"
    copies = [(database.execute(query, (id, name)).fetchone(), id, name) for id, name in undoing["files"]]
    for digests, _, name in copies:
        if not digests:
            files.remove(name)
            database.execute("DELETE FROM names WHERE folded = ?", (fold(name),))
    for digests, id, name in copies:
        if digests:
            _put_back(database, files, id, name, *digests)
    if (database.folder / ITEMS_FILE).exists():
        write_items_file(CrawlFolder(database.folder, database))
    is_synced = disk.begin_sync(database.folder)
    while not is_synced():
        time.sleep(0.005)
    database.execute("DELETE FROM meta WHERE name = ?", (UNDOING,))
    database.flush()
    previous.remove_unwanted(database, files)
    files.clear_incoming(keep=lambda name: False)
    return Counter(undoing["counts"])


def _put_back(database: Database, files: Files, id: int, name: str, served: bytes, rendered: bytes | None) -> None:
    database.execute("INSERT OR IGNORE INTO names (folded, name, owner) VALUES (?, ?, ?)", (fold(name), name, id))
    for tree, digest in (PAGES, served), (RENDERED, rendered):
        if digest is None:
            files.remove(name, (tree,))
        elif files.digest(name, tree) != digest:
            if files.digest(*(kept := previous.locate(database, files, digest, name, tree))) == digest:
                files.link(files.path(*kept), name, tree)
            else:  # it was damaged before the refresh, or has been since
                Rows(database).distrust_copy(id)
