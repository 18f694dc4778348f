"""What stands between the crawl and the true site for a while: a notice, an outage, a limiter or a lapsed login."""

from dataclasses import replace

from limiters import Bucket, SlidingWindow
from sites import Answer, error, file, redirect

from simulator.world import DOOR, LOGIN_FORM

_HOUSEKEEPING = ("/robots.txt", "/sitemap.xml")


def _html(markup, **options):
    return file(markup, "text/html", **options)


def _sent_to(location):
    def answer(world, seen):
        is_there = seen.path.startswith("/closed")
        return _html("<h1>Closed for the night</h1>") if is_there else redirect(location(world, seen))

    return answer


def _id(world):
    return f"{world.dice.getrandbits(64):016x}"


# Each gives the answer to a request, or None to let it through.
NOTICES = {
    "a notice": lambda world, seen: _html("<title>Maintenance</title><h1>We will be back soon</h1>"),
    "a notice in the site's frame": lambda world, seen: world.framed("Closed", "Please try again a little later."),
    "a notice with an id": lambda world, seen: _html(f"<title>Wait</title><p>Far too busy. Request {_id(world)}"),
    "a notice with a counter": lambda world, seen: _html(f"<p>You are waiting in line since 9:{seen.at:.0f} today"),
    "a notice that names the page": lambda world, seen: _html(
        f"<title>{seen.path}</title>Do try {seen.path} on Monday"
    ),
    "a notice that leads on": lambda world, seen: _html('<p>All is down. <a href="/status">See our status page</a>'),
    "a bot check": lambda world, seen: _html(f"<script>solve('{_id(world)}')</script><p>Checking your browser"),
    "a notice, but for the home page": lambda world, seen: None if seen.path == "/" else _html("Database error"),
    "a notice as plain text": lambda world, seen: file(f"Upstream has failed, reference {_id(world)}"),
    "empty pages": lambda world, seen: _html(""),
    "403": lambda world, seen: error(403),
    "404": lambda world, seen: error(404),
    "410": lambda world, seen: error(410),
    "500": lambda world, seen: error(500),
    "503": lambda world, seen: error(503),
    "429": lambda world, seen: error(429, headers={"Retry-After": "2"}),
    "dropped connections": lambda world, seen: Answer(raw=True),
    "a redirect to a notice": _sent_to(lambda world, seen: "/closed"),
    "a redirect with a ticket": _sent_to(lambda world, seen: f"/closed?ticket={_id(world)}"),
    "a redirect to the home page": lambda world, seen: None if seen.path == "/" else redirect("/"),
}
SPARING_THE_HOME_PAGE = ("a notice, but for the home page", "a redirect to the home page")
REFUSALS = {
    "429": error(429),
    "429 and a wait": error(429, headers={"Retry-After": "1"}),
    "403 and a wait": error(403, headers={"Retry-After": "1"}),
    "200 and a wait": _html("<p>Please slow down a little", headers={"Retry-After": "1"}),
}
WALLS = {
    "a redirect": lambda seen: redirect(f"{DOOR}?next={seen.path}"),
    "a form": lambda seen: _html(f"<title>Members</title>Please sign in here {LOGIN_FORM}"),
    "401": lambda seen: error(401),
}


class Spell:
    """It begins after so many answers and lasts so long. One odd answer cannot be told from a page, so it has three."""

    def __init__(self, world, name, after, seconds):
        self._world, self._notice, self._after, self._seconds = world, NOTICES[name], after, seconds
        self._began = None
        self._struck = 0

    def __call__(self, seen):
        counts = seen.path not in _HOUSEKEEPING
        if self._after > 0:
            self._after -= counts
            return None
        self._began = self._began or seen.at
        if self._struck >= 3 and seen.at - self._began >= self._seconds:
            return None
        answer = self._notice(self._world, seen)
        self._struck += bool(answer) and counts
        return answer


class Limiter:
    def __init__(self, dice, name):
        self._refusal = REFUSALS[name]
        self._allows = dice.choice([Bucket(5, 4), SlidingWindow(5, 1)])

    def __call__(self, seen):
        return None if self._allows(seen.at) else self._refusal


class Club:
    """The whole site is for members. A session ends after `lasts` answers."""

    def __init__(self, name):
        self.lasts = float("inf")
        self._wall = WALLS[name]
        self._sessions = 0

    def __call__(self, seen):
        if seen.path == "/enter":
            self._sessions += 1
            return redirect("/welcome", 303, headers={"Set-Cookie": f"session={self._sessions}"})
        if seen.path.startswith(DOOR):
            return _html(f"<title>Door</title>{LOGIN_FORM}")
        if seen.path == "/welcome":
            return _html("Welcome")
        if seen.path == "/robots.txt":
            return None
        self.lasts -= 1
        if self.lasts < 0:
            self.lasts, self._sessions = float("inf"), self._sessions + 1
        is_member = seen.headers.get("cookie") == f"session={self._sessions}"
        return None if is_member else replace(self._wall(seen), note=" (false)")
