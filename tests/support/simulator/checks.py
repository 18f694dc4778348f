"""The promises, held against the true site. Each raises AssertionError."""

import os
from itertools import pairwise

from crawler.errors import DamagedFile
from crawler.model import State
from simulator.world import FORBIDDEN

_HIDDEN = (State.SKIPPED, State.ABSENT)


class Shown:
    """What a folder shows, by path."""

    def __init__(self, folder, origin):
        self.status = folder.status(running=False)
        self.stop = folder.stop
        self.records = {record.url.removeprefix(origin): record for record in folder.records()}
        self.items = sorted(folder.item_texts())
        self.bodies, self.damaged = {}, []
        for path, record in self.records.items():
            if record.has_copy:
                try:
                    self.bodies[path] = folder.body(record)
                except DamagedFile:
                    self.damaged.append(path)
        pages = folder.path / "pages"
        names = {os.path.join(root, name) for root, _, names in os.walk(pages) for name in names}
        self.strays = names - {os.path.join(pages, record.file) for record in self.records.values() if record.file}


def expect(holds, otherwise):
    if not holds:
        raise AssertionError(otherwise)


def no_good_copy_is_lost(shown, good, truth, *, may_be_damaged):
    """`good` are the bodies from before this refresh. A power cut may damage a file, until a resume mends it."""
    expect(may_be_damaged or not shown.damaged, f"the files of {shown.damaged} are not what the folder says")
    for path, before in good.items():
        true = truth[path].body if truth[path].status == 200 else None
        if path in shown.bodies or not may_be_damaged:
            found = shown.bodies.get(path)
            expect(found in (before, true), f"the good copy of {path} has become {found}")


def is_the_site(shown, world, truth, max_depth=None):
    """What "Complete." promises. It holds whatever the order of the answers, and wherever a run was killed."""
    for path, depth in (due := _due(world, max_depth)).items():
        record = shown.records.get(path)
        expect(record and record.state not in _HIDDEN, f"{path} was not asked for: {record and record.cause}")
        true = truth[path]
        expect(record.shown_status == true.status, f"{path} has the status {record.shown_status}, not {true.status}")
        body = true.body if true.status == 200 else None
        expect(shown.bodies.get(path) == body, f"{path} is {shown.bodies.get(path)}, not {body}")
        expect(record.depth == depth or path == "/sitemap.xml", f"{path} has the depth {record.depth}, not {depth}")
    has_only_the_site(shown, world, truth, due)


def _due(world, max_depth):
    depths = {path: depth for path, depth in world.depths().items() if path not in world.views}
    if max_depth is None:
        return depths
    return {path: depth for path, depth in depths.items() if depth is not None and depth <= max_depth}


def has_only_the_site(shown, world, truth, due=None):
    for path, record in shown.records.items():
        is_known = path in (truth if due is None else due) or path in world.views or path == "/sitemap.xml"
        expect(is_known or record.state in _HIDDEN or record.state == State.GONE, f"{path} is no part of the site")
    for path, body in shown.bodies.items():
        expect(path in truth and body == truth[path].body, f"{path} is saved as {body}")


def has_so_many_pages(shown, world, max_pages):
    there_are = sum(path in world.pages for path in world.depths())
    most = min(max_pages, there_are + len(world.views))
    expect(min(max_pages, there_are) <= shown.status.pages <= most, f"{shown.status.pages} pages for {max_pages}")


def was_polite(site, requests, sent_at, concurrency, gap):
    """For one run."""
    harm = [seen.path for seen in requests if seen.path in FORBIDDEN]
    expect(not harm, f"{harm} may not be requested")
    expect(site.most_at_once <= concurrency, f"{site.most_at_once} requests at once, for {concurrency}")
    expect(
        all(later - at >= gap - 1e-6 for at, later in pairwise(sent_at)), f"two requests are less than {gap} s apart"
    )


def obeyed_the_waits(asked, sent_at):
    """`asked` has the time at which each wait was asked for, when that had surely arrived, and its length."""
    for at, arrived, seconds in asked:
        early = [sent for sent in sent_at if arrived < sent < at + seconds]
        expect(not early, f"a wait of {seconds} s from {at:.3f} was cut short at {early}")


def cost_no_more_than_it_should(requests, world, truth, changed):
    """For a run on a healthy site: each URL once, a second request for each odd answer, and a probe.

    A page that has changed may take a second request, a probe that happens upon it, and a probe after what it leads to.
    A probe that was right only by its difference from another changed page may itself be one, and so come up again.
    """
    plain = [seen.path for seen in requests if not seen.is_check]
    expect(len(plain) - len(set(plain)) <= plain.count("/robots.txt") - 1, f"it asked twice, among {plain}")
    bodies = [truth[path].body for path in plain if path in truth and truth[path].status == 200]
    odd = sum(path in truth and (truth[path].status != 200 or bodies.count(truth[path].body) > 1) for path in plain)
    checks = [seen.path for seen in requests if seen.is_check]
    expect(len(checks) <= 1 + odd + 3 * changed + (changed > 1), f"it made the checks {checks}, for {odd} odd answers")
