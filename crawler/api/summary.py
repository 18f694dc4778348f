"""What a crawl came to, in words. The last lines say whether it is complete, and if not, what to type."""

import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from crawler.api.commands import as_typed, resume_command
from crawler.model import NO_SERVER, PAGE_LIMITS, Cause, Reason, State
from crawler.policy.admission import RULE_FOR
from crawler.policy.completeness import Completeness, CrawlState, Lack
from crawler.store.folder import CrawlFolder, Status
from crawler.store.history import QUICK
from crawler.store.items import ITEMS_FILE
from crawler.store.privacy import had_login
from crawler.store.url_patterns import MOST_COUNTED, requests_by_pattern, sections_skipped, views_left_out
from crawler.urls import matches
from crawler.wording import count, plainly, size

_LISTED = 5
_SITES_LISTED = 20
_WIDER = {
    Reason.NOT_INCLUDED: "widen --include",
    Reason.EXCLUDED: "narrow --exclude",
    Reason.OFF_SITE: "--scope domain takes in subdomains, and more start URLs take in other sites",
}
_LIMITS = (*PAGE_LIMITS, Reason.MAX_DEPTH, Reason.MAX_FILE_SIZE)


def describe_folder(path: str | Path) -> list[str]:
    with CrawlFolder(path) as folder:
        status = folder.status()
        more = f" and {len(status.urls) - 1:,} more" if len(status.urls) > 1 else ""
        return [
            f"Crawl of {status.urls[0]}{more}",
            *_requests(folder),
            *describe(folder, status, resume_command(folder)),
        ]


def describe(folder: CrawlFolder, status: Status, resume: str | None, *, took: str = "") -> Iterator[str]:
    """`resume` is the command that continues the crawl; None if its folder is not kept."""
    others = status.files - status.pages
    what = count(status.pages, "page") + (f" and {count(others, 'other file')}" if others else "")
    where = f" to {folder.path}" if resume else ""
    yield f"{'Saved' if resume else 'Fetched'} {what} ({size(status.bytes)}){where}{took}."
    if resume and folder.has_earlier_items:
        yield f"Kept the earlier {count(folder.item_count(), 'item')}. They are replaced once a run has missed nothing."
    elif resume and status.state != "running" and (folder.path / ITEMS_FILE).exists():
        yield f"Extracted {count(folder.item_count(), 'item')} to {folder.path / ITEMS_FILE}."
    yield from _taken_on_trust(folder)
    yield from _counts(folder, status)
    if resume and status.pages and _has_dead_links(folder):
        yield f"To see which pages hold the broken links: crawler check {as_typed(folder)}"
    yield from _advice(folder, status, resume)
    yield from _sites(folder, status, resume)
    yield from _how_complete(folder, status, resume)


def conclusion(folder: CrawlFolder, status: Status, resume: str | None) -> list[str]:
    """For what is made from a crawl: whether it is complete, and then all that can be done to get more."""
    return [*_how_complete(folder, status, resume), *_advice(folder, status, resume)]


def limits_reached(status: Status) -> list[Reason]:
    return [reason for reason in _LIMITS if reason in status.reasons.get(State.SKIPPED, {})]


def _has_dead_links(folder: CrawlFolder) -> bool:
    """A spider's requests need not be links, and a page that is gone may have none left."""
    return not folder.had_spider and (folder.has_error(404) or folder.has_error(410))


def _sites(folder: CrawlFolder, status: Status, resume: str | None) -> Iterator[str]:
    if len(status.sites) < 2 or status.state == CrawlState.RUNNING:
        return
    lacking = [site for site in status.sites if not site.complete]
    yield f"Sites: {len(status.sites) - len(lacking):,} complete" + (f", {len(lacking):,} not:" if lacking else ".")
    for site in lacking[:_SITES_LISTED]:
        yield f"    {site.site}, {count(site.pages, 'page')}: {plainly(site.reason)[:300]}"
    if rest := lacking[_SITES_LISTED:]:
        where = f": crawler status {as_typed(folder)} --json lists them all" if resume else ""
        yield f"    and {len(rest):,} more{where}"


