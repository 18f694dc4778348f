"""What a refresh replaced, kept so that it can be compared with, and undone.

Each refresh has a number. Before a URL's copy is changed, its row goes to the table `earlier`, and its files to
previous/NUMBER/. The last two refreshes that changed anything are kept.

The items are copied whole, to `earlier_items`. A run that makes them anew starts with none, and the earlier ones are
shown in their place until it has ended well.
"""

import shutil
from collections import Counter

from crawler.model import GUESS, Decision, Reason, Response, State
from crawler.policy.decide import by_status
from crawler.store.bits import from_bits
from crawler.store.database import Database
from crawler.store.files import PAGES, RENDERED, Files
from crawler.store.moves import ABSENT, QUEUED, Move, move
from crawler.store.names import fold

PREVIOUS = "previous"
_COPY = (
    "file, status, headers, content_type, size, digest, rendered_digest, title, page, frame, shell, noindex, "
    "saved_at, gone"
)
_GONE = Decision(State.GONE, Reason.STATUS, summary="404 Not Found")
_MOVED = Decision(State.REDIRECTED, Reason.STATUS)


def tree_of(refresh: int, tree: str = PAGES) -> str:
    return f"{PREVIOUS}/{refresh:d}/{tree}"


def earlier_items(refresh: int) -> str:
    """To follow FROM, like `shown_items`."""
    return f"(SELECT page, position, json FROM earlier_items WHERE refresh = {refresh:d})"


