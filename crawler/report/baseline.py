"""The findings of an earlier check, which are not to fail this one."""

import json
from typing import NamedTuple, Self

import msgspec

from crawler.config.files import read_text
from crawler.errors import ConfigError


class _Finding(msgspec.Struct):
    url: str


class _EarlierCheck(msgspec.Struct):
    broken: list[_Finding]
    could_not_tell: list[_Finding] = []
    site: str = ""


class Baseline(NamedTuple):
    """The site's own URLs are matched by path, as a preview's host or port may differ from run to run."""

    addresses: frozenset[str]

    @classmethod
    def read(cls, path: str) -> Self:
        try:
            earlier = msgspec.convert(json.loads(read_text(path)), _EarlierCheck)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise ConfigError(f"the baseline {path} is not the output of `crawler check --json`: {error}") from None
        return cls(frozenset(_address(each.url, earlier.site) for each in earlier.broken + earlier.could_not_tell))

    def holds(self, url: str, site: str) -> bool:
        return url in self.addresses or _address(url, site) in self.addresses


def _address(url: str, site: str) -> str:
    return url.removeprefix(site) if url.startswith(f"{site}/") else url
