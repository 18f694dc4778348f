"""One robots.txt for each origin, and what its download's ending means (RFC 9309, section 2.3.1)."""

from crawler import limits
from crawler.model import Outcome, Result
from crawler.policy.robots import Robots
from crawler.store.rows import Rows

_ASK_AGAIN_SECONDS = 3600  # after a failure


class RobotsCache:
    def __init__(self, rows: Rows, token: str) -> None:
        self._rows = rows
        self._token = token
        self._no_rules = Robots("", token)
        self._entries: dict[str, tuple[Robots | Result, float]] = {}

    def get(self, origin: str, now: float) -> Robots | Result | None:
        """The rules; or why they could not be had, which forbids everything; or None if they must be fetched."""
        entry = self._entries.get(origin)
        return entry[0] if entry and now < entry[1] else None

    def sitemaps(self, origin: str) -> list[str]:
        entry = self._entries.get(origin)
        return entry[0].sitemaps if entry and isinstance(entry[0], Robots) else []

    def answered(self, origin: str, outcome: Outcome, now: float) -> Robots:
        """Any answer but a 2xx means that there are no rules."""
        text = outcome.body.decode("utf-8-sig", "replace") if 200 <= outcome.status < 300 else ""
        robots = Robots(text, self._token) if text else self._no_rules
        self._entries[origin] = (robots, now + limits.ROBOTS_SECONDS)
        self._rows.save_robots(origin, text)
        return robots

    def unreachable(self, origin: str, failure: Result, now: float) -> None:
        """Rules that we had stay in force."""
        old = self._entries.get(origin)
        self._entries[origin] = (old[0] if old else failure, now + _ASK_AGAIN_SECONDS)
