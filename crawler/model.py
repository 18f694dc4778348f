"""The values that pass between the parts. All are frozen.

Target -> Request -> Visit (a Response, and the PageFacts read from it) -> Decision
"""

import math
from enum import Enum, IntFlag, StrEnum
from functools import lru_cache
from typing import Any, Final, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple


class State(StrEnum):
    """What has become of a URL. These values are stored in crawl.db."""

    QUEUED = "queued"
    SAVED = "saved"
    EMPTY = "empty"  # answered, with nothing to save
    REDIRECTED = "redirected"
    ERROR = "error"  # the site's own 4xx: an answer, not a failure
    GONE = "gone"  # saved earlier, 404 or 410 now; the copy stays
    FAILED = "failed"
    SKIPPED = "skipped"
    SET_ASIDE = "set aside"
    ABSENT = "absent"  # a guess that came to nothing, or a URL that was forgotten; never shown


class Reason(StrEnum):
    """The rule that put a URL in its state. These values are stored in crawl.db."""

    NONE = ""

    OFF_SITE = "on another site"
    OFF_SITE_ASSET = "asset on another host"
    OUTSIDE_PREFIX = "outside the prefix"
    NOT_INCLUDED = "matches no include pattern"
    EXCLUDED = "excluded"
    ASSETS_OFF = "assets are off"
    MAX_DEPTH = "past max_depth"
    MAX_PAGES = "past max_pages"
    MAX_PAGES_PER_SITE = "past max_pages_per_site"
    MAX_FILE_SIZE = "past max_file_size"
    ROBOTS = "forbidden by robots.txt"
    NOFOLLOW = "nofollow"
    ACTION = "action"
    URL_TOO_LONG = "URL too long"
    STREAM = "endless stream"
    PRIVATE_ADDRESS = "private address"
    VIEW = "view"
    TRAP = "looks like a trap"

    # A rendered page is saved, but has more to show.
    SCRIPTS_ELSEWHERE = "its scripts are on another host"
    NOT_CLICKED = "it has a button that loads more"
    STILL_GROWING = "it was still growing"

    STATUS = "its status"
    ROBOTS_STATUS = "the status of robots.txt"
    UNLISTED = "nothing leads to it any more"
    COOKIE_REDIRECT = "a redirect that sets a cookie"

    DNS = "DNS lookup failed"
    REFUSED = "connection refused"
    UNREACHABLE = "host unreachable"
    TLS = "TLS error"
    PROXY = "proxy error"
    TIMED_OUT = "timed out"
    DROPPED = "connection dropped"

    UNSAMPLED = "it waits for evidence"  # that links of its kind lead to content
    PROVISIONAL = "its answer awaits a second look"
    ANSWER_LOST = "its answer was lost"  # and the site may have acted on it, so it is not sent again
    UNSTEADY = "a different answer each time"
    DOUBTED = "the site was wrong"  # it gave a notice in place of its pages, whatever the status
    CUT_OFF = "body cut off"
    BAD_RESPONSE = "malformed response"
    OVER_LIMIT = "over a limit"
    BAD_REDIRECT = "bad redirect"
    LOGIN_REQUIRED = "login required"
    RENDER_FAILED = "could not be rendered"
    USER_CODE = "error in your code"
    WORKER_LOST = "its worker was lost"  # never stored: the request is handed out again
    INTERNAL = "internal error"
    DISK = "cannot write to disk"


NO_SERVER: Final = frozenset(
    {Reason.DNS, Reason.REFUSED, Reason.UNREACHABLE, Reason.TLS, Reason.PROXY, Reason.TIMED_OUT}
)
PAGE_LIMITS: Final = (Reason.MAX_PAGES, Reason.MAX_PAGES_PER_SITE)
HTML_TYPES: Final = frozenset({"text/html", "application/xhtml+xml"})

RENDERED_TYPE: Final = "text/html; charset=utf-8"  # the Content-Type of any page that was rendered

Depth = int | float  # the fewest clicks from an entry URL
UNLINKED: Final = math.inf  # no clicks lead to it


class Sign(StrEnum):
    """What gave an action away."""

    LOGOUT = "it logs out"
    TOKEN = "it carries a token"
    PATH = "its path names a change"
    QUERY = "its query names a change"
    LABEL = "its link's text names a change"
    METHOD = "its link is marked as not a GET"
    CONFIRMATION = "its link asks for confirmation"
    DOUBT = "with a login, it may change something"
    LED_BACK = "a link of its kind only redirected back"


