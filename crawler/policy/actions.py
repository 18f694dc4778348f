"""A crawl only reads: telling a link that does something from one that shows something.

A word alone decides nothing, since manuals and wikis have pages called "delete". It must stand where a verb
stands, and be applied to something: an id in the path, or an argument in the query. With a login there is more to
lose, so a link whose shape is that of a command is left out even if its words are unknown.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from crawler.model import Sign
from crawler.policy import action_words as words
from crawler.policy.action_words import ANY_CHANGE, ANY_VERB, fold, words_of
from crawler.policy.commands import DATED, ID, starts_as_command
from crawler.policy.tokens import Secrets, tokens_in, without_tokens
from crawler.urls import PROGRAM_ENDING, matches, origin_of, route_as_path


class Anchor(NamedTuple):
    """How a link is shown."""

    label: str
    attributes: Mapping[str, str | None]
    page: str  # the URL that it stands on


_is_id = re.compile(ID, re.I).fullmatch
_SCRIPT = re.compile(PROGRAM_ENDING)
_SIGILS = ("+", "_", "@", "!")  # by which applications tell their commands from the names of pages
_METHOD_ATTRIBUTE = re.compile(r"data-(?:turbo-|ajax-|request-)?method")
_SCRIPTED_METHOD = re.compile(r"(?:data-)?hx-(?:post|put|patch|delete)")
_CONFIRMS = re.compile(r"confirm\w{0,60}+\s*+\(", re.I)
_DANGER_CLASS = re.compile(r"danger|destructive|delete|remove|trash", re.I)
_BUTTON = re.compile(r"btn|button", re.I)
_LONGEST_LABEL = 60
_KIN = 3  # narrow patterns that are shown as one wide one
_MOST_WORDS = 4  # of a command such as "mark all as read"; a longer name is a title

_ENDS_NEAR_ID = re.compile(rf"/(?:{ID})(?:(?:/[^/]*+){{0,12}}?/[^/.]*+(?:\.(?:{_SCRIPT.pattern}))?)?$", re.I)


def _may_log_out(url: str) -> bool:
    """Written out, this is three times as fast as a pattern."""
    in_english = "out" in url or "off" in url
    return in_english or "melden" in url or "loggen" in url or "loguj" in url or "connexion" in url or "sesion" in url


def has_argument(url: str) -> bool:
    """Whether the URL names anything that it could act on. This is the quick test that most URLs fail."""
    return "?" in url or ";" in url or (url[-5:] != ".html" and _ENDS_NEAR_ID.search(url) is not None)


def may_be_marked(links: list[Mapping[str, str | None]]) -> bool:
    """A quick test of the attributes of all of a page's links, for a method or a confirmation."""
    names: set[str] = set().union(*links)
    if any(
        "confirm" in name or _METHOD_ATTRIBUTE.fullmatch(name) or _SCRIPTED_METHOD.fullmatch(name) for name in names
    ):
        return True
    return "onclick" in names and any(_CONFIRMS.search(each.get("onclick") or "") for each in links)


class _Address(NamedTuple):
    """A URL, taken apart for judging."""

    segments: list[str]  # decoded; the last has lost its ending
    ending: str
    parameters: list[tuple[str, str]]  # names are folded and run together
    has_id: bool

    @property
    def is_script(self) -> bool:
        return bool(_SCRIPT.fullmatch(self.ending))

    @property
    def is_file(self) -> bool:
        """A document or a download, or any file shown from a repository."""
        in_repository = not words.REPOSITORY_SECTIONS.isdisjoint(self.segments[:-1])
        is_page_with_argument = self.ending in ("html", "htm", "json") and bool(self.arguments)
        return bool(self.ending) and (in_repository or not (self.is_script or is_page_with_argument))

    @property
    def arguments(self) -> list[tuple[str, str]]:
        return [each for each in self.parameters if each[0] not in words.PRESENTATION and each[0][:3] != "utm"]


