"""Checks for each kind of value. Each takes what TOML, a flag or Python gave, and raises ValueError."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

Check = Callable[[Any], Any]

_TIME_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SIZE_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
SPIDER_NAME = re.compile(r"[\w.:-]+(?<!\.py)")  # in a Scrapy project, unless a file has that name
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def optional(check: Check) -> Check:
    """TOML has no null, so "none" lifts a limit or clears a saved value."""
    return lambda value: None if value is None or str(value).lower() in ("none", "") else check(value)


def whole_number(least: int, most: int = 10**9 - 1) -> Check:
    def check(value: Any) -> int:
        if type(value) is not int or not least <= value <= most:
            bounds = f"from {least} to {most:,}" if most < 10**6 else f"of at least {least}, below a billion"
            raise ValueError(f"must be a whole number {bounds}, not {value!r}")
        return value

    return check


def _quantity(value: Any, units: Mapping[str, float], examples: str) -> float:
    if type(value) in (int, float) and 0 <= value < 1e18 and math.isfinite(value):
        return float(value)
    match = re.fullmatch(r"(\d{1,18}\.?\d*|\.\d+)\s*([a-z]*)", str(value).strip().lower())
    if not match or match[2] not in units:
        raise ValueError(f"must be {examples}, not {value!r}")
    return float(match[1]) * units[match[2]]


def duration(value: Any) -> float:
    return _quantity(value, _TIME_UNITS, 'a time such as 0.5, "30s", "10m" or "8h"')


def size(value: Any) -> int:
    return int(_quantity(value, _SIZE_UNITS, 'a size such as "500KB", "100MB" or "2GB"'))


def positive(check: Check) -> Check:
    def checked(value: Any) -> Any:
        if not (result := check(value)):
            raise ValueError("must be more than zero")
        return result

    return checked


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}")
    return value


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text in quotes, not {type(value).__name__}")
    if _CONTROL.search(value) or value.encode(errors="replace").decode() != value:
        raise ValueError("must not hold a line break, a control character or an invalid byte")
    return value


def texts(value: Any) -> list[str]:
    values = [text(item) for item in (value if isinstance(value, list | tuple) else [value])]
    return [item.strip() for item in values if item.strip()]


def links(value: Any) -> list[str]:
    """URLs, which may be relative."""
    from crawler.urls import resolve

    found = texts(value)
    if not all(resolve("http://localhost/", link) for link in found):
        raise ValueError("takes only http and https URLs, or paths on the site")
    return found


def css_selector(value: Any) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(selector := text(value).strip())
    except SelectolaxError:
        raise ValueError(f"must be a CSS selector, not {value!r}") from None
    return selector


def css_selectors(value: Any) -> list[str]:
    return list(map(css_selector, texts(value)))


class Choice:
    def __init__(self, *options: str) -> None:
        self.options = options

    def __call__(self, value: Any) -> str:
        if (chosen := str(value).strip().lower()) not in self.options:
            raise ValueError(f"must be one of {', '.join(self.options)}, not {value!r}")
        return chosen


def path(value: Any) -> str:
    return os.path.expanduser(text(os.fspath(value) if isinstance(value, os.PathLike) else value))


def existing_file(value: Any) -> str:
    if not os.path.exists(name := path(value)) or os.path.isdir(name):
        raise ValueError(f"names no file: {name}")
    return os.path.abspath(name)


def spider(value: Any) -> Any:
    """A file, or the name of a Scrapy project's spider; from Python, also a Spider class or instance."""
    if isinstance(value, str) and SPIDER_NAME.fullmatch(value) and not os.path.isfile(value):
        return value
    return existing_file(value) if isinstance(value, str | os.PathLike) else value


def secret(value: Any) -> str:
    """Text, or `{ env = "NAME" }`. No message here may show the value."""
    if isinstance(value, Mapping):
        name = text(fixed_table(value, ["env"], required=["env"])["env"])
        if not os.environ.get(name):
            raise ValueError(f"needs the environment variable {name}, which is not set")
        value = os.environ[name]
    return text(value)


class FromEnvironment(str):
    """Text that the user kept out of the config, and that a folder must not keep either."""


def as_plain_text(arguments: Mapping[str, str]) -> dict[str, str]:
    """For the spider, which may put one into an item."""
    return {name: str(value) for name, value in arguments.items()}


def spider_argument(value: Any) -> str:
    return FromEnvironment(secret(value)) if isinstance(value, Mapping) else text(value)


def user_and_password(value: Any) -> str:
    if ":" not in (pair := secret(value)):
        raise ValueError("must be written user:password")
    return pair


def proxy(value: Any) -> str:
    from yarl import URL

    address = secret(value)
    address = address if "://" in address else f"http://{address}"
    try:
        url = URL(address)
        usable = url.host and url.scheme in ("http", "https", "socks4", "socks5", "socks5h")
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("must be a URL such as http://host:3128 or socks5://host:1080")
    return address


def table(check: Check) -> Check:
    def checked(value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError("must be a table of names and values")
        result = {}
        for name, item in value.items():
            try:
                result[text(name)] = check(item)
            except ValueError as error:
                raise ValueError(f"{name!r} {error}") from None
        return result

    return checked


def headers(value: Any) -> dict[str, str]:
    result: dict[str, str] = table(secret)(value)
    for name in result:
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("has a name that no header can have")
    return {name.title(): item.strip() for name, item in result.items()}


def login(value: Any) -> dict[str, Any]:
    given = fixed_table(value, ["url", "fields"], required=["url", "fields"])
    return {"url": text(given["url"]), "fields": table(secret)(given["fields"])}


def extraction_rules(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list | tuple):
        raise ValueError("must be written [[extract]], with double brackets")
    rules = [fixed_table(rule, ["url", "each", "fields"], required=["fields"]) for rule in value]
    return [
        {
            "url": text(rule.get("url", "")),
            "each": text(rule.get("each", "")),
            "fields": table(_selector)(rule["fields"]),
        }
        for rule in rules
    ]


def _selector(value: Any) -> str | list[str]:
    """A selector for the first match, or one in a list for all of them."""
    return [text(value[0])] if isinstance(value, list) and len(value) == 1 else text(value)


def fixed_table(value: Any, keys: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    """A table whose keys are known. Letter case, and - for _, are forgiven. `keys` may map each to its help."""
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a table with {', '.join(keys)}")
    result = {}
    for written, item in value.items():
        key = str(written).strip().lower().replace("-", "_")
        if key not in keys:
            raise ValueError(f"has the unknown key {written!r}{_hint(key, keys)}")
        if key in result:
            raise ValueError(f"has {key!r} twice")
        result[key] = item
    if missing := [key for key in required if key not in result]:
        raise ValueError(f"lacks the key {missing[0]!r}")
    return result


def _hint(key: str, keys: Collection[str]) -> str:
    from crawler.config.hints import meant

    if likely := meant(key, keys if isinstance(keys, Mapping) else dict.fromkeys(keys, "")):
        return f"; did you mean {' or '.join(map(repr, likely))}?"
    return f"; the keys are {', '.join(keys)}"
