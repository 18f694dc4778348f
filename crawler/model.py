"""The plain data that passes between the parts: a Job goes out to a visit, and an Outcome comes back."""

from enum import StrEnum
from typing import Any, Final

from msgspec import Struct


class State(StrEnum):
    """Where a URL stands. These values are stored in crawl.db."""

    QUEUED = "queued"
    SAVED = "saved"
    EMPTY = "empty"  # answered, with nothing to save
    REDIRECTED = "redirected"
    ERROR = "error"  # the site's own 4xx: an answer, not a failure
    GONE = "gone"  # saved earlier, 404 or 410 now; the copy stays
    FAILED = "failed"
    SKIPPED = "skipped"
    SET_ASIDE = "set aside"
    ABSENT = "absent"  # we guessed at a sitemap and there is none; never shown


class Reason(StrEnum):
    """Why a URL is in its state. Stored in crawl.db; for an HTTP error the reason is its status line."""

    OFF_SITE = "on another site"
    OFF_SITE_ASSET = "asset on another host"
    OUTSIDE_PREFIX = "outside the prefix"
    NOT_INCLUDED = "matches no include pattern"
    EXCLUDED = "excluded"
    ASSETS_OFF = "assets are off"
    MAX_DEPTH = "past max_depth"
    MAX_PAGES = "past max_pages"
    MAX_FILE_SIZE = "past max_file_size"
    ROBOTS = "forbidden by robots.txt"
    NOFOLLOW = "nofollow"
    ACTION = "action"
    URL_TOO_LONG = "URL too long"
    STREAM = "endless stream"
    PRIVATE_ADDRESS = "private address"
    TRAP = "looks like a trap"

    DNS = "DNS lookup failed"
    REFUSED = "connection refused"
    UNREACHABLE = "host unreachable"
    TLS = "TLS error"
    PROXY = "proxy error"
    TIMED_OUT = "timed out"
    DROPPED = "connection dropped"

    CUT_OFF = "body cut off"
    BAD_RESPONSE = "malformed response"
    OVER_LIMIT = "over a limit"
    BAD_REDIRECT = "bad redirect"
    LOGIN_REQUIRED = "login required"
    RENDER_FAILED = "could not be rendered"
    USER_CODE = "error in your code"
    WORKER_LOST = "its worker was lost"  # never stored: the job is handed out again
    INTERNAL = "internal error"
    DISK = "cannot write to disk"


NO_SERVER: Final = frozenset(
    {Reason.DNS, Reason.REFUSED, Reason.UNREACHABLE, Reason.TLS, Reason.PROXY, Reason.TIMED_OUT}
)
HTML_TYPES: Final = frozenset({"text/html", "application/xhtml+xml"})


class Role:
    """How a URL was met. A URL collects these as bits; plain ints, because every link is tested against them."""

    ENTRY: Final = 1
    LINK: Final = 2
    ASSET: Final = 4
    FRAME: Final = 8
    SITEMAP: Final = 16
    GUESS: Final = 32  # /sitemap.xml, which nothing named
    LISTED: Final = 64  # in a sitemap
    NOFOLLOW: Final = 128  # linked from a nofollow page
    NAMED: Final = 1024  # a spider asked for it by name
    MARK: Final = 2048  # this bit and the next seven: a link to it has that Sign
    MARKS: Final = 255 * MARK
    PROBE: Final = 512  # only its status is wanted

    FOLLOWED: Final = ENTRY | LINK | LISTED  # a person could go there
    EMBEDDED: Final = ASSET | FRAME  # part of a page: adds no depth, and is fetched whatever max_pages says
    SUPPORT: Final = EMBEDDED | SITEMAP | GUESS  # spared by `include` and a prefix


# The depth of a URL that no clicks lead to. Being larger than any real depth, it sorts those URLs last,
# puts them past any max_depth, and is lowered like any other depth once a link is found.
UNLINKED: Final = 1_000_000_000


class Errand(StrEnum):
    """A request that the frontier makes for its own needs. It has no row, and nothing is saved."""

    ROBOTS = "robots"
    CANARY = "canary"  # a page that worked before: does it still?


class Call(Struct, omit_defaults=True):
    """What a spider's request holds beyond its URL."""

    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes = b""
    callback: str = ""
    errback: str = ""
    kwargs: dict[str, Any] = {}


class Job(Struct, array_like=True, gc=False):
    """One request, with all that a visit needs to make it."""

    id: int
    url: str
    depth: int = 0
    roles: int = 0
    attempts: int = 0
    hops: int = 0
    barren: int = 0  # how many pages in a row, on the way here, showed nothing new
    call: Call | None = None
    validators: dict[str, str] | None = None  # conditional headers; None unless there is a saved copy
    answered_before: bool = False
    errand: Errand | None = None
    cookie: str = ""
    # A browser makes requests of its own, so these three are filled when pages are rendered.
    gap: float = 0  # the least seconds between requests to this site
    robots: str = ""  # the origin's robots.txt
    jar: list[dict[str, Any]] | None = None  # the host's cookies, as Playwright takes them
    linked: bool = True  # when it was started; `depth` may be lowered since
    started_at: float = 0
    failed_at: float = 0
    fails_alone: bool = False  # it has failed while its site was well


class Outcome(Struct, array_like=True, gc=False):
    """All that one visit learned."""

    status: int = 0
    problem: Reason | None = None
    detail: str = ""
    headers: dict[str, str] = {}  # lower-case names, Latin-1 values; never Set-Cookie
    cookies: list[tuple[str, str]] = []  # (URL, Set-Cookie value)
    content_type: str = ""  # lower case, without parameters
    location: str = ""
    body: bytes = b""
    spool: str = ""  # the temporary file that holds a body too big for memory
    size: int = 0
    digest: bytes = b""  # SHA-1
    latency: float = 0  # until the headers
    elapsed: float = 0

    links: dict[int, list[str]] = {}  # by role
    title: str = ""
    blocks: list[int] | None = None  # checksums of the page's runs of text, where a trap is possible
    login_form: str = ""  # the field names of a form that asks for one password
    shell: bool = False  # shows nothing without scripts
    sitemap: bool = False
    rendered: bytes = b""  # the page after its scripts ran, in UTF-8

    requests: list[tuple[str, Call, int]] = []  # with their roles
    items: list[bytes] = []  # JSON objects
    scraped: list[Any] = []  # items as they were yielded, if pipelines await them; never stored


class Result(Struct, gc=False):
    """What the frontier made of an Outcome."""

    state: State
    reason: str = ""
    detail: str = ""
    new_copy: bool = False  # the body is to be saved


def is_page(job: Job, outcome: Outcome) -> bool:
    """What max_pages counts: HTML that is there in its own right."""
    in_own_right = job.roles & (Role.FOLLOWED | Role.NOFOLLOW | Role.MARKS) and not job.roles & Role.FRAME
    return bool(in_own_right) and outcome.content_type in HTML_TYPES
