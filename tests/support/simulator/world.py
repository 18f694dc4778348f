"""A made-up site as it truly is, and how it changes between two runs."""

import zlib
from collections import deque
from dataclasses import dataclass, field

from sites import Answer, error, file, redirect

from crawler.policy.action_words import ANY_VERB, LOGOUT

_SYLLABLES = [first + second for first in "bdfgklmnprstv" for second in "aeiou"]
FORBIDDEN = ["/private/plans", "/posts/7/delete", "/logout"]  # by robots.txt, and as actions
DOOR = "/door"
LOGIN = {"url": DOOR, "fields": {"user": "kim", "word": "secret"}}
LOGIN_FORM = "<form method=post action=/enter><input name=user><input type=password name=word></form>"


@dataclass
class Page:
    title: str
    text: str
    links: list = field(default_factory=list)
    assets: list = field(default_factory=list)


class World:
    def __init__(self, dice, *, for_a_spider=False):
        self.dice = dice
        self.pages = {"/": self._page()}
        self.others = {}  # redirects, errors and files
        self.listed = []  # in the sitemap
        self.views = set()  # which the crawl is free to leave out
        self.has_etags = dice.random() < 0.5
        self.crawl_delay = dice.choice([0] * 9 + [0.5])
        self._for_a_spider = for_a_spider
        self._serial = 0
        self._look = self.words(8)
        fan = dice.choice([1, 2, 3, 12])
        for number in range(1, dice.randint(30, 60) if dice.random() < 0.015 else dice.randint(6, 8)):
            self._add_page(list(self.pages)[(number - 1) // fan])
        self.menu = list(self.pages)[: dice.choice([1, 1, 4])]
        for path in list(self.pages):
            self._furnish(path)
        if dice.random() < 0.06 and not for_a_spider:
            self._add_variants()
        if dice.random() < 0.3 and not for_a_spider:
            self.listed = [*dice.sample(list(self.pages), 2), self._add_page(None)]

    def words(self, count):
        return " ".join("".join(self.dice.choices(_SYLLABLES, k=3)) for _ in range(count))

    def _path(self, folder, ending=""):
        self._serial += 1
        name = self.words(1)
        name += "x" * (name in ANY_VERB | LOGOUT)  # by chance, a command in some language
        return f"/{folder}/{name}-{self._serial}{ending}"

    def _page(self):
        return Page(self.words(2), self.words(12))

    def _add_page(self, parent):
        self.pages[path := self._path(self.dice.choice(["news", "guide"]))] = self._page()
        if parent:
            self.pages[parent].links.append(path)
        return path

    def _add(self, links, path, answer):
        links.append(path)
        self.others[path] = answer

    def _furnish(self, path):
        dice, page = self.dice, self.pages[path]
        roll, anywhere = dice.random(), dice.choice(list(self.pages))
        if roll < 0.3:
            page.links.append(anywhere)
        elif roll < 0.38:
            self._add(page.links, self._path("old"), redirect(anywhere, 301))
        elif roll < 0.41:
            self.others[step := self._path("older")] = redirect(self._add_page(None))
            self._add(page.links, self._path("old"), redirect(step, 301))
        elif roll < 0.49:
            self._add(page.links, self._path("lost"), error(404))
        elif roll < 0.55:
            page.links.append(dice.choice(FORBIDDEN[:1] if self._for_a_spider else FORBIDDEN))
        elif roll < 0.58 and not page.links:
            self.pages[twin := self._path("twin")] = page
            self.pages["/"].links.append(twin)
        elif self._for_a_spider:
            pass
        elif roll < 0.64:
            self._add(page.assets, self._path("pictures", ".png"), file(self.words(3), "image/png"))
        elif roll < 0.68:
            self._add(page.links, self._path("files", ".pdf"), file(f"%PDF {self.words(5)}", "application/pdf"))
        elif roll < 0.71:
            page.links.append(view := f"{path}?print=1")
            self.views.add(view)

    def _add_variants(self):
        """Each page gets a view, and a sequel that only what it shows tells from one."""
        for path, page in list(self.pages.items())[1:6]:
            if not path.startswith("/twin"):
                page.links += [view := f"{path}?as=plain", sequel := f"{path}?part=more"]
                self.views.add(view)
                self.pages[sequel] = self._page()

    def change(self):
        """A week passes. Gives what happened, in words."""
        dice, said = self.dice, []
        for path in dice.sample(list(self.pages), dice.choice([0, 1, 3])):
            page, is_rewritten = self.pages[path], dice.random() < 0.5
            page.text = self.words(12) if is_rewritten else f"{page.text} {self.words(2)}"
            page.title = self.words(2) if is_rewritten else page.title
            said.append(f"{path} is {'rewritten' if is_rewritten else 'edited'}")
        leaves = [path for path, page in self.pages.items() if not (page.links or page.assets or path in self.menu)]
        for path in dice.sample(leaves, min(len(leaves) // 2, dice.choice([0, 0, 1, 20]))):
            page, has_moved = self.pages.pop(path), dice.random() < 0.3
            self.others[path] = error(404)
            if has_moved:
                self.pages[new := self._path("moved")] = page
                self.others[path] = redirect(new, 301)
            said.append(f"{path} is {'moved' if has_moved else 'gone'}")
        if dice.random() < 0.3:
            said.append(f"{self._add_page(dice.choice(self.menu))} is new")
        if dice.random() < 0.2:
            self._look = self.words(8)
            said.append("it is redesigned")
        return ", ".join(said) or "nothing changes"

    def framed(self, title, main):
        menu = "".join(f'<a href="{path}">{path[-6:-3]} menu</a> ' for path in self.menu)
        return file(f"<title>{title}</title><nav>{menu}</nav><main>{main}</main><footer>{self._look}", "text/html")

    def routes(self, origin):
        routes = dict(self.others)
        for path, page in self.pages.items():
            links = "".join(f'<a href="{link}">see {self._label(link)}</a> ' for link in page.links)
            assets = "".join(f'<img src="{asset}">' for asset in page.assets)
            routes[path] = self.framed(page.title, f"<h1>{page.title}</h1><p>{page.text}</p>{links}{assets}")
        routes |= {view: routes[view.partition("?")[0]] for view in self.views}
        delay = f"Crawl-delay: {self.crawl_delay}\n" if self.crawl_delay else ""
        routes["/robots.txt"] = file(f"User-agent: *\nDisallow: /private/\n{delay}")
        if self.listed:
            entries = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in self.listed)
            routes["/sitemap.xml"] = file(f"<urlset>{entries}</urlset>", "application/xml")
        return routes

    @staticmethod
    def _label(link):
        return link.partition("?")[2] or link.rpartition("/")[2].partition("-")[0]

    def answer(self, truth, seen):
        """With validators, if this site has them."""
        if truth.status != 200 or not self.has_etags:
            return truth
        tag = f'"{zlib.crc32(truth.body)}"'
        if seen.headers.get("if-none-match") == tag:
            return Answer(status=304)
        return Answer(truth.body, 200, truth.headers | {"ETag": tag})

    def depths(self):
        """Of all that a crawl should ask for: the fewest clicks, or None if only the sitemap leads to it."""
        found = {}
        for starts in ([("/", 0)], [(path, None) for path in ["/sitemap.xml", *self.listed]] if self.listed else []):
            pending = deque(starts)
            while pending:
                path, depth = pending.popleft()
                if path in found or path in FORBIDDEN:
                    continue
                found[path] = depth
                if page := self.pages.get(path):
                    pending.extendleft((asset, depth) for asset in page.assets)
                    pending += ((link, None if depth is None else depth + 1) for link in [*self.menu, *page.links])
                elif path in self.others and (location := self.others[path].headers.get("Location")):
                    pending.appendleft((location, depth))
        return found
