"""What a crawl came to, in words. The last lines say whether it is complete, and if not, what to type."""

import shlex
from collections.abc import Iterator
from itertools import islice

from crawler.cli.terminal import count, size
from crawler.model import NO_SERVER, Reason, State
from crawler.store.folder import CrawlFolder, Status
from crawler.store.items import ITEMS_FILE

_LISTED = 5
_HELPS = {
    Reason.ROBOTS: "if the site is your own, --ignore-robots fetches them",
    Reason.NOFOLLOW: "if the site is your own, --ignore-robots follows them",
    Reason.OUTSIDE_PREFIX: "--scope host takes them in",
    Reason.NOT_INCLUDED: "widen --include",
    Reason.EXCLUDED: "narrow --exclude",
    Reason.OFF_SITE: "--scope domain takes in subdomains, and more entry URLs take in other sites",
}


def resume_command(folder: CrawlFolder, config: str | None = None, in_config: frozenset[str] = frozenset()) -> str:
    """With whatever the folder does not keep. `in_config` are the needs that the file `config` meets."""
    needs = {need: how for need, how in folder.database.get("needs", {}).items() if how and need != "cookies"}
    typed = [how for need, how in needs.items() if need not in in_config]
    if config and len(typed) < len(needs):
        typed.insert(0, f"-c {shlex.quote(config)}")
    path = str(folder.path)
    return " ".join(["crawler resume", shlex.quote(f"./{path}" if path.startswith("-") else path), *typed])


def describe(folder: CrawlFolder, status: Status, resume: str | None, *, took: str = "") -> Iterator[str]:
    """`resume` is the command that continues the crawl; None if its folder is not kept."""
    others = status.files - status.pages
    what = count(status.pages, "page") + (f" and {count(others, 'other file')}" if others else "")
    where = f" to {folder.path}" if resume else ""
    yield f"{'Saved' if resume else 'Fetched'} {what} ({size(status.bytes)}){where}{took}."
    if resume and status.state != "running" and (folder.path / ITEMS_FILE).exists():
        yield f"Extracted {count(folder.item_count(), 'item')} to {folder.path / ITEMS_FILE}."
    yield from _counts(folder, status)
    yield from _advice(folder, status, resume)
    yield from _verdict(status, resume)


def _counts(folder: CrawlFolder, status: Status) -> Iterator[str]:
    if redirected := status.counts[State.REDIRECTED]:
        yield f"{redirected:>9,}  redirected"
    labels = {State.EMPTY: "nothing to save", State.ERROR: "the site answered", State.GONE: "gone"}
    for state in (State.EMPTY, State.ERROR, State.GONE, State.SKIPPED, State.FAILED):
        for reason, number in status.reasons.get(state, {}).items():
            label = labels.get(state, state.value)
            if state == State.FAILED and reason in NO_SERVER:
                label = "failed, no server was reached"
            elif state == State.FAILED and reason[:3].isdecimal():
                label = "failed, the server answered with an error"
            yield f"{number:>9,}  {label}: {reason}"
            if reason == Reason.ACTION:
                yield from _actions(folder)
    for record in islice(folder.in_state(State.FAILED), _LISTED):
        yield f"{'':11}  {record.url[:200]}: {record.reason}" + (f" ({record.detail})" if record.detail else "")
    patterns = folder.trap_patterns() if status.counts[State.SET_ASIDE] else []
    for reason, pattern, number in patterns[: 2 * _LISTED]:
        yield f"{number:>9,}  set aside, {reason}: {pattern[:200]}"
    if rest := patterns[2 * _LISTED :]:
        yield f"{sum(number for *_, number in rest):>9,}  set aside under {count(len(rest), 'more pattern')}"


def _actions(folder: CrawlFolder) -> Iterator[str]:
    """No whole command is given, since one that is pasted unread would change the site."""
    patterns = folder.action_patterns().most_common()
    yield f"{'':11}These links may change something on the site. The flag beside each kind would request it:"
    for pattern, number in patterns[: 2 * _LISTED]:
        yield f"{number:>13,}  --release {shlex.quote(pattern[:300])}"
    if rest := patterns[2 * _LISTED :]:
        yield f"{sum(number for _, number in rest):>13,}  under {count(len(rest), 'more pattern')}"


