"""The command line: it picks the command, and turns errors into messages and exit codes."""

import gc
import os
import sys
from typing import NoReturn

from crawler.cli.commands import COMMANDS, JOBS, module_of
from crawler.cli.parsing import Parser, did_you_mean
from crawler.cli.terminal import guard_stdout, say, silence
from crawler.errors import CrawlerError
from crawler.interrupts import exiting_on_interrupt
from crawler.version import __version__


def run(words: list[str]) -> int:
    if len(words) == 2 and words[0] == "help":
        words = [words[1], "--help"]
    if not words or words[0] not in COMMANDS:
        return _overview(words)
    code: int = module_of(words[0]).run(Parser(words[0]).parse(words[1:]))
    return code


def _overview(words: list[str]) -> int:
    word = words[0] if words else ""
    if word in ("--version", "-V", "version"):
        print(f"crawler {__version__}")
        return 0
    if word in ("", "-h", "--help", "help"):
        print("usage: crawler COMMAND ...")
        for job, commands in JOBS.items():
            print(f"\n{job}:", *(f"  {name:12}{summary}" for name, summary in commands.items()), sep="\n")
        print("\nStart with: crawler crawl https://example.com/")
        print("`crawler COMMAND --help` lists a command's flags.")
        return 0 if word else 2
    if "." in word or "/" in word or word.startswith("-"):
        say("crawler: a command must come first, as in: crawler crawl URL")
    else:
        say(f"crawler: no command is called {word!r}.{did_you_mean(word, COMMANDS)}\nSee `crawler --help`.")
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
