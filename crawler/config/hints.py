"""What someone may have meant by a command, a flag or a key that does not exist.

A guess is either misspelt, or is another word for the same thing. The second kind is looked up in the help texts, so a
help text that uses the words that people know gives better hints. No hint is better than a wrong one.
"""

import difflib
import re
from collections import Counter
from collections.abc import Mapping

_MOST = 5
_SPELT_ALIKE = 0.75


def meant(typed: str, helps: Mapping[str, str]) -> list[str]:
    """The likeliest of the names in `helps`, which has the help text of each. There may be none."""
    by_spelling = {"".join(_words(name)): name for name in helps}
    if alike := difflib.get_close_matches("".join(_words(typed)), by_spelling, n=1, cutoff=_SPELT_ALIKE):
        return [by_spelling[alike[0]]]
    scores: Counter[str] = Counter()
    for word in _words(typed):
        found = _holding(word, helps)
        scores.update(dict.fromkeys(found, _MOST + 1 - len(found)))
    return [name for name, score in scores.items() if score == max(scores.values())][:_MOST]


def _holding(word: str, helps: Mapping[str, str]) -> list[str]:
    """Those whose names have the word, and then those whose help has it. A word that is everywhere says nothing."""
    named = [name for name in helps if len(word) > 2 and any(each.startswith(word) for each in _words(name))]
    forms = {word, f"{word}s", word.removesuffix("s")}
    described = [name for name in helps if name not in named and forms.intersection(_words(helps[name]))]
    return next((found for found in (named + described, named) if len(found) <= _MOST), [])


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text[:500].lower())
