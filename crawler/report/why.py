"""One URL's story: its state, what decided that, and how the crawl came to it."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice, pairwise, product

from crawler.errors import FolderError
from crawler.export.source import LEFT_BY_SPIDER
from crawler.model import LISTED, Reason, State
from crawler.policy.actions import pattern_of
from crawler.policy.admission import RULE_FOR
from crawler.policy.robots import Robots, token_of
from crawler.read import OverLimit
from crawler.report.scan import text_of_link
from crawler.store import lookup
from crawler.store.folder import CrawlFolder, Record
from crawler.store.typed_urls import readings
from crawler.urls import origin_of, site_of
from crawler.wording import plainly

_MOST_SHOWN = 5
_STEPS_WITH_TEXT = 50  # each takes the parsing of a page
_WIDER = {Reason.NOT_INCLUDED.value: "a wider --include", Reason.EXCLUDED.value: "a narrower --exclude"}


def explain(folder: CrawlFolder, typed: str) -> Iterator[str]:
    """Lines of text about a URL as a person types it: whole, without its scheme, or as a path."""
    urls = readings(folder, typed)
    record = next(filter(None, map(folder.find, urls)), None)
    if record is None:
        yield from _never_met(folder, urls[0])
        return
    first, *rest = chain = folder.follow(record)
    yield record.url
    yield from _facts(folder, chain[0])
    for hop in rest:
        yield f"\nIt redirects to {hop.url}"
        yield from _facts(folder, hop)
    if chain[-1].state == State.REDIRECTED:
        yield f"\nIt redirects to {chain[-1].location}, which closes a loop."
    yield "\nHow the crawl came to it:"
    yield from _way_to(folder, first)
    yield from _other_sources(folder, first)


def _line(label: str, text: object) -> str:
    return f"  {label + ':':12}{text}"


def _facts(folder: CrawlFolder, record: Record) -> Iterator[str]:
    yield _line("State", record.state + (f": {plainly(record.reason, record.detail)}" if record.reason else ""))
    if record.status and not (record.reason and record.rule == Reason.STATUS):
        yield _line("Status", record.status)
    if record.rule == Reason.ROBOTS and (line := _robots_rule(folder, record.url)):
        yield _line("Rule", line)
    rule = RULE_FOR.get(record.rule)
    remedy = _WIDER.get(record.rule) or (rule.advice.rstrip(",") if rule else "")
    if rule and (setting := next(iter(rule.settings), "")) in folder.settings:
        yield _line("Setting", f"{setting} = {folder.settings[setting]!r}")
    if record.state == State.SET_ASIDE:
        remedy = "--release PATTERN"
    elif record.rule == Reason.ACTION:
        remedy = f"--release {shlex.quote(pattern_of(record.url))}, if you want it done"
    elif record.state == State.FAILED:
        remedy = "--retry-failed"
    if remedy:
        yield _line("To get it", f"`crawler resume` with {remedy}")
    elif record.state == State.QUEUED:
        yield _line("To get it", "wait for its turn" if folder.status().state == "running" else "`crawler resume`")
    if record.file:
        label = "File" if record.state == State.SAVED else "Last copy"
        yield _line(label, f"{folder.path / 'pages' / record.file} ({record.content_type}, {record.size:,} bytes)")
    yield _line("Depth", "none: no followed link leads to it" if record.depth is None else record.depth)


def _robots_rule(folder: CrawlFolder, url: str) -> str:
    origin = origin_of(url)
    agent = folder.settings.get("robots_agent") or folder.settings.get("user_agent", "")
    robots = Robots(folder.robots_text(origin) or "", token_of(str(agent)))
    line = None if robots.allows(url) else robots.deciding_line(url)
    return f"{origin}/robots.txt, line {line[0]}: {line[1]}" if line else ""


def _way_to(folder: CrawlFolder, record: Record) -> Iterator[str]:
    way = {record.id: record}
    while record.referrer and record.referrer not in way and (source := folder.by_id(record.referrer)):
        way[source.id] = record = source
    steps = list(reversed(way.values()))
    yield _line("start", record.url)
    for number, (source, target) in enumerate(pairwise(steps), 1):
        step = _step(source, target)
        text = _link_text(folder, source, target) if step == "link" and len(steps) - number <= _STEPS_WITH_TEXT else ""
        yield _line(step, target.url + (f'  "{text}"' if text else ""))


def _step(source: Record, target: Record) -> str:
    """How `source` leads to `target`. Ways gather from every page, so depths tell which one applies here."""
    if source.state == State.REDIRECTED:
        return "redirect"
    if (target.roles.sitemap or target.roles.guess) and not target.roles.link:
        return "sitemap"
    if target.roles.listed and not source.is_html:
        return "listed"
    if target.roles.embedded and target.depth == source.depth:
        return "frame" if target.roles.frame else "asset"
    return "link"


def _link_text(folder: CrawlFolder, source: Record, target: Record) -> str:
    try:
        return text_of_link(folder.document(source), target.url) if source.is_html else ""
    except (FolderError, OverLimit):
        return ""


def _other_sources(folder: CrawlFolder, record: Record) -> Iterator[str]:
    others = (each for each in lookup.sources(folder, record) if each.id not in (record.id, record.referrer))
    if first := list(islice(others, _MOST_SHOWN)):
        yield "\nAlso reached from:"
        yield from (f"  {each.url}" for each in first)
        if more := sum(1 for _ in others):
            yield f"  and {more:,} more"
    elif record.roles == LISTED:
        yield "\nNothing links to it: it is known only from a sitemap."


def _never_met(folder: CrawlFolder, url: str) -> Iterator[str]:
    yield url
    cause = LEFT_BY_SPIDER if folder.had_spider else "nothing links to it in the pages saved, and no sitemap lists it"
    yield _line("State", f"never met: {cause}")
    if not folder.settings.get("ignore_robots") and (rule := _robots_rule(folder, url)):
        yield _line("Rule", f"if met, it would be forbidden by {rule}")
    status = folder.status()
    if queued := status.counts[State.QUEUED]:
        yield f"\nThe crawl is not finished, and a page that it has yet to fetch may link to it ({queued:,} queued)."
    for similar in filter(None, map(folder.find, _other_spellings(url))):
        yield f"\nThe crawl did meet {similar.url} ({similar.state})."


def _other_spellings(url: str) -> list[str]:
    """With the other scheme, with or without www, a final slash or index.html, and without the query."""
    site = site_of(url)
    whole = url[len(origin_of(url)) :]
    stem = re.sub(r"/(index\.html?)?$", "", whole.partition("?")[0])
    paths = dict.fromkeys([whole, stem or "/", f"{stem}/", f"{stem}/index.html"])
    return ["".join(parts) for parts in product(("http://", "https://"), (site, f"www.{site}"), paths)]
