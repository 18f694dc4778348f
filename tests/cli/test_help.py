"""`--help`: its order, and that it loads nothing that takes time."""

import re
import subprocess
import sys

import pytest

from crawler.cli import COMMANDS, JOBS, run
from crawler.config import DEFINITIONS
from crawler.config.settings import flag_of

_NAME_WHAT_IS_LOADED = """
import contextlib, sys
before = set(sys.modules)
from crawler.cli import COMMANDS, run
for words in [["--help"], *([name, "--help"] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit):
        run(words)
print(*{name.partition(".")[0] for name in set(sys.modules) - before}, file=sys.stderr)
"""


def flags_in_help(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        run(words)
    rows = re.findall(r"^  (-.*?)(?:  |$)", capsys.readouterr().out, re.M)
    return [flag for row in rows for flag in re.findall(r"(?<!\S)--[\w-]+", row)]


def test_the_commands_are_grouped_by_job(capsys):
    assert run(["--help"]) == 0
    said = capsys.readouterr().out
    groups = {
        job: re.findall(r"^  (\w+)", rows, re.M) for job, rows in re.findall(r"^(.*):\n((?:  .*\n)+)", said, re.M)
    }
    assert groups == {job: list(commands) for job, commands in JOBS.items()}
    assert groups["Copy a site"][0] == "crawl" and sum(map(len, groups.values())) == len(COMMANDS)
    assert max(map(len, said.splitlines())) <= 80


@pytest.mark.parametrize(
    ("command", "in_order"),
    [
        ("crawl", "--config --output --exclude --max-pages --render --cookies --click --retries --ray"),
        ("resume", "--retry-failed --max-pages --release --insecure"),
        ("check", "--base-url --external-links --exclude --ignore-robots --proxy"),
        ("audit", "--fail-on --exclude --timeout"),
    ],
)
def test_the_common_flags_come_first(capsys, command, in_order):
    wanted = in_order.split()
    assert [flag for flag in flags_in_help([command, "--help"], capsys) if flag in wanted] == wanted


def test_every_setting_but_the_tables_is_listed_once(capsys):
    listed = flags_in_help(["help", "crawl"], capsys)
    assert {key for key in DEFINITIONS if listed.count(flag_of(key)) != 1} == {"urls", "login", "extract"}


def test_no_help_loads_a_library():
    done = subprocess.run([sys.executable, "-c", _NAME_WHAT_IS_LOADED], capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert done.stdout.count("usage: ") == len(COMMANDS) + 1
    assert loaded - sys.stdlib_module_names == {"crawler"}
    assert not loaded & {"asyncio", "sqlite3", "ssl"}
