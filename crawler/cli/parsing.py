"""A command's parser, and what it says about a flag that it does not have."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NoReturn

from crawler.cli.commands import COMMANDS, module_of
from crawler.cli.terminal import say


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str) -> None:
        super().__init__(prog=f"crawler {command}", description=COMMANDS[command], allow_abbrev=False)
        module_of(command).add_arguments(self)

    def parse(self, words: list[str]) -> argparse.Namespace:
        arguments, unknown = self.parse_known_intermixed_args(self._with_implied_values(words))
        if flag := next((word for word in unknown if word.startswith("-") and word != "-"), None):
            self._refuse_flag(flag)
        if unknown:
            self.error("too many arguments")
        return arguments

    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message}\nSee `{self.prog} --help`.")
        sys.exit(2)

    def _with_implied_values(self, words: list[str]) -> list[str]:
        """A flag whose value may be left out must not take the URL or the folder after it for one."""
        spelt_out = words.copy()
        for place, (word, following) in enumerate(pairwise(words)):
            action = self._option_string_actions.get(word)
            if action and action.nargs == "?" and following not in offers_of(action):
                is_place = following == "localhost" or not following.isalpha() or os.path.isdir(following)
                spelt_out[place] += f"={action.const}" if is_place else ""
        return spelt_out

    def _refuse_flag(self, word: str) -> NoReturn:
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]  # its value may be a secret
        helps = {
            name: f"{action.help}"
            for action in self._actions
            for name in [each for each in action.option_strings if each.startswith("--")][:1]
        }
        if flag.startswith("--no-"):
            helps |= {name: "" for name in self._option_string_actions if name.startswith("--no-")}
        owners = [f"`crawler {name}`" for name in COMMANDS if flag in Parser(name)._option_string_actions]
        elsewhere = f"\n{flag} belongs to {', '.join(owners)}." if owners else ""
        self.error(f"unknown flag {flag}.{did_you_mean(word.partition('=')[0], helps)}{elsewhere}")


def offer(action: argparse.Action, values: Sequence[str]) -> None:
    """Name a flag's values for the shell to complete. Unlike `choices`, it leaves the check to the setting."""
    vars(action)["offers"] = values


def offers_of(action: argparse.Action) -> Sequence[str]:
    offers: Sequence[str] = vars(action).get("offers", ())
    return offers


def did_you_mean(typed: str, helps: Mapping[str, str]) -> str:
    """The end of a message. It is empty if nothing comes close."""
    from crawler.config.hints import meant

    if not (names := meant(typed, helps)):
        return ""
    width = max(map(len, names))
    return "\n".join([" Did you mean:", *(f"  {name:{width}}  {helps[name]}".rstrip() for name in names)])
