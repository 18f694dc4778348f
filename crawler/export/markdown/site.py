"""The pages of a crawl that are worth reading, converted, each once, in reading order."""

import contextlib
import zlib
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from crawler.export.markdown import page
from crawler.export.source import NothingToExport, Source, Summary
from crawler.limits import MB
from crawler.markdown import tag_lists
from crawler.read import Unreadable, reading
from crawler.read.content import main_content, template
from crawler.read.html import Document
from crawler.store.folder import CrawlFolder, Record
from crawler.store.parallel import map_records
from crawler.store.scratch import scratch_database
from crawler.store.scratch.catalogue import DUPLICATE, TAG_LIST, Catalogue, Ties
from crawler.urls import site_of

Render = Callable[[Record, page.Text], bytes]  # runs in a worker process, so it must pickle
_Read = Callable[[Document, template.Template], tuple[page.Text, Ties]]

_SAMPLE = 30  # pages of each site, from which its template is learned
_LARGEST_SAMPLED = 2 * MB


def outputs(source: Source, summary: Summary, render: Render, *, shares_file: bool = False) -> Iterator[bytes]:
    """What `render` gives for each page that is kept. Counts the pages in `summary`, and notes what was left out."""
    with scratch_database() as connection:
        catalogue = Catalogue(connection, tag_lists.is_named_as_one)
        _fill(catalogue, source, summary, partial(page.read, shares_file=shares_file), render)
        counts = catalogue.settle()
        summary.count = counts.get(None, 0)
        if not summary.count:
            raise NothingToExport
        for reason, name in (DUPLICATE, "Duplicate pages"), (TAG_LIST, "Tag lists"):
            if reason in counts:
                summary.notes.append(f"{name} left out: {counts[reason]:,}.")
        yield from catalogue.outputs()


def _fill(catalogue: Catalogue, source: Source, summary: Summary, read: _Read, render: Render) -> None:
    folder = source.folder
    convert = partial(_convert, _templates(source), read, render)
    for record, result in map_records(convert, folder, (each for each in source.records() if each.is_content)):
        if isinstance(result, str):
            summary.notes.append(f"Left out {record.url}: {result}.")
        else:
            catalogue.add(record, *result)
    for record in folder.records():
        if record.redirects:
            catalogue.add_redirect(record.url, folder.end_of(record))


def _convert(
    templates: dict[str, template.Template], read: _Read, render: Render, folder: CrawlFolder, record: Record
) -> tuple[bytes, Ties] | str:
    """Or why the page has no Markdown."""
    try:
        with reading():
            text, ties = read(folder.document(record), templates.get(site_of(record.url), template.Template()))
    except Unreadable as error:
        return str(error)
    return render(record, text), ties


def _templates(source: Source) -> dict[str, template.Template]:
    """The sample is chosen by URL alone, and from the whole crawl, so that a page comes out the same in any export."""
    samples: dict[str, list[tuple[int, int]]] = defaultdict(list)
    wanted: set[str] = set()
    for record in (each for each in source.folder.records() if each.is_content):
        site = site_of(record.url)
        if site not in wanted and source.wants(record.url):
            wanted.add(site)
        if (record.size or 0) <= _LARGEST_SAMPLED:
            insort(samples[site], (zlib.crc32(record.url.split("/", 3)[3].encode()), record.id))
            del samples[site][_SAMPLE:]
    templates = {}
    for site, sample in samples.items():
        if site in wanted and len(sample) >= template.FEWEST_PAGES:
            records = filter(None, (source.folder.by_id(id) for _, id in sample))
            templates[site] = template.learn(_marks(source.folder, record) for record in records)
    return templates


def _marks(folder: CrawlFolder, record: Record) -> frozenset[template.Mark]:
    with contextlib.suppress(Unreadable), reading():
        if content := main_content(folder.document(record)):
            return template.marks_of(content)
    return frozenset()
