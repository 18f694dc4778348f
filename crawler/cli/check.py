from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from crawler.cli import inspecting
from crawler.errors import ConfigError


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR|URL|-i FILE [--format FORMAT] [--baseline FILE] [--external-links] [settings]"
    add = parser.add_argument
    add("target", metavar="DIR|URL", nargs="?", help="a crawl folder, a folder of built files, or a URL to crawl")
    add("-i", "--urls-file", dest="list", metavar="FILE", help="check just these URLs, one to a line; - is stdin")
    add("--base-url", metavar="URL", help="where a folder of built files will be served")
    add("--format", choices=("text", "json", "junit", "github"), help="how to print the findings (default: text)")
    add("--json", action="store_true", help="the same as --format json")
    add("--baseline", metavar="FILE", help="an earlier --json, whose findings do not fail the check")
    add("--external-links", action="store_true", help="also ask other sites about the links to them")
    add("--anchors", action=BooleanOptionalAction, default=True, help="check that each #anchor exists")
    add("--redirects", action="store_true", help="also list the links that redirect permanently")
    add("--all", action="store_true", help="list every page that holds a link, even on a terminal")
    inspecting.add_arguments(parser)


def run(arguments: Namespace) -> int:
    from crawler.api.checks import Question, open_check
    from crawler.cli import findings

    if arguments.json and arguments.format not in (None, "json"):
        raise ConfigError(f"--json and --format {arguments.format} cannot both be printed")
    form = "json" if arguments.json else arguments.format or "text"
    subject = arguments.target, arguments.list, arguments.base_url
    question = Question(*subject, arguments.baseline, arguments.external_links, arguments.anchors, arguments.redirects)
    with inspecting.inspection_for(arguments) as inspection:
        check = open_check(inspection, question)
        inspecting.show_all(findings.written_as(form, check, inspecting.most_listed(arguments)))
        if check.checked:
            inspection.observer.notify("\n".join(check.summary()))
        check.raise_if_inconclusive()
    return 3 if check.failing_count else 0