def _take_apart(url: str) -> _Address:
    path, _, query = route_as_path(url)[url.index("/", 8) :].partition("?")
    segments = [unquote(each.partition(";")[0]) for each in DATED.sub("/date", path).split("/") if each] or [""]
    stem, dot, ending = segments[-1].rpartition(".")
    if dot and stem and ending[:1].isalpha() and len(ending) <= 6:
        segments[-1] = stem
    else:
        ending = ""
    pairs = (pair.partition("=") for pair in re.split("[&;]", query) if pair)
    parameters = [("".join(words_of(unquote_plus(name))), unquote_plus(value)) for name, _, value in pairs]
    return _Address(segments, ending.lower(), parameters, any(map(_is_id, segments)))


def _is_one_of(text: str, verbs: frozenset[str]) -> bool:
    found = words_of(text)
    return len(found) <= _MOST_WORDS and "".join(found) in verbs


def _holds_one_of(text: str, verbs: frozenset[str]) -> bool:
    """Also a verb with its object, in either order: delete_user, postDelete."""
    found = words_of(text)
    return _is_one_of(text, verbs) or (len(found) == 2 and not verbs.isdisjoint(found))


_RUN_TOGETHER = tuple(word for word in words.CHANGES if len(word) > 4)  # as in trashcomment


class Actions:
    def __init__(self, release: Sequence[str], *, signed_in: bool) -> None:
        self.signed_in = signed_in
        self.secrets = Secrets()
        self.stopped: set[str] = set()  # URLs and patterns, of links that only redirected back
        self._release = release

    def is_released(self, url: str) -> bool:
        """A pattern that takes in the whole site, as `*` does, was not written with its actions in mind."""
        return any(matches(pattern, url) and not matches(pattern, origin_of(url) + "/") for pattern in self._release)

    def to_keep(self, url: str, *, clicked: bool = True, known: Collection[str] = ()) -> str:
        """The URL as it may be stored: without the values of its tokens, unless it is going to be requested."""
        hidden = without_tokens(url, clicked=clicked, wary=self.signed_in, known=known) if "=" in url else url
        return url if hidden is url or self.is_released(url) else hidden

    # By the URL

    def of_loaded(self, url: str) -> Sign | None:
        """For what a browser asks for by itself, which is safe unless it would end our session."""
        return Sign.LOGOUT if _may_log_out(url.lower()) and self._logs_out(_take_apart(url)) else None

    def of_url(self, url: str, *, clicked: bool = True) -> Sign | None:
        """For a link; one that is not `clicked` is where a link redirected to."""
        if not self.signed_in and url[-5:] == ".html" and "?" not in url:  # most links of most sites
            return None
        if not (self.signed_in or has_argument(url) or "/add" in url):
            return self.of_loaded(url)
        address = _take_apart(url)
        if self._logs_out(address):
            return Sign.LOGOUT
        if any(tokens_in(url, clicked=clicked)):
            return Sign.TOKEN
        if _query_names_change(address):
            return Sign.QUERY
        if _path_names_change(address):
            return Sign.PATH
        if self.signed_in and (_is_like_command(address) or any(tokens_in(url, clicked=clicked, wary=True))):
            return Sign.DOUBT
        return None

    def of_experience(self, url: str) -> Sign | None:
        is_stopped = self.stopped and (url in self.stopped or pattern_to_stop(url) in self.stopped)
        return Sign.LED_BACK if is_stopped else None

    def _logs_out(self, address: _Address) -> bool:
        for name, value in address.parameters:
            is_slot = name in words.VERB_SLOTS or name in words.LOOSE_SLOTS or (name == "title" and ":" in value)
            if name in words.LOGOUT or (is_slot and _is_one_of(re.split("[./:]", value)[-1], words.LOGOUT)):
                return True
        *folders, last = address.segments
        if folders and not address.ending and re.fullmatch(r"(?=[a-z]*\d)\w{6,}", last, re.I):  # /logout/5f2a9c
            last = folders[-1]
        # With no session to lose, logout.html is more likely a page of a manual.
        is_document = address.is_file and not (self.signed_in and address.ending in ("html", "htm"))
        return not is_document and _is_one_of(last.rpartition(":")[2], words.LOGOUT)

    # By the link

    def of_anchor(self, url: str, anchor: Anchor) -> Sign | None:
        """What a link's text and attributes say, beyond its URL."""
        attributes = anchor.attributes
        for name, value in attributes.items() if len(attributes) > 1 else ():
            names_method = _METHOD_ATTRIBUTE.fullmatch(name) and (value or "get").lower() != "get"
            if names_method or _SCRIPTED_METHOD.fullmatch(name):
                return Sign.METHOD
        if sign := self._of_label(url, anchor.label):
            return sign
        if self.signed_in and _is_tool_of_page(url, anchor):
            return Sign.LABEL
        if self.signed_in and _reads_as_command(url, anchor):
            return Sign.DOUBT
        if any("confirm" in name for name in attributes) or _CONFIRMS.search(attributes.get("onclick") or ""):
            return Sign.CONFIRMATION
        if self.signed_in and _DANGER_CLASS.search(attributes.get("class") or "") and has_argument(url):
            return Sign.DOUBT
        return None

    def may_name_change(self, label: str) -> Sign | None:
        return _label_says(label.strip()[:_LONGEST_LABEL], self.signed_in)

    def _of_label(self, url: str, label: str) -> Sign | None:
        sign = self.may_name_change(label)
        if sign is None or sign is Sign.LOGOUT:
            return sign
        address = _take_apart(url)
        acts_on_something = address.has_id or address.arguments
        return sign if acts_on_something and not address.is_file and not _is_page_called(label, address) else None


