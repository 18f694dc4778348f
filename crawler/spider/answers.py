"""What a spider that keeps its own queue needs of a crawl: answers, from the site or the folder, and room for items."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from crawler.model import NAMED, Call, Roles, Visit


class Question(NamedTuple):
    url: str
    call: Call  # as it is to be sent, secrets and all
    context: str  # whatever else tells it from the same request made for another purpose
    depth: int
    source: int  # the id of the row whose answer led to it; 0 for none
    is_redirect: bool
    delay: float  # seconds to wait first, if it must go to the site
    roles: Roles = NAMED  # or the mark of a link that the spider did not choose by name, and that is an action
    turn: Callable[[], Awaitable[None]] | None = None  # awaited just before it goes to the site


class Answer(NamedTuple):
    id: int  # of its row
    visit: Visit  # with its body in memory


class Refused(Exception):
    """A rule of the crawl's forbids the request. The argument is that rule, in words."""


class Unanswered(Exception):
    """No answer can be had in this run, and none is to be made up: the spider hears nothing of it."""


class Answers(Protocol):
    async def answer(self, question: Question) -> Answer:
        """Raises Refused or Unanswered."""

    def keep(self, id: int, item: bytes) -> None:
        """`id` is that of the answer that it came from, or 0."""

    def blame(self, id: int, mistake: str) -> None:
        """The user's code failed on this answer."""

    def are_items_sound(self, closed_early: str) -> bool:
        """Once the spider has given them all: whether they will replace those of the run before.

        `closed_early` is the spider's reason, if it did.
        """

    def feed_part(self, path: str) -> tuple[int, bytes] | None:
        """The size and digest of what this run has written to a feed, before it was replayed."""

    def note_feed_part(self, path: str, size: int, digest: bytes) -> None: ...
