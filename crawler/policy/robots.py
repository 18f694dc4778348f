"""What robots.txt allows (RFC 9309), and one such file for each origin. Protego does the matching."""

import math
import re
import string
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from protego import Protego

from crawler import limits
from crawler.model import Decision, Reason, Response, State
from crawler.policy import retry
from crawler.policy.decide import by_problem

_ASK_AGAIN_SECONDS = 600  # after a failure
OUR_TOKEN = "SiteCrawler"
_AGENT_LINE = re.compile(r"^[ \t]*user[- ]?agent[ \t]*[: \t][ \t]*(\*(?!\S)|[\w-]*).*", re.I | re.M)
_KNOWN_LINE = re.compile(r"\s*(user|allow|di[as]|crawl|site-?map)", re.I)
_SITEMAP_LINE = re.compile(r"\s*site", re.I)
_RULE_LINE = re.compile(r"\s*+(allow|di[as]\w++)(?:\s*+:|\s)\s*+(.*\S)", re.I)


def token_of(user_agent: str) -> str:
    """The name that robots.txt knows us by. One that borrows a browser's is still ours."""
    token = re.split(r"[^\w-]", user_agent, maxsplit=1)[0]
    return OUR_TOKEN if token.lower() in ("", "mozilla") else token


def _directive(line: str) -> str:
    """Protego would let a line that it does not know, or the remains of a BOM, split a group."""
    line = line.partition("#")[0].lstrip("\ufffd")
    return line if _KNOWN_LINE.match(line) else ""


class _Rule(NamedTuple):
    length: int  # as written, but with what is not ASCII escaped
    allows: bool
    position: int  # among the file's lines
    line: str


class _Rank:
    """Rules that all allow, or all forbid."""

    def __init__(self, rules: list[_Rule]) -> None:
        self.rules = rules
        self.allows = rules[0].allows
        # Protego says only whether a URL may be fetched, so an Allow shows against a rule that forbids all.
        background = ["Disallow: /"] if self.allows else []
        self._matcher = Protego.parse("\n".join(["User-agent: *", *background, *(rule.line for rule in rules)]))

    def matches(self, url: str) -> bool:
        return self._matcher.can_fetch(url, "*") == self.allows


class Robots:
    def __init__(self, text: str, token: str) -> None:
        self.text = text
        self._token = token
        self._lines = re.split(r"\r\n?|\n", text)
        # Protego would let "User-agent: site" capture SiteCrawler, so it never sees other agents' names.
        self._ours = _AGENT_LINE.sub(self._agent_line, "\n".join(map(_directive, self._lines)))
        whole = Protego.parse(self._ours)
        self.sitemaps = list(whole.sitemaps)
        self.delay = whole.crawl_delay(token) or 0.0

    def _agent_line(self, match: re.Match[str]) -> str:
        names = (match[1].lower(), re.split(r"\d", match[1].lower())[0])  # by the RFC, a token ends at a digit
        return "User-agent: " + next((name for name in names if name in ("*", self._token.lower())), "?")

    def _our_rules(self) -> Iterator[_Rule]:
        """The Allow and Disallow lines of the groups that apply."""
        lines = self._ours.split("\n")
        named = f"user-agent: {self._token.lower()}"
        ours = named if named in map(str.lower, lines) else "user-agent: *"
        applies = in_heading = False
        for index, line in enumerate(lines):
            if line.startswith("User-agent: "):
                applies = (applies and in_heading) or line.lower() == ours
                in_heading = True
            elif line.strip() and not _SITEMAP_LINE.match(line):  # which belongs to no group
                in_heading = False
                if applies and (rule := _RULE_LINE.match(line)):
                    length = len(quote(rule[2], safe=string.punctuation))
                    yield _Rule(length, rule[1].lower() == "allow", index, line)

    @cached_property
    def _ranks(self) -> list[_Rank]:
        """Longest first, and of equals Allow first. Protego would measure each rule after escaping it."""
        rules = sorted(self._our_rules(), key=lambda rule: (-rule.length, not rule.allows))
        return [_Rank(list(equals)) for _, equals in groupby(rules, lambda rule: (rule.length, rule.allows))]

    @cached_property
    def _all_that_forbid(self) -> _Rank | None:
        return self._all_that(allow=False)

    @cached_property
    def _all_that_allow(self) -> _Rank | None:
        return self._all_that(allow=True)

    def _all_that(self, *, allow: bool) -> _Rank | None:
        rules = [rule for rank in self._ranks if rank.allows == allow for rule in rank.rules]
        return _Rank(rules) if rules else None

    @property
    def has_rules(self) -> bool:
        return self._all_that_forbid is not None or self.delay > 0

    def _forbidding_rank(self, url: str) -> _Rank | None:
        first = next((rank for rank in self._ranks if rank.matches(url)), None)
        return None if first is None or first.allows else first

    def allows(self, url: str) -> bool:
        """The ranks are only needed for a URL that rules of both kinds match, which few do."""
        url = url.partition("#")[0]
        if not (self._all_that_forbid and self._all_that_forbid.matches(url)):
            return True
        return bool(self._all_that_allow and self._all_that_allow.matches(url)) and not self._forbidding_rank(url)

    def deciding_line(self, url: str) -> tuple[int, str] | None:
        """The number and text of the line that forbids `url`: the longest match in the groups that apply."""
        rank = self._forbidding_rank(url)
        found = (rule.position for rule in (rank.rules if rank else ()) if _Rank([rule]).matches(url))
        return next(((position + 1, self._lines[position].strip()) for position in found), None)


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

    def parse(self, text: str) -> Robots:
        return Robots(text, self._token) if text else self._no_rules

    def forget(self, origin: str) -> None:
        """It is fetched again before the next request, and holds on if that fails."""
        if origin in self._entries:
            self._entries[origin] = (self._entries[origin][0], -math.inf)

    def learn(self, origin: str, text: str, now: float) -> Robots:
        known = self.get(origin, now)
        if not isinstance(known, Robots) or known.text != text:
            known = self.parse(text)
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