@lru_cache(maxsize=4096)
def _label_says(label: str, signed_in: bool) -> Sign | None:
    found = words_of(label.partition("(")[0].lower())  # as in "Sign out (kim)"
    whole = "".join(found)
    if signed_in and (whole in words.LOGOUT or whole in words.LEAVE):
        return Sign.LOGOUT
    if not 0 < len(found) <= _MOST_WORDS:
        return None
    if whole in words.CHANGES or (found[0] in words.CHANGES and words.OBJECTS.issuperset(found[1:])):
        return Sign.LABEL
    is_short_command = len(found) <= 3 and not words.CHANGES.isdisjoint((found[0], found[-1]))
    is_other_verb = found[0] in ANY_VERB and words.OBJECTS.issuperset(found[1:])
    return Sign.DOUBT if signed_in and (is_short_command or is_other_verb) else None


def _reads_as_command(url: str, anchor: Anchor) -> bool:
    """Whatever its verb. /issues/7 is a thing's own address, and its label is that thing's title."""
    look = f"{anchor.attributes.get('class')} {anchor.attributes.get('role')}"
    if not starts_as_command(anchor.label.strip()[:_LONGEST_LABEL], is_button=bool(_BUTTON.search(look))):
        return False
    address = _take_apart(url)
    is_own_address = not address.arguments and _is_id(address.segments[-1])
    if address.is_file or is_own_address or url == anchor.page:
        return False
    return bool(address.has_id or address.arguments) and not _is_page_called(anchor.label, address)


def _is_tool_of_page(url: str, anchor: Anchor) -> bool:
    """A link that says "Add bookmark" needs no id to act on, if its URL repeats the page's name or it says nofollow."""
    label = anchor.label.strip()[:_LONGEST_LABEL]
    found = words_of(label.lower())
    if not (0 < len(found) <= _MOST_WORDS and found[0] in ANY_VERB) or origin_of(url) != origin_of(anchor.page):
        return False
    address = _take_apart(url)
    page = _take_apart(anchor.page).segments
    is_about_page = address.segments != page and address.segments[-1] == page[-1]
    is_nofollow = "nofollow" in (anchor.attributes.get("rel") or "").lower()
    return (is_about_page or is_nofollow) and not address.is_file and not _is_page_called(label, address)