def _advice(folder: CrawlFolder, status: Status, resume: str | None) -> Iterator[str]:
    skipped = status.reasons.get(State.SKIPPED, {})
    again = resume or "run it again with"
    if Reason.OFF_SITE_ASSET in skipped:
        hosts = folder.asset_hosts()
        named = ", ".join(f"{host} ({number:,})" for host, number in hosts.most_common(_LISTED))
        more = f" and {count(len(hosts) - _LISTED, 'more host')}" if len(hosts) > _LISTED else ""
        yield f"Assets on other hosts were left: {named}{more}. To get them: {again} --external-assets"
    if status.shells:
        yield f"{count(status.shells, 'page')} showed nothing without scripts. To run those: {again} --render auto"
    if status.state == "running" or status.counts[State.QUEUED]:
        return
    for key in ("include", "exclude"):
        for pattern in folder.unmatched(folder.settings.get(key, [])):
            yield f"The {key} pattern {pattern!r} matched no URL. A pattern is a piece of a URL; * is its wildcard."
    if status.pages <= 1 and len(status.urls) == 1 and not status.shells and (why := _why_so_few(folder, status)):
        yield why


def _why_so_few(folder: CrawlFolder, status: Status) -> str:
    skipped, errors = status.reasons.get(State.SKIPPED, {}), status.reasons.get(State.ERROR, {})
    if Reason.MAX_PAGES in skipped or Reason.MAX_DEPTH in skipped or "spider" in folder.database.get("needs", {}):
        return ""
    failed = status.reasons.get(State.FAILED, {})
    if any(reason.startswith("403") for reason in errors):
        return "The site refuses this crawler (403). If you have access, try --user-agent, --cookies or --header."
    if any(reason.startswith("401") for reason in errors):
        return "The site wants a password (401): give or correct --auth USER:PASSWORD."
    if Reason.LOGIN_REQUIRED in failed:
        return "The site wants a login: give --cookies, or a [login] table in a config file."
    if Reason.TLS in failed:
        return "For a certificate from your own authority, give --ca-file; --insecure skips the checks."
    for reason, help in _HELPS.items():
        if reason in skipped:
            return f"The crawl ended early: {count(skipped[reason], 'URL')} skipped ({reason}); {help}."
    if status.pages and not errors and not failed:
        return "The crawl ended after one page, which has no links to others. If scripts make them, try --render auto."
    return ""


def _verdict(status: Status, resume: str | None) -> Iterator[str]:
    if resume and "401 Unauthorized" in status.stopped_because and "--auth" not in resume:
        resume += " --auth USER:PASSWORD"
    queued, failed, aside = (status.counts[state] for state in (State.QUEUED, State.FAILED, State.SET_ASIDE))
    if status.state == "running":
        yield f"Running, with {count(queued, 'URL')} queued."
    elif status.state == "stopped":
        because = status.stopped_because or "it was stopped"
        yield f"Not complete: {because}." + (f" {count(queued, 'URL')} still queued." if queued else "")
        if resume:
            yield f"{'To continue' if queued or not status.stopped_because else 'Once that is put right'}: {resume}"
    elif status.state == "incomplete":
        missed = [
            f"{count(number, 'URL')} {word}" for number, word in ((failed, "failed"), (aside, "set aside")) if number
        ]
        yield f"Not complete: {' and '.join(missed)}."
        if resume and failed:
            yield f"To try the failed ones again: {resume} --retry-failed"
        if resume and aside:
            yield f"To fetch what was set aside: {resume} --release 'PATTERN'"
    else:
        skipped = status.reasons.get(State.SKIPPED, {})
        limits = {
            Reason.MAX_PAGES: "max-pages",
            Reason.MAX_DEPTH: "max-depth",
            Reason.MAX_FILE_SIZE: "max-file-size",
        }
        lifts = " ".join(f"--{flag} none" for reason, flag in limits.items() if reason in skipped)
        yield (
            "Complete within the limits set." + (f" To go further: {resume} {lifts}" if resume else "")
            if lifts
            else "Complete."
        )
