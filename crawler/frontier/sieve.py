"""Which of a page's new links get rows. The rest are only listed with the page: see store/skipped_links.py."""

from collections import defaultdict
from collections.abc import Callable

from crawler.model import PAGE_LIMITS, Decision, Reason, Roles, State, Target
from crawler.policy.admission import Admission
from crawler.policy.robots import Robots
from crawler.store.bits import to_bits
from crawler.store.skipped_links import Refused

# Nothing that a run finds out about a link lifts these. If the scope or robots.txt changes, all are judged again.
_LASTING = frozenset(
    {
        *(Reason.OFF_SITE, Reason.OFF_SITE_ASSET, Reason.OUTSIDE_PREFIX, Reason.ASSETS_OFF),
        *(Reason.EXCLUDED, Reason.NOT_INCLUDED, Reason.ROBOTS),
    }
)
# Another link may lift these, and would not reach the row if robots.txt kept that link with its page.
_PASSING = frozenset({Reason.NOFOLLOW, Reason.MAX_DEPTH, *PAGE_LIMITS})
_CACHED = 10_000


class Sieve:
    def __init__(self, admission: Admission, known_robots: Callable[[str], Robots | None]) -> None:
        """`known_robots` gives a URL's rules if they are at hand, so that what they forbid need not wait its turn."""
        self._admission = admission
        self._known_robots = known_robots
        self._recent: dict[Roles, dict[str, Decision]] = defaultdict(dict)

    def split(self, urls: list[str], like: Target) -> tuple[dict[str, Decision | None], list[Refused]]:
        """Gives the URLs that need a row, each with its refusal if it has one; and then the rest.

        `like` has the roles and the depth that they all share.
        """
        admission, way = self._admission, like.roles
        may_stay = way.link or way.embedded or way.nofollow
        recent = self._recent[way]
        if len(recent) > _CACHED:
            recent.clear()
        for_rows: dict[str, Decision | None] = {}
        staying: dict[Decision, list[str]] = defaultdict(list)
        for url in urls:
            if (refusal := recent.get(url)) is None:
                target = Target(0, url, like.depth, way)
                refusal = admission.refusal(target)
                if not refusal or refusal.rule in _PASSING:
                    refusal = admission.refusal_by_robots(target, self._known_robots(url)) or refusal
                if not (refusal and may_stay and refusal.rule in _LASTING and refusal.state is State.SKIPPED):
                    for_rows[url] = refusal
                    continue
                recent[url] = refusal
            staying[refusal].append(url)
        return for_rows, [Refused(to_bits(way), each.rule, each.detail, urls) for each, urls in staying.items()]

    def forget(self) -> None:
        """The rules have changed."""
        self._recent.clear()
