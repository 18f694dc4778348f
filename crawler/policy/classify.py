"""What kind of answer came for a URL. `classify` is the only judge of that, and its order is its text."""

from enum import Enum, auto
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from crawler import limits
from crawler.model import GUESS, HTML_TYPES, LINK, Reason, Response, Target, Visit, is_page
from crawler.policy import retry
from crawler.policy.lessons import Lessons

_CHANGING = 2  # refuted answers, after which a URL is taken to answer differently each time
_UNSTEADY = 3


class Kind(Enum):
    UNANSWERED = auto()  # it says nothing of the URL or its site: hand it out again
    FAILURE = auto()  # it may pass: the site's state says whether and when it is retried
    RATE_LIMITED = auto()  # a refusal with the status 200 or 403: a failure that also slows the pace
    FINAL = auto()  # recorded, and never asked for again in order to be sure
    BELIEVED = auto()  # recorded, and retracted only if its fingerprint proves false
    PROVISIONAL = auto()  # recorded, and given a second look
    HELD = auto()  # given a second look before it is recorded, since it would displace a good answer or be saved
    UNSTEADY = auto()  # no two looks agree, so the URL fails


class Answer(NamedTuple):
    target: Target
    visit: Visit
    is_last_try: bool  # the site may have acted on the request
    may_be_asked_twice: bool
    asks_to_wait: bool  # by Retry-After, or by a quota that is spent
    is_behind_login: bool
    is_sample: bool = False  # of what may be views, which are expected to be alike


class Comparisons(Protocol):
    """The two questions that cost a query, or the reading of a file."""

    def is_duplicate(self, answer: Answer) -> bool: ...

    def is_like_its_copy(self, target: Target, visit: Visit) -> bool: ...


def classify(answer: Answer, lessons: Lessons, copies: Comparisons) -> Kind:
    target, visit = answer.target, answer.visit
    response, fingerprint = visit.response, visit.fingerprint
    if (response.problem is Reason.WORKER_LOST or response.advanced) and not answer.is_last_try:
        return Kind.UNANSWERED
    if retry.may_pass(response, target.call):
        return Kind.FAILURE
    if response.problem or answer.is_last_try:
        return Kind.FINAL
    if is_refusal(answer, lessons):
        return Kind.RATE_LIMITED
    if not answer.may_be_asked_twice or response.location == target.url:  # which is asked for again as it is
        return Kind.FINAL
    if _is_as_before(target, visit) or (target.roles == GUESS and not target.copy):  # a guess is expected to fail
        return Kind.BELIEVED

    times_refuted = lessons.refuted[target.id]
    has_a_good_answer = target.copy is not None or bool(target.last_location)
    if answer.is_sample and response.location == target.referrer and target.depth > 1 and not has_a_good_answer:
        return Kind.BELIEVED  # a short link; a site gone wrong does not know which page it stood on
    if visit.facts is None or answer.is_behind_login:
        if times_refuted >= _CHANGING and response.location and not copies.is_duplicate(answer):
            return Kind.BELIEVED
        kind = Kind.HELD if has_a_good_answer or (target.call and target.call.errback) else Kind.PROVISIONAL
    elif response.body.size > limits.HELD_BYTES:
        return Kind.BELIEVED
    elif fingerprint and (copies.is_duplicate(answer) or lessons.was_a_surprise_for_another(fingerprint, target.id)):
        is_expected = answer.is_sample or fingerprint in lessons.confirmed
        kind = Kind.PROVISIONAL if is_expected and not has_a_good_answer else Kind.HELD
    elif times_refuted >= _CHANGING or not fingerprint:
        return Kind.BELIEVED
    elif (target.last_location and not target.hops) or (target.copy and not copies.is_like_its_copy(target, visit)):
        kind = Kind.HELD
    elif answer.asks_to_wait and not lessons.always_asks_to_wait:  # the last page of a quota, or the first refusal
        kind = Kind.PROVISIONAL
    else:
        return Kind.BELIEVED
    return Kind.UNSTEADY if times_refuted >= _UNSTEADY else kind


def is_refusal(answer: Answer, lessons: Lessons) -> bool:
    """Whether a 200 or a 403 is a limiter's: by a header that asks for a wait, or as a second look has shown."""
    target, visit = answer.target, answer.visit
    response = visit.response
    if lessons.is_notice(visit.fingerprint, target.url):
        return not (target.copy and target.copy.fingerprint == visit.fingerprint)
    if not answer.asks_to_wait or response.status not in retry.DISGUISES:
        return False
    if response.status != 200:
        return True
    if "retry-after" not in response.headers or response.content_type not in HTML_TYPES or not visit.facts:
        return False
    if lessons.always_asks_to_wait is False:
        return True
    if visit.facts.urls(LINK):  # a refusal is a dead end, and a first page is not
        return False
    if target.copy:  # its word counts for more than the first page's, which may have been a refusal itself
        return not (target.copy.asked_to_wait or target.copy.fingerprint == visit.fingerprint)
    return not (lessons.always_asks_to_wait or target.call)


def learn_from_first_page(target: Target, visit: Visit, lessons: Lessons) -> None:
    """The first real page of a run shows whether the site sends Retry-After with all of them."""
    response, unchanged = visit.response, target.copy if visit.response.status == 304 else None
    if (visit.facts or unchanged) and is_page(target.roles, (unchanged or response).content_type):
        lessons.always_asks_to_wait = "retry-after" in response.headers or bool(unchanged and unchanged.asked_to_wait)


def is_refusal_of_robots(answer: Answer) -> bool:
    response = answer.visit.response
    if not answer.asks_to_wait or response.problem or response.status not in retry.DISGUISES:
        return False
    text = response.body.data.lower()
    return response.status != 200 or not (b"user-agent:" in text or b"sitemap:" in text or not text.strip())


def as_refusal(visit: Visit) -> Response:
    """An answer that the site gives in place of its pages, as a failure that may pass."""
    response = visit.response
    if response.location:
        what = f"a redirect to {response.location.partition('?')[0]} for many URLs"
    elif "retry-after" in response.headers:
        what = f"{retry.status_line(response.status)}, with a header that asks for a wait"
    elif visit.facts:
        what = (f'the page "{visit.facts.title[:60]}"' if visit.facts.title else "one page") + " for many URLs"
    else:
        what = f"{retry.status_line(response.status)} for many URLs"
    return replace(response, problem=Reason.DOUBTED, detail=what)


def _is_as_before(target: Target, visit: Visit) -> bool:
    response, copy = visit.response, target.copy
    if visit.facts is None:
        earlier = target.last_status, target.last_location
        return response.status == 304 or earlier == (response.status, response.location)
    if copy is None or target.last_location:
        return False
    return copy.fingerprint == visit.fingerprint or (copy.digest == response.body.digest and not visit.rendered)