def shown_items(database: Database) -> str:
    """To follow FROM: the items that users see, as `page`, `position` and `json`."""
    refresh = database.get("items_shown")
    return "items" if refresh is None else earlier_items(refresh)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute
        self.refresh: int = database.get("refresh", 0)  # the number of the latest

    def begin_refresh(self, files: Files) -> None:
        kept = self._database.value("SELECT max(refresh) FROM earlier")
        self._execute("DELETE FROM earlier WHERE refresh != ?", (kept,))
        for folder in files.folders_in(PREVIOUS):
            if folder.name != str(kept):
                shutil.rmtree(folder, ignore_errors=True)
        self.refresh += 1
        self._copy_items()
        self._execute("DELETE FROM earlier_items WHERE refresh NOT IN (?, ?)", (self.refresh, kept or 0))
        self._database.set("refresh", self.refresh)
        self._database.set("last_id_before_refresh", self._database.value("SELECT max(id) FROM urls"))
        self._execute("UPDATE urls SET change = NULL WHERE change IS NOT NULL")

    def _copy_items(self) -> None:
        query = f"INSERT INTO earlier_items SELECT ?, page, position, json FROM {shown_items(self._database)}"
        self._execute(query, (self.refresh,))

    def begin_items_anew(self) -> None:
        """After `begin_refresh`."""
        has_earlier = self._database.value("SELECT 1 FROM earlier_items WHERE refresh = ?", self.refresh)
        self._database.set("items_shown", self.refresh if has_earlier else None)
        self._execute("DELETE FROM items")

    def show_new_items(self) -> None:
        self._database.set("items_shown", None)

    def note(self, id: int, change: str) -> None:
        """Call it before the change. The first of a refresh stands: a kill may have it found twice."""
        self._execute("UPDATE urls SET change = coalesce(change, ?) WHERE id = ?", (change, id))
        if not self.refresh:  # a repair or a retry came upon it, and there is no refresh to undo
            return
        columns = ", ".join(f"copies.{name}" for name in _COPY.split(", "))
        self._execute(
            f"""INSERT OR IGNORE INTO earlier (refresh, id, change, links, {_COPY})
                SELECT ?1, id, ?2,
                       (SELECT iif(?2 = 'changed', coalesce(replaced, targets), targets) FROM links WHERE source = id),
                       {columns}
                FROM urls LEFT JOIN copies USING (id) WHERE id = ?3""",
            (self.refresh, change, id),
        )
        if id <= self._database.get("last_id_before_refresh", 0):
            # A URL that was known and had no copy keeps the status of its earlier answer, or 0 for none.
            self._execute(
                """UPDATE earlier SET status = (SELECT coalesce(status, 0) FROM urls WHERE id = ?2)
                   WHERE refresh = ?1 AND id = ?2 AND status IS NULL""",
                (self.refresh, id),
            )

    def is_new(self, id: int) -> bool:
        """Whether the row had no copy before the latest refresh, or the first crawl, began."""
        query = "SELECT 1 FROM earlier WHERE refresh = ? AND id = ? AND file IS NULL"
        return self.is_newly_met(id) or bool(self._database.value(query, self.refresh, id))

    def is_newly_met(self, id: int) -> bool:
        return id > int(self._database.get("last_id_before_refresh", 0))

    def unlist(self, id: int) -> None:
        """The page has proved to differ only in its site's template. Its earlier copy stays, for `undo`."""
        self._execute("UPDATE urls SET change = NULL WHERE id = ?", (id,))

    def note_return(self, id: int) -> bool:
        """A URL that redirected has stopped doing so. True if it had moved, and this is not the end of a bounce."""
        bounce = "UPDATE urls SET change = NULL WHERE id = ? AND change = 'moved'"
        if not self._execute(bounce, (id,)).rowcount:
            return True
        self._execute("DELETE FROM earlier WHERE refresh = ? AND id = ?", (self.refresh, id))
        return False

    def undo(self, files: Files) -> Counter[str]:
        """Put back what the last refresh that changed anything had changed, and count that by kind.

        Files move first and the rows follow in one transaction, so after a kill it is simply done again.
        """
        refresh = self._database.value("SELECT max(refresh) FROM earlier")
        query = "SELECT id, change, status, file, rendered_digest IS NOT NULL, links FROM earlier WHERE refresh = ?"
        undone: Counter[str] = Counter()
        for id, change, status, name, was_rendered, links in self._execute(query, (refresh,)).fetchall():
            undone[change] += 1
            if name is None:
                if name := drop_copy(self._database, id)[0]:
                    files.remove(name)
                    self._execute("DELETE FROM names WHERE folded = ?", (fold(name),))
                self._restore_without_copy(id, status)
                continue
            for tree in (PAGES, RENDERED):
                files.move(name, tree_of(refresh, tree), tree)
            if not was_rendered:
                files.remove(name, (RENDERED,))
            self._restore(refresh, id, links)
            if change == "new":
                self._restore_redirect(id)
        if undone:
            self._execute("DELETE FROM items")
            self._execute(f"INSERT INTO items SELECT page, position, json FROM {earlier_items(refresh)}")
            self._execute("DELETE FROM earlier_items WHERE refresh >= ?", (refresh,))
            self.show_new_items()
            self._copy_items()  # so that none counts as changed
        self._execute("DELETE FROM earlier WHERE refresh = ?", (refresh,))
        self._execute("UPDATE urls SET change = NULL WHERE change IS NOT NULL")
        return undone

    def _restore(self, refresh: int, id: int, links: bytes | None) -> None:
        self._execute("DELETE FROM copies WHERE id = ?", (id,))
        copy = f"INSERT INTO copies (id, {_COPY}) SELECT id, {_COPY} FROM earlier WHERE refresh = ? AND id = ?"
        self._execute(copy, (refresh, id))
        gone, status = self._execute("SELECT gone, status FROM copies WHERE id = ?", (id,)).fetchone()
        to, status = (_GONE, 404) if gone else (Decision(State.SAVED), status)
        move(self._database, Move.RESTORE, to, id, status=status, location=None, fingerprint=None)
        self._execute("REPLACE INTO links (source, targets) VALUES (?, ?)", (id, links or b"[]"))

    def _restore_redirect(self, id: int) -> None:
        """A copy that was not gone, and yet counted as new, belongs to a URL that had moved."""
        query = "SELECT url FROM urls WHERE id = (SELECT target FROM urls WHERE id = ? AND state = ?)"
        if location := self._database.value(query, id, State.SAVED):
            move(self._database, Move.RESTORE, _MOVED, id, status=301, location=location)

    def _restore_without_copy(self, id: int, status: int | None) -> None:
        """`status` is as `note` left it. A broken link is one again, and what was still to be had is queued."""
        is_guess = from_bits(self._database.value("SELECT roles FROM urls WHERE id = ?", id)) == GUESS
        if status in (None, 200) or is_guess:
            # It is out of sight, but keeps how it was met, so that the next refresh asks for it again.
            move(self._database, Move.RESTORE, ABSENT, id, fingerprint=None)
            return
        before = by_status(Response(status or 0))
        if before.state is not State.ERROR or (status or 0) < 400:
            before, status = QUEUED, None
        move(self._database, Move.RESTORE, before, id, status=status, fingerprint=None)


def drop_copy(database: Database, id: int) -> tuple[str, bool]:
    """As if the URL had never been saved, but for its file. Gives that, and whether it counted toward max_pages."""
    found = database.execute("DELETE FROM copies WHERE id = ? RETURNING file, page AND NOT frame", (id,)).fetchall()
    database.execute("DELETE FROM items WHERE page = ?", (id,))
    database.execute("DELETE FROM links WHERE source = ?", (id,))
    return (found[0][0], bool(found[0][1])) if found else ("", False)
