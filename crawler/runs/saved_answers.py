"""Answering a spider's questions from the folder, as the latest run was answered."""

import asyncio
import hashlib
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from crawler.errors import CrawlerError
from crawler.model import Call, Response, State, Visit
from crawler.spider.answers import Answer, Question, Refused, Unanswered
from crawler.store import replay
from crawler.store.answers import AnswerLog
from crawler.store.folder import CrawlFolder, Record
from crawler.store.rows import Rows
from crawler.urls import range_of, request_key


class _Found(NamedTuple):
    call: Call  # as it is stored
    id: int  # of its row; 0 for none
    record: Record | None  # if this run has asked for it, and it is in sight


class SavedAnswers:
    """On its own, it is `extract`: nothing goes to the network, and any mistake ends it."""

    def __init__(self, folder: CrawlFolder, log: AnswerLog) -> None:
        self.answered = 0
        self.missing = 0
        self.first_missing = ""
        self._folder = folder
        self._rows = Rows(folder.database)
        self._log = log
        self._kept = 0  # items
        self._asked = bytearray()  # a flag for each row's id
        self._repeats: Counter[str] = Counter()
        self._rows.clear_items()  # the spider gives them all again

    async def answer(self, question: Question) -> Answer:
        await asyncio.sleep(0)  # nothing else here need wait, so a cancellation would go unheard
        record = self._find(question).record
        if record and (visit := self._visit_of(record)):
            self.answered += 1
            return Answer(record.id, visit)
        if record and record.state == State.SKIPPED:
            raise Refused(record.reason)
        self.missing += 1
        self.first_missing = self.first_missing or question.url
        raise Unanswered

    def keep(self, id: int, item: bytes) -> None:
        self._rows.add_item(id, self._kept, item)
        self._kept += 1

    def blame(self, id: int, mistake: str) -> None:
        record = self._folder.by_id(id)
        raise CrawlerError(f"{record.url if record else 'start'}: {mistake}\nThe folder's items are as they were.")

    def are_items_sound(self, closed_early: str) -> bool:
        return not self.missing

    def feed_part(self, path: str) -> tuple[int, bytes] | None:
        return self._log.feed_part(path)

    def note_feed_part(self, path: str, size: int, digest: bytes) -> None:
        self._log.note_feed_part(path, size, digest)

    def _find(self, question: Question) -> _Found:
        """Each time that a request is made, it has a row of its own."""
        sent = question.call
        # Headers and bodies may hold passwords. Their digests tell requests apart just as well.
        context = hashlib.sha1(f"{question.url} {question.context}".encode(errors="replace")).hexdigest()[:16]
        body, part = sent.body and hashlib.sha1(sent.body).digest(), range_of(sent)
        call = Call(sent.method, {"Range": part} if part else {}, body, kwargs={"context": context}, once=sent.once)
        id, record = replay.row_at(self._folder, key := request_key(question.url, call))
        if id and self._was_asked(id):
            self._repeats[key] += 1
            call = replace(call, repeat=str(self._repeats[key]))
            id, record = replay.row_at(self._folder, request_key(question.url, call))
        if id:
            self._note_asked(id)
        return _Found(call, id, record)

    def _was_asked(self, id: int) -> bool:
        return id < len(self._asked) and bool(self._asked[id])

    def _note_asked(self, id: int) -> None:
        self._asked += bytes(max(0, id + 1 - len(self._asked)))
        self._asked[id] = True

    def _visit_of(self, record: Record) -> Visit | None:
        """Raises DamagedFile."""
        logged = self._log.get(record.id)
        if record.state in (State.QUEUED, State.SKIPPED):
            return None
        if logged and (logged.status or logged.problem):
            return Visit(logged)
        return with_cookies(replay.visit_of(self._folder, record), logged) if record.has_copy else None


def with_cookies(visit: Visit, setter: Response | None) -> Visit:
    return replace(visit, response=replace(visit.response, cookies=setter.cookies)) if setter else visit
