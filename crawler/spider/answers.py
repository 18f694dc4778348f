"""What a spider that keeps its own queue needs of a crawl: answers, from the site or the folder, and room for items."""

from typing import NamedTuple, Protocol

from crawler.model import Call, Visit


class Question(NamedTuple):
    url: str
    call: Call  # as it is to be sent, secrets and all
    context: str  # whatever else tells it from the same request made for another purpose
    depth: int
    source: int  # the id of the row whose answer led to it; 0 for none
    is_redirect: bool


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
