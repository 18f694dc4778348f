"""Finds text on which a regular expression takes more than linear time, by counting steps and not seconds.

`steps` runs a pattern as `re` does, by backtracking. `attack_on` tries texts made from the pattern's own parts.
"""

import itertools
import re
from functools import cache
from re import _compiler, _parser

_ALPHABET = "a1 \n-/.:=_A<>\"'\\`$#[](){}*,;&?!|%+@~^\t\ré\0"
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_MOST_REPEATS = 3  # a repeat's bounds are drawn in to this, so that they show in a short text
_MOST_STEPS = 300_000


class Machine:
    def __init__(self, pattern):
        self._is_bytes = isinstance(pattern.pattern, bytes)
        self._tree = _parser.parse(
            pattern.pattern.decode("latin-1") if self._is_bytes else pattern.pattern,
            pattern.flags | (re.A if self._is_bytes else 0),
        )
        self._tests, self._groups = {}, {}
        self._text, self._count = "", 0

    def steps(self, text, method):
        self._text, self._count, start = text, 0, 0
        while start <= len(text):
            ends = self._sequence(self._tree, 0, start)
            end = next((end for end in ends if method != "fullmatch" or end == len(text)), None)
            if method in ("match", "fullmatch") or (method == "search" and end is not None):
                break
            start = max(start + 1, end or 0)
        return self._count

    def _test(self, node):
        """For a character or a position, `re` itself is asked."""
        if id(node) not in self._tests:
            self._tests[id(node)] = _compiler.compile(_parser.SubPattern(self._tree.state, [node])).match
        return self._tests[id(node)]

    def _sequence(self, nodes, index, at):
        """Each place where the nodes from `index` on can end, in the order in which `re` tries them."""
        nodes = nodes.data
        while index < len(nodes) and nodes[index][0].name in (*_ONE_CHARACTER, "AT"):
            self._count += 1
            if self._count > _MOST_STEPS or not (found := self._test(nodes[index])(self._text, at)):
                return
            index, at = index + 1, found.end()
        if index == len(nodes):
            yield at
            return
        rest = _parser.SubPattern(self._tree.state, nodes)
        for end in self._compound(nodes[index][0].name, nodes[index][1], at):
            yield from self._sequence(rest, index + 1, end)

    def _compound(self, kind, value, at):
        if kind == "BRANCH":
            return (end for branch in value[1] for end in self._sequence(branch, 0, at))
        if kind == "SUBPATTERN":
            return self._group(value[0], value[3], at)
        if kind == "ATOMIC_GROUP":
            return itertools.islice(self._sequence(value, 0, at), 1)
        if kind in ("ASSERT", "ASSERT_NOT"):
            start = at if value[0] > 0 else at - value[1].getwidth()[0]
            holds = start >= 0 and next(self._sequence(value[1], 0, start), None) is not None
            return [at] if holds == (kind == "ASSERT") else []
        if kind in _REPEATS:
            least, most, body = value
            least, spare = min(least, _MOST_REPEATS), min(most - least, _MOST_REPEATS)
            most = most if most == _parser.MAXREPEAT else least + spare
            ends = self._repeat(body, least, most, at, is_lazy=kind == "MIN_REPEAT")
            return itertools.islice(ends, 1) if kind == "POSSESSIVE_REPEAT" else ends
        assert kind == "GROUPREF", f"{kind} is not known here"
        same = self._groups.get(value)
        return [at + len(same)] if same is not None and self._text.startswith(same, at) else []

    def _group(self, number, body, at):
        for end in self._sequence(body, 0, at):
            self._groups[number] = self._text[at:end]
            yield end

    def _repeat(self, body, least, most, at, is_lazy):
        if is_lazy and least <= 0:
            yield at
        for end in self._sequence(body, 0, at) if most else ():
            if end > at or least > 0:
                yield from self._repeat(body, least - 1, most - 1, end, is_lazy)
        if not is_lazy and least <= 0:
            yield at

    # Texts

    def _characters(self, node):
        own = [chr(node[1])] if node[0].name == "LITERAL" else []
        own += [chr(each[1]) for each in node[1] if each[0].name == "LITERAL"] if node[0].name == "IN" else []
        return [each for each in (*own, *_ALPHABET) if self._test(node)(each)]

    def _example(self, nodes):
        text = ""
        for node in nodes:
            kind, value = node[0].name, node[1]
            if kind in _ONE_CHARACTER:
                text += "".join(self._characters(node)[:1])
            elif kind not in ("ASSERT", "ASSERT_NOT") and (parts := _parts(node)):
                text += self._example(parts[0]) * (min(value[0], _MOST_REPEATS) if kind in _REPEATS else 1)
        return text

    def loops(self, nodes=None, before=""):
        """For each unbounded repeat, text that leads to it, a character that ends it, and pieces that it takes."""
        nodes = self._tree if nodes is None else nodes
        for index, node in enumerate(nodes):
            if not (parts := _parts(node)):
                continue
            lead = before + self._example(nodes[:index])
            if node[0].name in _REPEATS and node[1][1] == _parser.MAXREPEAT:
                body = node[1][2]
                pieces = self._characters(body[0])[:5] if body[0][0].name in _ONE_CHARACTER else []
                pieces += [self._example(body), *map(self._example, _parts(body[0]))]
                pieces += [self._example(each)[:-1] + lead[-1:] for each in _parts(body[0])]  # such as \" in a string
                refused = [each for each in _ALPHABET if not self._test(body[0])(each)] if len(body) == 1 else []
                yield (
                    lead,
                    refused[:1],
                    [*filter(None, pieces), *filter(None, [self._example(nodes[index + 1 : index + 2])])],
                )
            for part in parts:
                yield from self.loops(part, lead)


def _parts(node):
    kind, value = node[0].name, node[1]
    if kind == "BRANCH":
        return value[1]
    if kind == "ATOMIC_GROUP":
        return [value]
    return [value[-1]] if kind in (*_REPEATS, "SUBPATTERN", "ASSERT", "ASSERT_NOT") else []


@cache
def attack_on(pattern, method):
    """A start, a piece to repeat and an end, for which the steps grow faster than the text; or None."""
    machine, texts = Machine(pattern), {}
    for lead, refused, pieces in machine.loops():
        for piece, end in itertools.product(pieces, ["", "\0\n\0/\0", *refused]):
            texts |= dict.fromkeys([(lead, piece, end), ("", lead + piece, end), ("", lead or piece, end)])
    for start, piece, end in texts:
        first, second, third = (machine.steps(start + piece * count + end, method) for count in (6, 12, 18))
        if third > _MOST_STEPS or third - second > second - first + 12:
            return start, piece, end
    return None