def _is_page_called(label: str, address: _Address) -> bool:
    """Whether the label is the title of the page: the URL repeats it, or is nothing but a page's number."""
    title = "".join(words_of(label.lower()))
    names = [value for name, value in address.parameters if name in words.NAMING]
    if any("".join(words_of(each.lower())).endswith(title) for each in (address.segments[-1], *names)):
        return not (address.has_id and _is_one_of(address.segments[-1], ANY_VERB))
    is_front_page = address.segments in ([""], ["index"])
    return is_front_page and len(address.arguments) == len(names) == 1


def _query_names_change(address: _Address) -> bool:
    has_number = any(_is_id(value) for _, value in address.arguments)
    return any(_is_change(name, value, has_number=has_number) for name, value in address.parameters)


def _is_change(name: str, value: str, *, has_number: bool) -> bool:
    if name in words.VERB_SLOTS:
        return _holds_one_of(value, ANY_CHANGE) or fold(value).startswith(_RUN_TOGETHER)
    if name in words.LOOSE_SLOTS:
        return _holds_one_of(value, words.CHANGES)
    if name.removesuffix("id") in words.CHANGES:
        return name not in words.PRESENTATION
    may_hold_verb = name == "page" or name not in words.NAMING  # as in index.php?page=delete&id=7
    return has_number and may_hold_verb and _is_one_of(value, words.CHANGES)


def _path_names_change(address: _Address) -> bool:
    if address.is_file:
        return False
    segments = address.segments
    for place, segment in enumerate(segments):
        before, after = segments[place - 1] if place else "", segments[place + 1 : place + 2]
        follows_id, precedes_id = bool(_is_id(before)), bool(after and _is_id(after[0]))
        is_applied = follows_id or precedes_id or (not after and bool(address.arguments))
        # Two words and a hyphen are as likely a title: /questions/7/delete-branch.
        is_slug = "-" in segment and not address.is_script
        if is_applied and (_is_one_of if is_slug else _holds_one_of)(segment, words.CHANGES):
            return True
        if follows_id and not after and _is_one_of(segment, words.MAY_CHANGE):
            return True
        if segment == "add" and _is_one_of(before + segment, words.CHANGES):  # /cart/add/anything
            return True
    return False


def _is_like_command(address: _Address) -> bool:
    for name, value in address.parameters:
        is_reading = not value or not words.READS.isdisjoint(words_of(value)) or value.lower().startswith("view")
        if name in words.VERB_SLOTS and (not is_reading or _holds_one_of(value, words.FORMS)):
            return True
        if name in ANY_VERB or (name not in words.NAMING and _is_one_of(value, ANY_VERB)):
            return True
        if name in words.LOOSE_SLOTS and _holds_one_of(value, ANY_VERB):
            return True
    if address.is_file:
        return False
    *folders, last = address.segments
    if any(segment.startswith(_SIGILS) and _holds_one_of(segment, ANY_VERB) for segment in address.segments):
        return True
    if address.has_id or address.arguments:
        return any(_holds_one_of(segment, ANY_VERB) for segment in address.segments)
    if not words.READING_SECTIONS.isdisjoint(map(str.lower, folders)):
        return False
    if address.is_script:
        return _holds_one_of(last, ANY_VERB)
    # A name at the top of a site, or straight after its script, is a page's: /edit/, /index.php/Delete.
    is_title = not folders or "." in folders[-1] or folders[-1] == "date"
    ends_in_verb = not is_title and any(_is_one_of(segment, ANY_VERB) for segment in (last, folders[-1]))
    return ends_in_verb or any(_is_one_of(folder, words.CHANGES) for folder in folders)  # /delete/Team/Kim