def _taken_on_trust(folder: CrawlFolder) -> Iterator[str]:
    quick = folder.database.get(QUICK) or {}
    if (trusted := quick.get("trusted")) and any(trusted.values()):
        what = f"{count(trusted['pages'], 'page')} and {count(trusted['files'], 'other file')}"
        yield f"Took the sitemap's word, which a sample bore out, that {what} have not changed."
    elif trusted:
        yield "The refresh took nothing on a sitemap's word, and asked for every URL."


def _counts(folder: CrawlFolder, status: Status) -> Iterator[str]:
    if redirected := status.counts[State.REDIRECTED]:
        yield f"{redirected:>9,}  redirected"
    labels = {State.EMPTY: "nothing to save", State.ERROR: "the site answered", State.GONE: "gone"}
    tally = folder.tally()
    for state in (State.EMPTY, State.ERROR, State.GONE, State.SKIPPED, State.FAILED):
        for _, rule, reason, number in (each for each in tally if each.state == state):
            label = labels.get(state, state.value)
            if state == State.FAILED and rule in NO_SERVER:
                label = "failed, no server was reached"
            elif state == State.FAILED and rule in (Reason.STATUS, Reason.ROBOTS_STATUS):
                label = "failed, the server answered with an error"
            yield f"{number:>9,}  {label}: {plainly(reason)}"
            if rule == Reason.ACTION:
                yield from _actions(folder)
            elif rule == Reason.VIEW:
                yield from _views(folder)
    for record in islice(folder.in_state(State.FAILED), _LISTED):
        yield f"{'':11}  {record.url[:200]}: {record.cause}"
    patterns = folder.trap_patterns() if status.counts[State.SET_ASIDE] else []
    for reason, pattern, number in patterns[: 2 * _LISTED]:
        yield f"{number:>9,}  set aside, {reason}: {pattern[:200]}"
    if rest := patterns[2 * _LISTED :]:
        yield f"{sum(number for *_, number in rest):>9,}  set aside under {count(len(rest), 'more pattern')}"


def _views(folder: CrawlFolder) -> Iterator[str]:
    patterns = views_left_out(folder)
    yield f"{'':11}These were taken for views of pages. --views fetches more, and --release PATTERN all of a kind:"
    for pattern, number, sampled, finds in patterns[:_LISTED]:
        showed = f"{finds:,} showed something new" if finds else "showed nothing new"
        sample = f"{sampled:,} sampled, {showed}" if sampled else "none sampled"
        yield f"{number:>13,}  left out ({sample}): {pattern[:200]}"
    if rest := patterns[_LISTED:]:
        yield f"{sum(each.number for each in rest):>13,}  under {count(len(rest), 'more pattern')}"


def _requests(folder: CrawlFolder) -> Iterator[str]:
    patterns = requests_by_pattern(folder)
    if total := sum(each.urls for each in patterns):
        yield "Requests by URL pattern" + (f", for the last {total:,} URLs:" if total == MOST_COUNTED else ":")
    for each in patterns[: 2 * _LISTED]:
        yield f"{each.urls:>9,}  {each.pattern[:200]}  ({each.brought})"
    if rest := patterns[2 * _LISTED :]:
        yield f"{sum(each.urls for each in rest):>9,}  under {count(len(rest), 'more pattern')}"


