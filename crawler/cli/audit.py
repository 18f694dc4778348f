from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from crawler.cli import inspecting
from crawler.errors import ConfigError
from crawler.wording import count, plainly

if TYPE_CHECKING:
    from crawler.api.audits import Audit


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR|URL [--json] [--fail-on KIND,...] [settings]"
    add = parser.add_argument
    add("target", metavar="DIR|URL", help="a crawl folder; or a URL with its scheme, which is crawled afresh")
    add("--json", action="store_true", help="print JSON")
    add("--fail-on", metavar="KIND,...", action="append", default=[], help="exit with 3 if one of these is found")
    add("--all", action="store_true", help="list every finding, even on a terminal")
    inspecting.add_arguments(parser)


def run(arguments: Namespace) -> int:
    import msgspec

    from crawler.api.audits import open_audit

    fatal = _kinds_in(",".join(arguments.fail_on))
    with inspecting.inspection_for(arguments) as inspection:
        opened, say = open_audit(inspection, arguments.target), inspection.observer.notify
        audit = opened.audit
        if arguments.json:
            inspecting.show_all(inspecting.json_lines({}, {"findings": map(msgspec.to_builtins, opened.findings())}))
        else:
            inspecting.show_all(_as_text(audit, inspecting.most_listed(arguments)))
        for reason, number in audit.unjudged.most_common():
            say(f"{number:>9,}  not judged: {plainly(reason)}")
        for line in opened.coverage:
            say(line)
        if opened.error:
            raise opened.error
        if not audit.knows_every_link:
            say("Orphans were not looked for, as a page that was not saved may link to them.")
        counts = audit.counts()
        say(f"Audited {count(audit.pages, 'page')}: {count(sum(counts.values()), 'finding')}.")
    return 3 if fatal & counts.keys() else 0


def _kinds_in(typed: str) -> set[str]:
    from crawler.api.audits import Kind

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