def toolbar_commands(urls: Iterable[str]) -> set[str]:
    """Among one page's links, the verbs that stand beside a document's editor and its history.

    /wiki/Tides/delete may by its looks be a page of a manual, but not beside /wiki/Tides/edit and /wiki/Tides/history.
    """
    tools: dict[str, dict[str, str]] = defaultdict(dict)  # by document: each link's word
    for url in urls:
        document, tool = url.split("?", 1) if "?" in url else url.removesuffix("/").rsplit("/", 1)
        tools[document.removesuffix("/")][url] = "".join(words_of(unquote(tool.rpartition("=")[2])))
    toolbars = (each for each in tools.values() if not words.HISTORIES.isdisjoint(each.values()))
    return {
        url
        for toolbar in toolbars
        if "edit" in toolbar.values()
        for url, word in toolbar.items()
        if word in ANY_VERB and "?" not in url and url.rstrip("/").endswith(word)  # "Delete" is a page's title
    }


def binds(sign: Sign, url: str) -> bool:
    """Whether a sign on one link speaks of the URL itself, so that a plain link to the same URL proves nothing.

    /posts/7 is a page, whatever another link sends to it by DELETE, or asks before it goes there.
    """
    return sign in (Sign.LOGOUT, Sign.TOKEN, Sign.LABEL) or (sign is not Sign.METHOD and "?" in url)


def pattern_of(url: str) -> str:
    """What an action and its kin have in common, as `release` reads it."""
    address, question_mark, query = url.partition("?")
    origin = origin_of(url)
    segments = address[len(origin) :].split("/")
    is_verb = [_holds_one_of(unquote(segment).partition(".")[0], ANY_VERB) for segment in segments]
    for place, segment in enumerate(segments):
        is_object = place > 1 and is_verb[place + 1 : place + 2] == [True] and not any(map(_is_id, segments))
        if _is_id(segment) or (is_object and segment != "cart"):
            segments[place] = "*"
    pairs = [pair.partition("=") for pair in query.split("&")] if query else []
    kept = (
        name + equals + (value if _is_verb_value(name, value) else "*" * len(equals)) for name, equals, value in pairs
    )
    return origin + "/".join(segments) + question_mark + "&".join(kept)


def pattern_to_stop(url: str) -> str:
    """For a link that only redirected back. /posts/7 and ?id=7 may be pages that are gone, and have no kin."""
    address = _take_apart(url)
    has_argument = any(name not in words.NAMING for name, _ in address.arguments)
    return pattern_of(url) if has_argument or (address.has_id and not _is_id(address.segments[-1])) else url


def count_by_pattern(urls: Iterable[str]) -> Counter[str]:
    """A wiki has a /NAME/delete for each page. Those are one kind, and must not bury the link that stands alone."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for pattern in map(pattern_of, urls):
        kinds[_widened(pattern)][pattern] += 1
    counts: Counter[str] = Counter()
    for wide, narrow in kinds.items():
        counts.update({wide: narrow.total()} if len(narrow) >= _KIN else narrow)
    return counts


def _widened(pattern: str) -> str:
    """With a star for all of the path but its verb."""
    address, question_mark, query = pattern.partition("?")
    origin = origin_of(pattern)
    segments = address[len(origin) + 1 :].split("/")
    if "*" in segments[:-1]:  # what stands under an id tells it from its kin, whether that is a known verb or not
        return pattern
    kept = (each if not each or _holds_one_of(unquote(each).partition(".")[0], ANY_VERB) else "*" for each in segments)
    path = re.sub(r"\*(?:/\*)+", "*", "/".join(kept))
    # With no verb and no query to tell them by, a star would take in the whole site.
    return f"{origin}/{path}{question_mark}{query}" if query or path.strip("*/") else pattern


def _is_verb_value(name: str, value: str) -> bool:
    name = name.lower()
    is_verb = name not in words.NAMING and _is_one_of(value, ANY_VERB)
    return is_verb or name in words.VERB_SLOTS or _is_one_of(unquote(value).rpartition(":")[2], words.LOGOUT)
