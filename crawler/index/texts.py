"""The text of each page and document of a folder: from the index, or else made now and put there."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self, TypeVar

import msgspec

from crawler.errors import DamagedFile
from crawler.index.converting import Recipe, convert, has_text
from crawler.index.sources import page_made_from
from crawler.index.templates import Templates
from crawler.limits import MB
from crawler.markdown.text import NO_SELECTORS, Selectors, Text
from crawler.read import Unreadable
from crawler.store.folder import CrawlFolder, Record
from crawler.store.privacy import had_login
from crawler.store.text_index import IndexFile, StoredText, TextInfo, Unusable, shown_digest
from crawler.urls import site_of

T = TypeVar("T")

_BATCH_BYTES = 4 * MB  # of what is written in one transaction
_BATCH_TEXTS = 500


def selectors_of(folder: CrawlFolder, given: Mapping[str, Any]) -> Selectors:
    """Those that the folder remembers, unless others are given."""
    settings = folder.settings | dict(given)
    return Selectors(settings.get("content"), tuple(settings.get("drop", ())))


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (ValueError, TypeError) as error:
        raise Unusable(error) from None


def batches(things: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Each is small enough for one short transaction."""
    batch, size = [], 0
    for thing in things:
        batch.append(thing)
        if (size := size + size_of(thing)) >= _BATCH_BYTES or len(batch) >= _BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _undamaged(
    results: Iterable[tuple[Recipe, StoredText | DamagedFile]], on_damage: Callable[[DamagedFile], None]
) -> Iterator[tuple[Record, StoredText]]:
    for recipe, result in results:
        if isinstance(result, DamagedFile):
            on_damage(result)
        else:
            yield recipe.record, result


class Texts:
    """Gives the `Text` of a folder's records, and converts those that the index lacks."""

    def __init__(self, folder: CrawlFolder, selectors: Selectors | None = None, file: IndexFile | None = None) -> None:
        self.folder, self.file = folder, file or IndexFile(folder.path)
        self._selectors = selectors or selectors_of(folder, {})
        self._templates = Templates(folder, self.file)
        self._wanted = bytearray()  # a flag for each text's id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(Unusable):
            self.file.write_memos()
        self.file.close()

    def text(self, record: Record) -> Text:
        """Raises Unreadable or DamagedFile."""
        return self.file.healing(lambda: decode(self._find(record), Text))

    def text_by_key(self, key: bytes) -> Text | None:
        """For a key that `update` gave. None if the index has lost it since."""
        return self.file.healing(lambda: decode(found[1], Text) if (found := self.file.text(key)) else None)

    def page_made_from(self, record: Record) -> Record | None:
        """If `record` is only the source of a page, that page."""
        return None if record.page else self.file.healing(lambda: page_made_from(self.folder, self.file, record))

    def _find(self, record: Record) -> bytes:
        recipe = self._recipe(record)
        if (found := self.file.text(self._key(recipe))) is None:
            if isinstance(made := convert(self.folder, recipe), DamagedFile):
                raise made
            self.file.add([made])
            found = made.problem, made.text
        problem, data = found
        if problem:
            raise Unreadable(problem)
        return data

    def update(
        self,
        records: Iterable[Record],
        on_damage: Callable[[DamagedFile], None],
        on_text: Callable[[Record, TextInfo], None] = lambda record, info: None,
    ) -> None:
        """Make the texts that these records lack, on several cores if they are many. Call it within `healing`.

        `on_text` is told of each text, whether it was found or made, in no fixed order.
        """

        def want(record: Record, info: TextInfo) -> None:
            self._wanted += bytes(max(0, info.id + 1 - len(self._wanted)))
            self._wanted[info.id] = True
            on_text(record, info)

        self._wanted.clear()
        lacking = self._lacking(filter(has_text, records), on_found=want)
        if first := list(islice(lacking, 1)):
            from crawler.store.parallel import map_records

            made = _undamaged(map_records(convert, self.folder, chain(first, lacking)), on_damage)
            for batch in batches(made, lambda each: len(each[1].text)):
                for (record, _), info in zip(batch, self.file.add([stored for _, stored in batch]), strict=True):
                    want(record, info)

    def is_wanted(self, id: int) -> bool:
        """Whether the text belongs to one of the records that the last `update` was given."""
        return id < len(self._wanted) and bool(self._wanted[id])

    def count_wanted(self) -> int:
        return self._wanted.count(True)

    def prune(self) -> None:
        """After an update with every record: remove what earlier versions of the pages left."""
        if self.folder.as_of is not None:  # the texts of today are still wanted
            return
        for batch in batches((id for id in self.file.ids() if not self.is_wanted(id)), lambda _: 0):
            self.file.remove(batch)

    def _lacking(self, records: Iterable[Record], on_found: Callable[[Record, TextInfo], None]) -> Iterator[Recipe]:
        for recipe in map(self._recipe, records):
            if info := self.file.info(self._key(recipe)):
                on_found(recipe.record, info)
            else:
                yield recipe

    def _recipe(self, record: Record) -> Recipe:
        if not record.is_html:
            return Recipe(record, NO_SELECTORS, b"", had_login=False)
        return Recipe(record, self._selectors, self._templates[site_of(record.url)], self.had_login)

    @cached_property
    def had_login(self) -> bool:
        return had_login(self.folder)

    def _key(self, recipe: Recipe) -> bytes:
        return recipe.key(shown_digest(self.folder, recipe.record))
