"""Bringing the search up to date with its folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from crawler.index import Notify, Track
from crawler.index.converting import has_text
from crawler.index.sources import page_made_from
from crawler.index.texts import Texts, batches, decode
from crawler.index.words import passages_of
from crawler.markdown.text import Relations, Text
from crawler.store import lookup
from crawler.store.folder import CrawlFolder
from crawler.store.text_index import IndexFile, Passage, stamp_of


def update_search(path: Path, file: IndexFile, notify: Notify, track: Track) -> None:
    """Make the texts and passages that the index lacks, and drop the stale ones. Call it within `IndexFile.healing`."""
    stamp = stamp_of(path)  # before the folder is opened, so that whatever a run commits later counts as a change
    with CrawlFolder(path) as folder:
        texts = Texts(folder, file=file)
        records = track(folder.records(), lookup.last_id(folder), "Reading")
        originals = (record for record in records if not (has_text(record) and page_made_from(folder, file, record)))
        texts.update(originals, on_damage=lambda error: notify(f"Not searched: {error}."))
        texts.prune()
        file.write_memos()
    # Another command may remove texts from here on. That clears the stamp, and so does away with this claim.
    file.set("stamp", claim := os.urandom(8))
    for batch in batches(
        _missing_passages(texts, notify, track), lambda each: sum(len(passage.body) for passage in each[1])
    ):
        file.add_passages(batch)
    with file.transaction():
        if file.get("stamp") == claim and sum(map(texts.is_wanted, file.ids())) == texts.count_wanted():
            file.set("stamp", stamp)


def _missing_passages(texts: Texts, notify: Notify, track: Track) -> Iterator[tuple[bytes, list[Passage]]]:
    """The key and the passages of each text that has none in the index yet."""

    def ids() -> Iterator[int]:
        return filter(texts.is_wanted, texts.file.ids(without_passages=True))

    for stored in filter(None, map(texts.file.stored, track(ids(), sum(1 for _ in ids()), "Indexing"))):
        if stored.problem:
            notify(f"Not searched: {stored.url}: {stored.problem}.")
            yield stored.key, []
        else:
            yield stored.key, list(passages_of(decode(stored.text, Text), decode(stored.relations, Relations).demerit))
