"""What a replay needs of an answer, and crawl.db does not keep: the cookies it set, and the whole of one with no copy.

It also notes what the run has written to each feed, so that a replay can write in its place.
Cookies are secrets, so this is a file of its own, which only its owner can read.
"""

import os
import sqlite3
from pathlib import Path

import msgspec

from crawler.model import Response
from crawler.store.journals import refuse_planted_journal

ANSWERS_FILE = "answers.db"

_decode = msgspec.msgpack.Decoder(Response).decode


class AnswerLog:
    def __init__(self, folder: Path) -> None:
        path = folder / ANSWERS_FILE
        refuse_planted_journal(path)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY | getattr(os, "O_NOFOLLOW", 0), 0o600))
        # Each change is committed at once, so it is there before crawl.db says that the URL has answered.
        self._connection = sqlite3.connect(path, isolation_level=None)
        self._execute = self._connection.execute
        for pragma in ("trusted_schema = OFF", "journal_mode = WAL", "synchronous = NORMAL"):
            self._execute(f"PRAGMA {pragma}")
        self._execute("CREATE TABLE IF NOT EXISTS answers (id INTEGER PRIMARY KEY, response BLOB NOT NULL)")
        self._execute("CREATE TABLE IF NOT EXISTS feeds (path BLOB PRIMARY KEY, size INTEGER, digest BLOB)")
        self._last_id: int = self._execute("SELECT coalesce(max(id), 0) FROM answers").fetchone()[0]

    def get(self, id: int) -> Response | None:
        if id > self._last_id:
            return None
        found = self._execute("SELECT response FROM answers WHERE id = ?", (id,)).fetchone()
        return _decode(found[0]) if found else None

    def put(self, id: int, response: Response | None) -> None:
        if response:
            self._execute("REPLACE INTO answers VALUES (?, ?)", (id, msgspec.msgpack.encode(response)))
            self._last_id = max(id, self._last_id)
        elif id <= self._last_id:
            self._execute("DELETE FROM answers WHERE id = ?", (id,))

    def feed_part(self, path: str) -> tuple[int, bytes] | None:
        found = self._execute("SELECT size, digest FROM feeds WHERE path = ?", (os.fsencode(path),)).fetchone()
        return (found[0], found[1]) if found else None

    def note_feed_part(self, path: str, size: int, digest: bytes) -> None:
        self._execute("REPLACE INTO feeds VALUES (?, ?, ?)", (os.fsencode(path), size, digest))

    def clear(self) -> None:
        self._execute("DELETE FROM feeds")
        self._execute("DELETE FROM answers")
        self._last_id = 0

    def close(self) -> None:
        self._connection.close()