class Roles(Struct, frozen=True, array_like=True, gc=False, cache_hash=True):
    """The ways in which the crawl has met a URL. One reference gives one way, and a URL gathers them."""

    entry: bool = False  # it is a start URL
    link: bool = False  # a plain one, on a page whose links may be followed
    asset: bool = False
    frame: bool = False
    sitemap: bool = False  # named as one
    guess: bool = False  # /sitemap.xml, which nothing named; or a search index, whose place is not certain
    listed: bool = False  # in a sitemap
    nofollow: bool = False  # linked from a nofollow page
    named: bool = False  # a spider asked for it by name
    fetched: bool = False  # a page's script asked for it as data, perhaps with headers that only it knows
    signs: frozenset[Sign] = frozenset()  # of links that show it to be an action
    also: bool = False  # the `also` setting named it, so a browser may never load it by itself
    titled: bool = False  # its link's text shows that the verb in its path is a word of its title

    @lru_cache(maxsize=1024)  # noqa: B019 (there are few distinct values)
    def __or__(self, other: "Roles") -> "Roles":
        return Roles(*(ours | theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def includes(self, way: "Roles") -> bool:
        return self == way or self | way == self

    @property
    def is_any(self) -> bool:
        """False for a row that is forgotten."""
        return self != _UNMET

    @property
    def followed(self) -> bool:
        """A person could go there, and so may we."""
        return self.link or self.entry or self.listed

    @property
    def embedded(self) -> bool:
        """A part of a page: it adds no depth, and is fetched whatever max_pages says."""
        return self.asset or self.frame

    @property
    def shown(self) -> bool:
        """A person would see it as a document, and not only as a picture, a script or a list for crawlers."""
        return self.link or self.entry or self.listed or self.frame or self.nofollow or bool(self.signs)


_UNMET: Final = Roles()
ENTRY: Final = Roles(entry=True)
LINK: Final = Roles(link=True)
TITLED: Final = Roles(link=True, titled=True)
ASSET: Final = Roles(asset=True)
FETCHED: Final = Roles(asset=True, fetched=True)
ALSO: Final = Roles(asset=True, also=True)
FRAME: Final = Roles(frame=True)
SITEMAP: Final = Roles(sitemap=True)
GUESS: Final = Roles(guess=True)
LISTED: Final = Roles(listed=True)
NOFOLLOW: Final = Roles(nofollow=True)
NAMED: Final = Roles(link=True, named=True)


def marked(sign: Sign) -> Roles:
    return Roles(signs=frozenset({sign}))


def is_page(roles: Roles, content_type: str | None) -> bool:
    """HTML that a person would see. A site may answer the address of a picture or a sitemap with HTML too."""
    return content_type in HTML_TYPES and roles.shown


class Withheld(IntFlag):
    """What Referrer Policy keeps out of a Referer, beyond browsers' default. These values are stored in crawl.db."""

    PATH = 1  # only the origin is sent
    AT_HOME = 2  # nothing is sent to the same origin
    ABROAD = 4  # nothing is sent to any other


class Call(Struct, frozen=True, omit_defaults=True):
    """What a spider's request holds beyond its URL."""

    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes = b""
    callback: str = ""
    errback: str = ""
    kwargs: dict[str, Any] = {}
    repeat: str = ""  # tells it from the same request made earlier in the run
    once: bool = False  # it is never sent again, whatever the answer


class Copy(Struct, frozen=True, gc=False):
    """What the frontier knows of a URL's saved body."""

    conditions: dict[str, str]  # the headers that ask whether it has changed; none if it must be fetched whole
    content_type: str
    size: int
    digest: bytes
    fingerprint: int | None  # None for a copy that an earlier release saved
    counts: bool = True  # toward max_pages; not while it is only the cache of a run from the start
    asked_to_wait: bool = False  # it came with Retry-After


class Target(Struct, frozen=True, gc=False):
    """A URL in the queue, as its row stands."""

    id: int
    url: str
    depth: Depth = 0
    roles: Roles = Roles()
    hops: int = 0  # redirects in a row on the way here
    in_doubt: bool = False  # the page that led to it has yet to show that its links are no views
    call: Call | None = None
    copy: Copy | None = None
    last_status: int = 0  # of an earlier answer, if it has had one
    last_location: str = ""
    referrer: str = ""  # the URL of the document that led to it
    withheld: int = 0  # from the Referer header: see Withheld

    @property
    def is_counted(self) -> bool:
        """Toward max_pages, if it is a page."""
        return self.copy is not None and self.copy.counts


class Purpose(Enum):
    CONTENT = 1
    STATUS = 2  # only whether it answers is wanted
    ROBOTS = 3
    SECOND_LOOK = 4  # a probe, or the second request for a provisional answer; no cache may answer it


class BrowserContext(Struct, frozen=True, array_like=True):
    """A browser makes requests of its own, and must know what the frontier knows of the host."""

    gap: float = 0  # the least seconds between requests
    robots: str = ""  # the origin's robots.txt
    cookies: list[dict[str, Any]] = []  # as Playwright takes them


class Request(Struct, frozen=True, array_like=True, gc=False):
    """All that a worker needs in order to make one visit."""

    url: str
    purpose: Purpose = Purpose.CONTENT
    id: int = 0  # of its row, if it has one
    depth: Depth = 0
    roles: Roles = Roles()
    call: Call | None = None
    conditions: dict[str, str] = {}
    cookie: str = ""
    is_retry: bool = False
    browser: BrowserContext | None = None
    referrer: str = ""  # whole; the Referer header may say less
    withheld: int = 0  # from that header: see Withheld
    reuses_connection: bool = False  # although it is a retry


class Body(Struct, frozen=True, array_like=True, gc=False):
    """A response's body, with its content coding undone."""

    data: bytes = b""
    size: int = 0
    digest: bytes = b""  # SHA-1
    spool: str = ""  # the temporary file that holds it, if it is too big for memory


class Response(Struct, frozen=True, array_like=True, gc=False):
    """What came back, or the problem that kept it from coming."""

    status: int = 0
    headers: dict[str, str] = {}  # lower-case names, Latin-1 values; never Set-Cookie
    cookies: list[tuple[str, str]] = []  # (URL, Set-Cookie value)
    content_type: str = ""  # lower case, without parameters
    location: str = ""
    body: Body = Body()
    latency: float = 0  # until the headers
    elapsed: float = 0
    problem: Reason | None = None
    detail: str = ""
    advanced: bool = False  # it was cut off, but the next try will go on from further in


Links = list[tuple[Roles, list[str]]]


class Shortfall(NamedTuple):
    """Why a rendered page is not all that it could be."""

    rule: Reason
    detail: str


class PageFacts(Struct, frozen=True, array_like=True, gc=False):
    """What a document says. It is read once, where it was fetched."""

    links: Links = []
    title: str = ""
    login_form: str = ""  # the field names of a form that asks for one password
    shell: bool = False  # shows nothing without scripts
    is_sitemap: bool = False
    noindex: bool = False
    shortfall: Shortfall | None = None
    withheld: dict[str, int] = {}  # from the Referer, by its markup: see read/referrers.py
    forwards_to: str = ""  # by a refresh; only an entry is read for that

    def urls(self, *ways: Roles) -> list[str]:
        return [url for way, urls in self.links if way in ways for url in urls]


class Followup(Struct, frozen=True, array_like=True, gc=False):
    """A request that a spider yielded."""

    url: str
    call: Call
    roles: Roles


class Harvest(Struct, frozen=True, array_like=True, gc=False):
    """What rules and a spider made of one response."""

    requests: list[Followup] = []
    items: list[bytes] = []  # JSON objects
    objects: list[Any] = []  # items as they were yielded, if pipelines await them


class Visit(Struct, frozen=True, array_like=True, gc=False):
    """All that came of one Request."""

    response: Response
    facts: PageFacts | None = None  # None unless a body was read
    rendered: bytes = b""  # the page after its scripts ran, in UTF-8
    harvest: Harvest | None = None
    fingerprint: int = 0  # see read/fingerprints.py


class Decision(Struct, frozen=True, gc=False, cache_hash=True):
    """What becomes of a URL, and by which rule."""

    state: State
    rule: Reason = Reason.NONE
    detail: str = ""
    summary: str = ""  # the rule in words, where it has more to say than its name: "404 Not Found"
    new_copy: bool = False  # the body is to be saved

    @property
    def reason(self) -> str:
        """For people. Nothing is decided by it."""
        return self.summary if self.summary or self.state is State.REDIRECTED else self.rule.value


class Settled(NamedTuple):
    """A URL's last answer with its Decision, on its way to `Frontier.commit`."""

    target: Target
    visit: Visit
    decision: Decision

    @property
    def is_page(self) -> bool:
        return is_page(self.target.roles, self.visit.response.content_type)


class Cause(StrEnum):
    """Why a run, or its work on one host, ended early. These values are stored in crawl.db."""

    OUT_OF_TIME = "out of time"
    ENTRY = "entry"  # no entry URL could be had
    DOWN = "down"
    WRONG = "wrong"  # it gave a notice in place of its pages for longer than an outage is waited out
    BANNED = "banned"
    UNAUTHORISED = "unauthorised"  # 401
    LONG_WAIT = "long wait"
    LOGIN_LAPSED = "login lapsed"
    ERROR = "error"


class Stop(Struct, frozen=True):
    cause: Cause
    text: str
    url: str | None = None  # whose answer was the cause
    status: int | None = None
    sites: dict[str, "Stop"] = {}  # why each was left, if all the others ran to their end
