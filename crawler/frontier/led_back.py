"""Learning from answers: a link that only leads a member back to where they were may have done something."""

from crawler.model import Response, Target
from crawler.policy.actions import Actions, pattern_to_stop
from crawler.store.rows import Rows
from crawler.urls import matches, url_key

LED_BACK = "led_back"  # in the meta table: the patterns, each with the URL that showed it
_TEMPORARY = (302, 303, 307)


class LedBack:
    def __init__(self, rows: Rows, actions: Actions) -> None:
        self._rows = rows
        self._actions = actions
        self._found: dict[str, str] = rows.database.get(LED_BACK, {})
        actions.stopped.update(self._found)

    def is_way_back(self, target: Target, response: Response) -> bool:
        """To the page that has the link, or to a page above the link."""
        if not (self._actions.signed_in and response.location and target.referrer):
            return False
        location = url_key(response.location)
        if location == url_key(target.referrer):
            return True
        above = location.rstrip("/") + "/"
        is_above = above.count("/") > 3 and target.url.startswith(above) and target.url != above
        return is_above and self._rows.find(location) is not None

    def observe(self, target: Target, response: Response) -> None:
        """Stop its pattern, for this run and all later ones. A page that has moved is no such link."""
        roles = target.roles
        is_plain_link = roles.link and not (roles.entry or roles.listed or roles.named or target.hops or target.copy)
        if not (is_plain_link and response.status in _TEMPORARY and self.is_way_back(target, response)):
            return
        pattern = pattern_to_stop(target.url)
        if any(matches(pattern, url) for url in self._rows.saved_like(pattern.partition("*")[0])):
            pattern = target.url
        self._found.setdefault(pattern, target.url)
        self._actions.stopped.add(pattern)
        self._rows.database.set(LED_BACK, self._found)
