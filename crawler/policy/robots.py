"""What one robots.txt allows (RFC 9309). Protego does the matching."""

import re

from protego import Protego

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
