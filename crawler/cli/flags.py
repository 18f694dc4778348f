"""The settings as flags."""

import argparse
import os
import re
import sys
from collections.abc import Collection
from typing import Any

from crawler.cli.parsing import offer
from crawler.config import DEFINITIONS, Given, check
from crawler.config.settings import Definition, flag_of
from crawler.config.values import Choice
from crawler.errors import ConfigError

_SHORT = {"output": ["-o"], "spider_args": ["-a"], "scrapy_settings": ["-s"], "urls_file": ["-i"]}
_SEPARATORS = {"headers": ":", "spider_args": "=", "scrapy_settings": "="}
_WHEN_BARE = {"render": "always"}
# The order of a command's help. A setting that is not named here comes last.
_SECTIONS = {
    "common settings": ("output", "scope", "include", "exclude", "max_pages", "render", "external_assets", "delay"),
    "what to fetch": (
        *("urls_file", "max_pages_per_site", "max_depth", "max_time", "max_file_size", "assets", "also"),
        *("ignore_robots", "views", "release", "accept_changes"),
    ),
    "refreshing": ("quick", "keep"),
    "logging in (a login form goes in the config file)": ("cookies", "auth", "headers"),
    "extracting data": ("spider", "spider_args", "scrapy_settings"),
    "Markdown, chunks and search": ("content", "drop"),
    "with --render": ("click", "wait_for", "chromium"),
    "the network": ("concurrency", "timeout", "retries", "user_agent", "proxy", "ca_file", "insecure", "ray"),
}


def add_settings(parser: argparse.ArgumentParser, *, without: Collection[str] = (), only: Collection[str] = ()) -> None:
    parser.add_argument("-c", "--config", metavar="FILE", help="a TOML file of settings; flags beat it")
    parser.set_defaults(config_keys=frozenset())
    left = {key: each for key, each in DEFINITIONS.items() if key not in ("urls", *without) and key in (only or [key])}
    for title, keys in (*_SECTIONS.items(), ("other settings", tuple(DEFINITIONS))):
        group = parser.add_argument_group(title)
        for key in keys:
            if key in left and (options := _flag_options(left.pop(key))):
                action = group.add_argument(*_SHORT.get(key, ()), flag_of(key), dest=key, **options)
                if key in _WHEN_BARE:
                    action.nargs, action.const = "?", _WHEN_BARE[key]
                    action.help = f"{action.help}; alone, it means {action.const}"
                if isinstance(choice := DEFINITIONS[key].check, Choice):
                    offer(action, choice.options)


def _flag_options(definition: Definition) -> dict[str, Any] | None:
    """None for a table, which only a config file can give."""
    default = definition.default
    if isinstance(default, bool):
        return {"action": argparse.BooleanOptionalAction, "help": definition.help}
    if not definition.metavar:
        return None
    if isinstance(default, list | dict):
        return {"action": "append", "metavar": definition.metavar, "help": definition.help}
    note = "" if default in ("none", "") else f" (default: {default})"
    return {"metavar": definition.metavar, "help": definition.help + note}


def add_verbosity(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("-v", "--verbose", action="store_true", help="list each URL")
    group.add_argument("-q", "--quiet", action="store_true", help="be silent but for errors")


def add_items_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-O", dest="items_file", metavar="FILE", help="also write the items to FILE: .jsonl, .json or .csv"
    )


def given_settings(arguments: argparse.Namespace) -> Given:
    """What the config file and the flags set, checked."""
    raw = {key: value for key, value in vars(arguments).items() if key in DEFINITIONS and value not in (None, [])}
    for key, value in raw.items():
        if key == "urls_file" and value == "-":
            raw[key] = "/dev/stdin"
        elif key in _SEPARATORS:
            pairs = [each.partition(_SEPARATORS[key]) for each in value]
            if not all(separator for _, separator, _ in pairs):
                raise ConfigError(f"{flag_of(key)} must be written {DEFINITIONS[key].metavar}")
            raw[key] = {name.strip(): text for name, _, text in pairs}
        elif DEFINITIONS[key].metavar == "N" and re.fullmatch(r"-?[0-9][0-9_]{0,30}(?<!_)", value):
            raw[key] = int(value.replace("_", ""))
    given = check(raw, None)
    if arguments.config:
        from crawler.config.files import over_config, read_config

        config = read_config(arguments.config)
        arguments.config_keys = frozenset(config).union(
            f"{key}.{name}" for key in _SEPARATORS for name in config.get(key, ())
        )
        given = over_config(config, given)
    if given.get("spider"):  # as for a script: a callback may import the file's neighbours
        sys.path.append(os.path.dirname(given["spider"]))
    return given
