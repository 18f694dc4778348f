"""The command line. Each command is a module with `add_arguments` and `run`, imported only when it is typed."""

import argparse
import gc
import os
import sys
from importlib import import_module
from typing import NoReturn

from crawler.cli.terminal import guard_stdout, say, silence
from crawler.errors import CrawlerError
from crawler.interrupts import exiting_on_interrupt
from crawler.version import __version__

JOBS = {
    "Copy a site": {
        "crawl": "copy a site into a folder; run again, it continues or refreshes",
        "resume": "continue a crawl that was stopped",
        "status": "show a crawl's counts and state",
        "why": "explain what happened to a URL",
        "verify": "check that no saved file is damaged",
    },
    "See what changed": {
        "refresh": "fetch what has changed, and list the changes",
        "diff": "show what the last refresh changed, or how two crawls differ",
        "undo": "take back what the last refresh changed",
    },
    "Read it offline, or feed it to a search index": {
        "serve": "show the saved site in a browser, with its own scripts working",
        "search": "find sections of the saved pages and documents",
        "read": "print a page, a document or a section as Markdown, live or saved",
        "mcp": "let a coding agent search and read crawls, over stdio",
        "export": "write a mirror, Markdown, chunks, a WARC, a sitemap or a table",
    },
    "Find what is wrong with a site": {
        "check": "list broken links, of a site or of a folder of built files",
        "audit": "list what pages lack: titles, descriptions, canonical URLs and more",
        "report": "write an HTML report of a crawl",
    },
    "Extract data (`crawl --spider` runs a spider or a Scrapy project)": {
        "new": "start a project with rules, a spider and a Scrapy spider",
        "extract": "run a spider or rules over the saved pages",
    },
}
COMMANDS = {name: summary for commands in JOBS.values() for name, summary in commands.items()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments"):  # the flag only: its value may be a secret
            from crawler.config.values import nearest

            word = message.split()[2].partition("=")[0]
            message = "too many arguments"
            if word.startswith("-"):
                message = f"unknown flag {word}; the nearest is {nearest(word, list(self._option_string_actions))}"
        say(f"{self.prog}: {message}\nSee `{self.prog} --help`.")
        sys.exit(2)


def run(words: list[str]) -> int:
    if len(words) == 2 and words[0] == "help":
        words = [words[1], "--help"]
    if not words or words[0] not in COMMANDS:
        return _overview(words)
    command = import_module(f"crawler.cli.{words[0]}")
    parser = _Parser(prog=f"crawler {words[0]}", description=COMMANDS[words[0]], allow_abbrev=False)
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(words[1:])
    code: int = command.run(arguments)
    return code


def _overview(words: list[str]) -> int:
    word = words[0] if words else ""
    if word == "--version":
        print(f"crawler {__version__}")
        return 0
    if word in ("", "-h", "--help", "help"):
        print("usage: crawler COMMAND ...")
        for job, commands in JOBS.items():
            print(f"\n{job}:", *(f"  {name:9}{summary}" for name, summary in commands.items()), sep="\n")
        print("\nStart with: crawler crawl https://example.com/")
        print("`crawler COMMAND --help` lists a command's flags.")
        return 0 if word else 2
    from crawler.config.values import nearest

    if "." in word or "/" in word:
        say("crawler: a command must come first, as in: crawler crawl URL")
    else:
        say(f"crawler: no command is called {word!r}; the nearest is {nearest(word, COMMANDS)!r}")
    return 2


def main() -> NoReturn:
    with exiting_on_interrupt():
        _leave_ascii_locale()
        code = _run_and_explain()
    sys.exit(code)


def _leave_ascii_locale() -> None:
    """In one, Python can neither read the URLs, patterns and paths that were typed, nor print a page's text."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _run_and_explain() -> int:
    gc.set_threshold(150_000, 10, 10)  # importing and crawling both make many objects, and few cycles
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    guard_stdout()
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except CrawlerError as error:
        say("\n".join([f"crawler: {error}", *getattr(error, "__notes__", ())]))
        code = error.exit_code
    except BrokenPipeError:  # the reader has all that it wants
        silence(sys.stdout)
        code = 0
    except OSError as error:
        say(f"crawler: {error.filename or 'cannot go on'}: {error.strerror or error}")
        code = 1
    return code
