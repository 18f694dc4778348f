"""Commands whose verb is unknown, told by the shape of their URL and the grammar of their label.

No list holds all that an application can do. So for a member, a word under an id and a label that starts as a command
are left alone, unless there is evidence that they only read.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from crawler.policy import action_words as words
from crawler.policy.action_words import words_of

ID = r"\d+|[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\+?(?=[a-f]*\d)[0-9a-f]{16,}"
DATED = re.compile(r"/(?:19|20)\d\d/[01]?\d(?:/[0-3]?\d)?(?=/)")  # a blog's folders, and no ids

_UNDER_ID = re.compile(rf"(.*/(?:{ID}))((?:/(?!(?:{ID})(?:/|$))[^/.]++){{1,2}})/?", re.I).fullmatch
_IS_PLURAL = re.compile(r"[a-z]+[^isu]s").fullmatch
_LONGEST_COMMAND = 6  # words


def starts_as_command(label: str, *, is_button: bool) -> bool:
    """As "Set as default" and "Sign me up" do. Titles start like "Add to list" too, so that takes a button."""
    found = words_of(label.lower())
    if not 2 <= len(found) <= _LONGEST_COMMAND or found[0] in words.READS or found[0] in words.LEADS:
        return False
    return found[1] in words.AFTER_A_VERB or (is_button and found[1] in words.AFTER_A_VERB_OR_NOUN)


def is_headline(label: str) -> bool:
    """Whether it is a title, and no button's text."""
    found = words_of(label.lower())
    is_verb = words.ANY_VERB.__contains__
    return len(found) >= 3 and not is_verb(found[0]) and not starts_as_command(label, is_button=True)


def is_title_with(url: str, label: str) -> bool:
    """Whether the word under the URL's id is taken from the headline that links to it."""
    found = None if "?" in url else under_an_id(url)
    return bool(found and is_headline(label) and found[1].lower() in words_of(label.lower()))


def under_an_id(url: str) -> tuple[str, str] | None:
    """For /orders/7/refund, the thing /orders/7 and the word."""
    found = _UNDER_ID(DATED.sub("/date", url[url.index("/", 8) :].partition("?")[0]))
    return (found[1], unquote(found[2][1:])) if found else None


def words_under_ids(labels: Mapping[str, Iterable[str]], page: str) -> set[str]:
    """Among one page's links, by URL, those whose word may be a command: /orders/7/refund, but not /orders/7/items."""
    parts = {url: found for url in labels if (found := under_an_id(url))}
    if not parts:
        return set()
    things_of, words_at = defaultdict(set), defaultdict(set)
    for thing, word in parts.values():
        things_of[word].add(thing)
        words_at[thing].add(word)
    linked = {url[url.index("/", 8) :].partition("?")[0].rstrip("/") for url in (page, *labels)}
    own = under_an_id(page)

    def is_title(url: str, thing: str, word: str) -> bool:
        """A thing has one title, which no other has. And if that is in its URL, it has no URL without it."""
        is_alone = len(things_of[word]) == len(words_at[thing]) == 1 and thing not in linked
        return is_alone and "_" not in word and any(_is_title_in(word, label) for label in labels[url])

    return {url for url, part in parts.items() if not (part == own or _only_reads(*part) or is_title(url, *part))}


def _only_reads(thing: str, word: str) -> bool:
    """A word for reading, a plural that names a list, or any page of a manual's version."""
    if not words.READING_SECTIONS.isdisjoint(thing.lower().split("/")):
        return True
    steps = [words_of(step) for step in word.split("/")]
    return all(len(step) == 1 and (step[0] in words.READS or _IS_PLURAL(step[0])) for step in steps)


def _is_title_in(word: str, label: str) -> bool:
    spelled, shown = words_of(word), words_of(label.lower())
    if len(spelled) > _LONGEST_COMMAND:
        return True
    if not spelled or not set(spelled).issubset(shown) or starts_as_command(label, is_button=len(shown) < 4):
        return False
    return is_headline(label) or (len(spelled) > 1 and (len(shown) > 3 or shown[0] not in words.ANY_VERB))
