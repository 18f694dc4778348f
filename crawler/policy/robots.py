"""What robots.txt allows (RFC 9309), and one such file for each origin. Protego does the matching."""

import re

from protego import Protego

from crawler import limits
from crawler.model import Decision, Reason, Response, State
from crawler.policy import retry
from crawler.policy.decide import by_problem

_ASK_AGAIN_SECONDS = 600  # after a failure
OUR_TOKEN = "SiteCrawler"
_AGENT_LINE = re.compile(r"^[ \t]*user[- ]?agent[ \t]*[: \t][ \t]*(\*(?!\S)|[\w-]*).*", re.I | re.M)
_KNOWN_LINE = re.compile(r"\s*(user|allow|di[as]|crawl|site-?map)", re.I)
_DISALLOW_LINE = re.compile(r"\s*dis\w+\s*[:\s]\s*([^#\s]+)", re.I)


def token_of(user_agent: str) -> str:
    """The name that robots.txt knows us by. One that borrows a browser's is still ours."""
    token = re.split(r"[^\w-]", user_agent, maxsplit=1)[0]
    return OUR_TOKEN if token.lower() in ("", "mozilla") else token


def _directive(line: str) -> str:
    """Protego would let a line that it does not know, or the remains of a BOM, split a group."""
    line = line.partition("#")[0].lstrip("\ufffd")
    return line if _KNOWN_LINE.match(line) else ""


class Robots:
    def __init__(self, text: str, token: str) -> None:
        self.text = text
        self._token = token
        self._lines = re.split(r"\r\n?|\n", text)
        # Protego would let "User-agent: site" capture SiteCrawler, so it never sees other agents' names.
        self._ours = _AGENT_LINE.sub(self._agent_line, "\n".join(map(_directive, self._lines)))
        self._rules = Protego.parse(self._ours)
        self.sitemaps = list(self._rules.sitemaps)
        self.delay = self._rules.crawl_delay(token) or 0.0

    def _agent_line(self, match: re.Match[str]) -> str:
        names = (match[1].lower(), re.split(r"\d", match[1].lower())[0])  # by the RFC, a token ends at a digit
        return "User-agent: " + next((name for name in names if name in ("*", self._token.lower())), "?")

    def allows(self, url: str) -> bool:
        return not self.text or self._rules.can_fetch(url, self._token)

    def deciding_line(self, url: str) -> tuple[int, str] | None:
        """The number and text of the line that forbids `url`: the longest match in the groups that apply."""
        lines = self._ours.split("\n")
        named = f"user-agent: {self._token.lower()}"
        ours = named if named in map(str.lower, lines) else "user-agent: *"
        applies = in_heading = False
        found = []
        for index, line in enumerate(lines):
            if line.startswith("User-agent: "):
                applies = (applies and in_heading) or line.lower() == ours
                in_heading = True
            elif line.strip():
                in_heading = False
                rule = _DISALLOW_LINE.match(line)
                if applies and rule and not Protego.parse(f"User-agent: *\n{line}").can_fetch(url, "*"):
                    found.append((-len(rule[1]), index))
        return (min(found)[1] + 1, self._lines[min(found)[1]].strip()) if found else None


class RobotsCache:
    """What the ending of each origin's download means (section 2.3.1)."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._no_rules = Robots("", token)
        self._entries: dict[str, tuple[Robots | Decision, float]] = {}

    def get(self, origin: str, now: float) -> Robots | Decision | None:
        """The rules; or why they could not be had, which forbids everything; or None if they must be fetched."""
        entry = self._entries.get(origin)
        return entry[0] if entry and now < entry[1] else None

    def sitemaps(self, origin: str) -> list[str]:
        entry = self._entries.get(origin)
        return entry[0].sitemaps if entry and isinstance(entry[0], Robots) else []

    def answered(self, origin: str, response: Response, now: float) -> Robots | Decision:
        """Any answer but a 2xx means that there are no rules. After a failure, rules that we had stay in force."""
        if has_failed(response):
            known = self._entries[origin][0] if origin in self._entries else _without_rules(response)
            self._entries[origin] = (known, now + _ASK_AGAIN_SECONDS)
            return known
        text = response.body.data.decode("utf-8-sig", "replace") if 200 <= response.status < 300 else ""
        return self.learn(origin, text, now)

    def learn(self, origin: str, text: str, now: float) -> Robots:
        known = self.get(origin, now)
        if not isinstance(known, Robots) or known.text != text:
            known = Robots(text, self._token) if text else self._no_rules
            self._entries[origin] = (known, now + limits.ROBOTS_SECONDS)
        return known


def has_failed(response: Response) -> bool:
    return bool(response.problem) or retry.may_pass(response)


def _without_rules(response: Response) -> Decision:
    """What becomes of each URL of an origin whose robots.txt gave this."""
    if not response.status:
        return by_problem(response) or Decision(State.FAILED)
    detail = "for robots.txt; nothing may be fetched until it answers"
    if response.problem:
        return Decision(State.FAILED, response.problem, detail)
    return Decision(State.FAILED, Reason.ROBOTS_STATUS, detail, retry.status_line(response.status))
