"""No regular expression in the package takes more than linear time, whatever text a site gives it."""

import ast
import contextlib
import importlib
import re
from pathlib import Path

import pytest
from backtracking import attack_on

import crawler

_ROOT = Path(crawler.__file__).parent
_METHODS = {"match", "fullmatch", "search", "findall", "finditer", "sub", "subn", "split"}
_SOURCES = {path: path.read_text(encoding="utf-8") for path in sorted(_ROOT.rglob("*.py"))}
# These are given only a short slice of a text, or none of a site's.
_EXEMPT = {"disks _BSD_MOUNT", "cutting _SENTENCE_END", "patterns _FILTER_SEGMENTS"}


def _held_by(value):
    """Each compiled pattern, with its method if that is bound."""
    if isinstance(value, re.Pattern):
        yield value, None
    elif isinstance(getattr(value, "__self__", None), re.Pattern):
        yield value.__self__, value.__name__
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _held_by(each)


def _uses(path):
    """The name, pattern and method of those that the module keeps, and of those that are written into its calls."""
    source = _SOURCES[path]
    module = importlib.import_module(".".join(path.relative_to(_ROOT.parent).with_suffix("").parts))
    for name, value in vars(module).items():
        for pattern, method in _held_by(value) if re.search(rf"^{name}\b", source, re.M) else ():
            called = _METHODS.intersection(re.findall(rf"\b{name}\.(\w+)", source))
            yield from ((name, pattern, each) for each in ([method] if method else called or ["findall"]))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).removeprefix("re.") in _METHODS - {
            ast.unparse(node.func)
        }:
            text, *flags = [node.args[0], *(each for each in node.args[1:] if ast.unparse(each).startswith("re."))]
            with contextlib.suppress(NameError):  # it is put together in a function
                pattern = re.compile(*(eval(ast.unparse(each), vars(module)) for each in (text, *flags)))
                yield getattr(text, "value", ast.unparse(text)), pattern, node.func.attr


@pytest.mark.parametrize(
    "path", [path for path, source in _SOURCES.items() if "\nimport re\n" in source], ids=lambda path: path.stem
)
def test_every_pattern_takes_linear_time(path):
    try:
        uses = [use for use in _uses(path) if f"{path.stem} {use[0]}" not in _EXEMPT]
    except ModuleNotFoundError as error:
        pytest.skip(f"{error.name} is not installed")
    slow = {name: (method, attack) for name, pattern, method in uses if (attack := attack_on(pattern, method))}
    assert not slow, "each is slow on a start, a piece repeated, and an end"


@pytest.mark.parametrize(
    ("slow", "quick", "method"),
    [
        (r"\d+ px", r"(?<!\d)\d++ px", "search"),
        (r"\s*x?\s*y", r"\s*+x?\s*+y", "match"),
        (r"<!--.*?-->", r"(?s)<!--.*?(?:-->|\Z)", "sub"),
        (r"(?:a+)+b", r"a+b", "fullmatch"),
    ],
)
def test_the_check_tells_a_slow_pattern_from_its_repair(slow, quick, method):
    assert attack_on(re.compile(slow), method) and not attack_on(re.compile(quick), method)
