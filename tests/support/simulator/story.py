"""One seed's story: a site is crawled, changes and is refreshed, while things go wrong. The user follows the advice."""

import contextlib
import json
from dataclasses import replace
from random import Random

from sites import error

import crawler
from crawler.errors import FolderError
from crawler.runs.build import Mode
from crawler.store.folder import CrawlFolder
from simulator import checks, spells, undoing
from simulator.checks import Shown, expect
from simulator.machine import MISHAPS, POWER_CUT, Died, Simulation
from simulator.world import LOGIN, World

_TRUE_PAGES_FIRST = 5  # answers: a first crawl needs a few to go by
_MOST_RUNS = 5  # for one crawl or refresh


class Titles(crawler.Spider):
    def parse(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}
        yield from response.follow_all(css="a")


class Story:
    def __init__(self, seed, path):
        self.simulation = simulation = Simulation(seed)
        self._path = path
        self._dice = dice = Random(f"story {seed}")
        kind = dice.choices(["plain", "spider", "login", "max_depth", "max_pages"], [12, 2, 2, 1, 1])[0]
        self._world = World(dice, for_a_spider=kind == "spider")
        self._site = simulation.serve({}, fallback=self._answer)
        self._site.answer_to = self._answer
        self._truth = self._world.routes(self._site.origin)
        self._settings = {"output": path, "concurrency": dice.choice([1, 2, 4, 8])}
        self._settings |= {
            "spider": {"spider": Titles},
            "login": {"login": LOGIN},
            "max_depth": {"max_depth": dice.randint(1, 3)},
            "max_pages": {"max_pages": dice.randint(3, 12)},
        }.get(kind, {"delay": 0.3} if dice.random() < 0.05 else {})
        self._club = spells.Club(dice.choice(list(spells.WALLS))) if kind == "login" else None
        self._trouble = None
        self._false_answers = 0
        self._had_power_cut = False
        self._waits = []
        self._good = {}  # the bodies that the last complete run left
        simulation.most_turns = 20_000
        simulation.latency = dice.choice([0.002, 0.02, 0.1])
        shown = {name: value for name, value in self._settings.items() if name not in ("output", "spider", "login")}
        simulation.say(f"== a {kind} crawl of {len(self._truth)} URLs, with {shown}")

    def _answer(self, seen):
        if self._club and (answer := self._club(seen)):
            self._false_answers += bool(answer.note)
            return answer
        if self._trouble and (answer := self._trouble(seen)):
            self._false_answers += 1
            if wait := answer.headers.get("Retry-After"):
                self._waits.append((seen.at, seen.at + 20 * self.simulation.latency, int(wait)))
            return replace(answer, note=" (false)")
        return self._world.answer(self._truth.get(seen.path) or error(404), seen)

    def play(self):
        dice = self._dice
        will_refresh = "max_pages" not in self._settings and dice.random() < 0.35
        shown = self._until_complete(Mode.CRAWL, is_calm=will_refresh and dice.random() < 0.9)
        if will_refresh:
            before, good = self._truth, shown.bodies
            earlier = undoing.outcome(self._path) if dice.random() < 0.3 else None
            self._let_a_week_pass(good)
            changed = sum(answer != before.get(path) for path, answer in self._truth.items())
            self._until_complete(Mode.REFRESH, changed=changed)
            if earlier:
                self._undo(earlier, good)

    def _let_a_week_pass(self, good):
        self.simulation.wait(7 * 24 * 3600)
        self.simulation.disk.sync()
        self.simulation.say(f"== {self._world.change()}")
        self._truth, self._good = self._world.routes(self._site.origin), good

    def _undo(self, earlier, good):
        undoing.undo(self.simulation, self._dice, self._path, earlier, may_have_strays=self._had_power_cut)
        if self._dice.random() < 0.4:
            self._good = good
            self._until_complete(Mode.REFRESH, is_calm=True, changed=len(self._truth))

    def _until_complete(self, mode, *, is_calm=False, changed=0):
        dice, simulation, size = self._dice, self.simulation, len(self._truth)
        self._false_answers, asked_before = 0, len(self._site.requests)
        if not is_calm:
            self._make_trouble(first=_TRUE_PAGES_FIRST if mode is Mode.CRAWL else 0)
        for runs in range(1, _MOST_RUNS + 1):
            mishap = dice.choice(MISHAPS) if not is_calm and runs < 3 and dice.random() < 0.28 else None
            has_ended = self._run(mode, mishap, dice.randrange(3 * size))
            self._had_power_cut |= mishap == POWER_CUT and not has_ended
            shown = self._shown()
            may_be_damaged = self._had_power_cut and not (has_ended and shown.status.state == "complete")
            checks.no_good_copy_is_lost(shown, self._good, self._truth, may_be_damaged=may_be_damaged)
            if has_ended:
                simulation.say(f"-- {'; '.join(shown.status.missing) or 'complete'}")
                if shown.status.state == "complete":
                    break
                expect(self._false_answers, f"the site was healthy, but {shown.status.missing}")
                self._trouble = None
                mode = Mode.RETRY_FAILED if shown.status.counts["failed"] else Mode.RESUME
            elif mode is not Mode.REFRESH:  # whose beginning may have been lost, so the user types it again
                mode = Mode.RESUME if runs > 1 or dice.random() < 0.5 else mode
                mode = mode if shown.records else Mode.CRAWL
                if sum(path in self._world.pages for path in shown.bodies) < _TRUE_PAGES_FIRST - 1:
                    self._trouble = None
            simulation.wait(dice.choice([0.1, 5]))
        else:
            raise AssertionError(f"{_MOST_RUNS} runs did not complete it")
        self._trouble = None
        self._check_complete(shown)
        requests = self._site.requests[asked_before:]
        budget = runs * (2 * size + 10) + 3 * self._false_answers
        expect(len(requests) <= budget, f"it took {len(requests)} requests, for a budget of {budget}")
        if runs == 1 and not self._false_answers and not self._club:
            checks.cost_no_more_than_it_should(requests, self._world, self._truth, changed)
        return shown

    def _make_trouble(self, first):
        dice, roll = self._dice, self._dice.random()
        after = dice.randint(first, max(first, len(self._truth)))
        if self._club:
            self._club.lasts = after
            self.simulation.say(f"== the login lapses after {after} answers")
        elif roll < 0.75:
            name, seconds = dice.choice(list(spells.NOTICES)), dice.choice([0, 0, 0, 0.2, 0.2, 2, 2, 2, 20, 100])
            # At a site's only other page, such a spell gives the very answers that a true change of that page would.
            if name in spells.SPARING_THE_HOME_PAGE and len(self._good.keys() & self._world.pages) == 2:
                name = "a notice"
            self._trouble = spells.Spell(self._world, name, after, seconds)
            self.simulation.say(f"== after {after} answers there is {name}, for {seconds} s")
        elif roll < 0.85:
            self._trouble = spells.Limiter(dice, name := dice.choice(list(spells.REFUSALS)))
            self.simulation.say(f"== a limiter refuses with {name}")

    def _run(self, mode, mishap, at):
        """False if the mishap ended it."""
        site, settings = self._site, self._settings
        self.simulation.say(f"== {mode.name.lower()}")
        asked_before, site.sent_at, self._waits = len(site.requests), [], []
        try:
            self.simulation.crawl(site.url, mode=mode, mishap=mishap, at=at, **settings)
            return True
        except (Died, FolderError) as ending:
            expect(mishap, f"the run failed: {ending}")
            return False
        finally:
            gap, sent_at = max(self._world.crawl_delay, settings.get("delay", 0)), site.sent_at
            checks.obeyed_the_waits(self._waits, sent_at)
            paced = sent_at[4 if self._club else 1 :]  # a login and robots.txt come before the delay is known
            checks.was_polite(site, site.requests[asked_before:], paced, settings["concurrency"], gap)

    def _shown(self):
        with CrawlFolder(self._path) as folder:
            return Shown(folder, self._site.origin)

    def _check_complete(self, shown):
        world, truth, settings = self._world, self._truth, self._settings
        # A power cut may keep a file and lose the commit that named it. No command reads such a file.
        expect(self._had_power_cut or not shown.strays, f"no row has the files {shown.strays}")
        if "max_pages" in settings:
            checks.has_only_the_site(shown, world, truth)
            checks.has_so_many_pages(shown, world, settings["max_pages"])
            return
        checks.is_the_site(shown, world, truth, settings.get("max_depth"))
        if "spider" in settings:
            found = sorted((item["url"], item["title"]) for item in map(json.loads, shown.items))
            pages = [path for path in world.depths() if path in world.pages]
            due = sorted((self._site.origin + path, world.pages[path].title) for path in pages)
            expect(found == due, f"the items are {found}, not {due}")


def play(seed, path):
    """Gives the seed's log, and what went wrong if anything did. `path` is for the crawl's folder."""
    story = Story(seed, path)
    with contextlib.closing(story.simulation):
        try:
            story.play()
        except Exception as fault:
            return story.simulation.log, fault
    return story.simulation.log, None
