from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from crawler.cli import inspecting
from crawler.cli.bar import track
from crawler.cli.terminal import count
from crawler.errors import ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.report.audit import Audit


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR|URL [--json] [--fail-on KIND,...] [settings]"
    add = parser.add_argument
    add("target", metavar="DIR|URL", help="a crawl folder; or a URL with its scheme, which is crawled afresh")
    add("--json", action="store_true", help="print JSON")
    add("--fail-on", metavar="KIND,...", action="append", default=[], help="exit with 3 if one of these is found")
    add("--all", action="store_true", help="list every finding, even on a terminal")
    inspecting.add_arguments(parser)


def run(arguments: Namespace) -> int:
    from crawler.report.audit import audit_site

    fatal = _kinds_in(",".join(arguments.fail_on))
    with inspecting.Inspection(arguments) as inspection:
        folder = inspection.open_target(usable=("exclude",))
        audit = inspection.enter_context(audit_site(folder, track, inspection.given.get("exclude", ())))
        inspecting.show_all(_as_json(audit) if arguments.json else _as_text(audit, inspection.most_listed))
        for reason, number in audit.unjudged.most_common():
            inspection.say(f"{number:>9,}  not judged: {reason}")
        for line in inspection.coverage(folder):
            inspection.say(line)
        if audit.damaged:
            raise CrawlerError(f"could not audit the site: {inspecting.damage_in(folder, audit.damaged)}")
        if not audit.pages:
            why = folder.status().stopped_because or "the crawl holds no page that can be judged"
            raise CrawlerError(f"could not audit the site: {why}")
        if not audit.knows_every_link:
            inspection.say("Orphans were not looked for, as a page that the crawl lacks may link to them.")
        counts = audit.counts()
        inspection.say(f"Audited {count(audit.pages, 'page')}: {count(sum(counts.values()), 'finding')}.")
    return 3 if fatal & counts.keys() else 0


def _kinds_in(typed: str) -> set[str]:
    from crawler.report.audit.kinds import Kind

    named = set(typed.lower().replace(",", " ").split())
    if unknown := named.difference(Kind):
        raise ConfigError(f"--fail-on knows no kind {min(unknown)!r}. The kinds are {', '.join(Kind)}")
    return named


def _as_text(audit: "Audit", most: int | None) -> Iterator[str]:
    for kind, number in audit.counts().items():
        yield f"{kind} ({number:,}): {kind.advice}"
        yield from (f"  {finding.url}  {finding.fact}" for finding in islice(audit.findings(kind), most))
        if most and number > most:
            yield f"  and {number - most:,} more (--all lists them)"
        yield ""


def _as_json(audit: "Audit") -> Iterator[str]:
    from crawler.cli.findings import json_lines

    findings = ({"kind": each.kind, "url": each.url, "detail": each.detail} for each in audit.findings())
    return json_lines({}, {"findings": findings})