def _of_a_member(folder: CrawlFolder, again: str) -> Iterator[str]:
    """A site keeps crawlers out of just what a member logs in for."""
    for pattern, url in islice(folder.database.get("led_back", {}).items(), 2 * _LISTED):
        kin = " again" if pattern == url else f" again, nor any {pattern[:200]}"
        yield f"{url[:200]} only redirected back, so it may have changed something. It is not requested{kin}."
    for reason, who in ((Reason.ROBOTS, "robots.txt"), (Reason.NOFOLLOW, "nofollow")):
        if sections := sections_skipped(folder, reason):
            named = ", ".join(f"{section[:200]} ({number:,})" for section, number in sections.most_common(_LISTED))
            yield f"{who} kept the crawl from {named}. If the site is your own: {again} {RULE_FOR[reason].remedy}"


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
        # Where scripts are missing, the last line has the one command that gets these too.
        is_advised = resume and any("--external-assets" in gap.flags for gap in folder.completeness().gaps)
        remedy = "" if is_advised else f" To get them: {again} --external-assets"
        yield f"Assets on other hosts were left: {named}{more}.{remedy}"
    if had_login(folder):
        yield from _of_a_member(folder, again)
    if status.shells and status.state == CrawlState.COMPLETE:
        yield f"{count(status.shells, 'page')} showed nothing without scripts. To run those: {again} --render auto"
    if status.state == "running" or status.counts[State.QUEUED]:
        return
    for key in ("include", "exclude"):
        for pattern in folder.unmatched(folder.settings.get(key, [])):
            yield f"The {key} pattern {pattern!r} matched no URL. A pattern is a piece of a URL; * is its wildcard."
    if status.pages <= 1 and len(status.urls) == 1 and not _needs_more(status) and (why := _why_so_few(folder, status)):
        yield why


def _needs_more(status: Status) -> bool:
    """Whether its pages are known to have more to show, which other lines explain."""
    return bool(status.shells or status.reasons.get(State.SAVED))


def _why_so_few(folder: CrawlFolder, status: Status) -> str:
    skipped, errors = status.reasons.get(State.SKIPPED, {}), status.reasons.get(State.ERROR, {})
    if skipped.keys() & {*PAGE_LIMITS, Reason.MAX_DEPTH} or folder.had_spider:
        return ""
    failed = status.reasons.get(State.FAILED, {})
    if folder.has_error(403) and "auth" in folder.database.get("needs", {}):
        return (
            "The site refuses this crawler (403). A password is sent only where a page asks for one (401): "
            "if the site has such a login page, start the crawl there."
        )
    if folder.has_error(403):
        return (
            "The site refuses this crawler (403). If you have access, try --cookies, a [login] table in a config file, "
            "--header or --user-agent."
        )
    if folder.has_error(401):
        return "The site wants a password (401): give or correct --auth USER:PASSWORD."
    if Reason.LOGIN_REQUIRED in failed:
        return "The site wants a login: give --cookies, or a [login] table in a config file."
    may_use_http = status.urls[0].startswith("https:") and not had_login(folder)  # a secret would go in the clear
    no_https = "If the site has no https, start its URL with http://, which is not encrypted." * may_use_http
    if Reason.TLS in failed:
        tls = "For a certificate from your own authority, give --ca-file; --insecure skips the checks."
        return f"{tls} {no_https}".rstrip()
    if no_https and Reason.REFUSED in failed:
        return no_https
    for reason in (Reason.ROBOTS, Reason.NOFOLLOW, Reason.OUTSIDE_PREFIX, *_WIDER):
        if reason in skipped:
            help = _WIDER.get(reason) or f"{RULE_FOR[reason].advice} takes them in"
            return f"The crawl ended early: {count(skipped[reason], 'URL')} skipped ({plainly(reason)}); {help}."
    if status.pages and not errors and not failed:
        return "The crawl ended after one page, which has no links to others. If scripts make them, try --render auto."
    return ""


