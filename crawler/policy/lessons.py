"""What a run's probes and second requests have found out about one site. Losing it costs requests, and no page."""

from collections import Counter
from dataclasses import dataclass, field

_MOST_REMEMBERED = 10_000  # fingerprints of each kind


@dataclass(slots=True)
class Lessons:
    accepts_changes: bool = False  # the user has said that what looks like a notice is the site
    has_been_wrong: bool = False
    always_asks_to_wait: bool | None = None  # by Retry-After on every page, so that it means nothing
    refuted: Counter[int] = field(default_factory=Counter)  # how often each row's answer was
    confirmed: set[int] = field(default_factory=set)  # the fingerprints that were believed after a second look
    _notices: dict[int, str] = field(default_factory=dict)
    _surprises: dict[int, int] = field(default_factory=dict)

    def note_confirmed(self, fingerprint: int) -> None:
        if len(self.confirmed) > _MOST_REMEMBERED:
            self.confirmed.clear()
        self.confirmed.add(fingerprint)

    def note_notice(self, fingerprint: int, *, true_of: str = "") -> None:
        """A 200 or a 403 has proved false. If only one URL has given it, that page may have changed."""
        if len(self._notices) > _MOST_REMEMBERED:
            self._notices.clear()
        if not self.accepts_changes:
            self._notices[fingerprint] = true_of if self._notices.get(fingerprint, true_of) == true_of else ""

    def is_notice(self, fingerprint: int, url: str) -> bool:
        return self._notices.get(fingerprint, url) != url

    def note_surprise(self, fingerprint: int, id: int) -> None:
        """A second request for the row `id` got this, in place of the first answer."""
        if len(self._surprises) > _MOST_REMEMBERED:
            self._surprises.clear()
        self._surprises[fingerprint] = id if self._surprises.get(fingerprint, id) == id else 0

    def was_a_surprise_for_another(self, fingerprint: int, id: int) -> bool:
        return self._surprises.get(fingerprint, id) != id