def _how_complete(folder: CrawlFolder, status: Status, resume: str | None) -> Iterator[str]:
    completeness, queued = folder.completeness(running=status.state == CrawlState.RUNNING), status.counts[State.QUEUED]
    limits = limits_reached(status)
    lifts = " ".join(RULE_FOR[reason].remedy for reason in limits)
    if completeness.state is CrawlState.RUNNING:
        yield f"Running, with {count(queued, 'URL')} queued."
    elif completeness.state is CrawlState.COMPLETE:
        further = f" To go further: {resume} {lifts}" if resume else ""
        yield f"Complete within the limits set.{further}" if lifts else "Complete."
    else:
        # A limit usually keeps far more from a crawl than its failures do, so it is named first.
        past = [f"{count(status.reasons[State.SKIPPED][limit], 'URL')} {plainly(limit)}" for limit in limits]
        reasons = (
            completeness.reasons + past if completeness.state is CrawlState.STOPPED else past + completeness.reasons
        )
        still = f" {count(queued, 'URL')} still queued." * bool(queued)
        yield f"Not complete: {'; '.join(map(plainly, reasons))}.{still}"
        if resume and lifts:
            retry = " --retry-failed" * bool(status.counts[State.FAILED])
            yield f"To go past the limits and get the rest: {resume} {lifts}{retry}"
        if resume:
            yield from _remedies(folder, completeness, resume, has_queue=bool(queued))


def _remedies(folder: CrawlFolder, completeness: Completeness, resume: str, *, has_queue: bool) -> Iterator[str]:
    """The first command closes every gap that can be closed without asking the user anything."""
    flags, stop = {gap.lack: gap.flags for gap in completeness.gaps}, folder.stop
    harmless = [flags.get(lack, "") for lack in (Lack.STOPPED, Lack.FAILED, Lack.SCRIPTS, Lack.SCRIPTS_ELSEWHERE)]
    command = " ".join([resume, *(each for each in harmless if each and each not in resume)])
    if Lack.STOPPED in flags:
        yield f"{'To continue' if has_queue or not stop else 'Once that is put right'}: {command}"
    elif command != resume:
        yield f"{'To try the failed ones again' if Lack.FAILED in flags else 'To run the scripts'}: {command}"
    elif Lack.ENTRY in flags:
        yield f"To try the start URLs again: {resume}"
    if stop and stop.cause in (Cause.WRONG, Cause.BANNED):
        yield f"If the site has really changed in this way, to accept that: {command} --accept-changes"
    elif folder.has_earlier_items and Lack.STOPPED not in flags:
        yield f"To take the new items without those of the failed URLs: {resume} --accept-changes"
    if Lack.CLICK in flags and (page := folder.first_saved_with(Reason.NOT_CLICKED)):
        # The selector is the user's to choose, as it may match another kind of button on another page.
        yield f"On {page.url[:200]} the button is {shlex.quote(page.detail)}."
        earlier = [f"--click {shlex.quote(selector)}" for selector in folder.settings.get("click", [])]
        yield f"To press it, on every page that has it: {' '.join([command, *earlier, flags[Lack.CLICK]])}"
    if Lack.GROWING in flags and (page := folder.first_saved_with(Reason.STILL_GROWING)):
        yield f"{page.url[:200]} may have no end. What it had shown by then is saved."
    if Lack.NOFOLLOW in flags:
        yield f"If the site is your own, to follow those links: {command} {flags[Lack.NOFOLLOW]}"
    if Lack.SET_ASIDE in flags:
        traps = [pattern for _, pattern, _ in folder.trap_patterns()[: 2 * _LISTED]]
        releases = _with_patterns(folder, "release", traps)
        yield f"To fetch what was set aside, which may have no end: {resume} {releases} --max-time 10m"
        entries = [*folder.settings["urls"], *(entry.url for entry in folder.entries())]
        if safe := [pattern for pattern in traps if not any(matches(pattern, url) for url in entries)]:
            excludes = _with_patterns(folder, "exclude", safe)
            yield f"To do without it, and without any new page of that pattern: {resume} {excludes}"


def _with_patterns(folder: CrawlFolder, setting: str, more: list[str]) -> str:
    """A flag replaces the saved list, so it repeats what is there."""
    patterns = dict.fromkeys([*folder.settings.get(setting, []), *more])
    return " ".join(f"--{setting} {shlex.quote(pattern)}" for pattern in patterns)
