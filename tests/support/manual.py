"""Types the commands of a page of the manual into bash, in order, as a reader would.

- Each host under example.com becomes a site on loopback. A folder named after one is crawled if it is lacking.
- `crawler` must exit with 0, or with the code in a comment such as `# exits with 3`.
- In a `console` block, the lines under a command must be among those that it prints, in that order.
- A block of TOML or Python is written to the file that the paragraph before it names.
- What installs or starts other software is passed over.
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from manual_sites import FILES, PASSWORD, routes_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.S | re.M)
_STATEMENT = re.compile(r"^ *(for .*?^ *done$|(?:[^\n]*\\\n)*[^\n]+)", re.S | re.M)
_CRAWLER = re.compile(r"(?:^|[|;&(=]\S* )\s*crawler ", re.M)
_SETUP = re.compile(r"#|scripts/|(?:pipx?|uv|python3?|playwright|ray|git|sudo|scrapy|\.) ")
_HOST = re.compile(r"(https?://)?((?<![\w.-])(?:[\w-]+\.)?example\.com\b|127\.0\.0\.1:8000)")
_VARIES = re.compile(r"[\d.,]+ (?:bytes|[KMG]?B|m?s)\b")
_SHELL = 'crawler() { "$PYTHON" -m crawler "$@"; code=$?; echo $code >> "$CODES"; return $code; }\n%s\nwait'


class Command(NamedTuple):
    text: str
    shown: list[str]

    @property
    def needs_ray(self):
        return "--ray" in self.text


class File(NamedTuple):
    name: str
    text: str


def steps_of(page):
    text = page.read_text()
    for block in _BLOCK.finditer(text):
        language, code = block.groups()
        if language == "console":
            for typed in re.split(r"^\$ ", code, flags=re.M)[1:]:
                command, *shown = typed.splitlines()
                yield Command(command, shown)
        elif language in ("", "sh", "bash", "shell") and _CRAWLER.search(code):
            yield from (Command(each, []) for each in _STATEMENT.findall(code) if not _SETUP.match(each))
        elif ending := {"toml": "toml", "python": "py"}.get(language):
            paragraph = text[: block.start()].rstrip().rpartition("\n\n")[2]
            if names := re.findall(rf"`([\w/-]+\.{ending})`", paragraph):
                yield File(names[-1], code)


def commands_of(page):
    return [step for step in steps_of(page) if isinstance(step, Command)]


class Reader:
    """`serve` starts a `sites.Site`, and `ray` is the address of a cluster."""

    def __init__(self, home, serve, ray=None):
        self._home = self._folder = home
        self._serve, self._ray = serve, ray
        self._sites = {}
        self._codes = home / ".exit-codes"
        self._elsewhere = serve({})  # the proxy for every other host, so that a slip in a page reaches nobody
        self._environment = os.environ | {
            "PYTHON": sys.executable,
            "CODES": str(self._codes),
            "SITE_PASSWORD": PASSWORD,
            "http_proxy": self._elsewhere.origin,
            "https_proxy": self._elsewhere.origin,
            "no_proxy": "127.0.0.1",
        }

    def follow(self, page):
        steps = list(steps_of(page))
        own_files = [step for step in steps if isinstance(step, File)]
        for file in [*(File(*each) for each in FILES.items()), *reversed(own_files)]:
            self._write(file)
        has_items = any("--items" in command.text for command in commands_of(page))
        for step in steps:
            if isinstance(step, File):
                self._write(step)
            elif step.text.startswith("cd "):
                self._folder /= step.text.split()[1]
            elif self._ray or not step.needs_ray:
                self._crawl_what_is_lacking(step.text, "-c rules.toml" if has_items else "")
                self._type(step)
        assert not self._elsewhere.seen

    def _write(self, file):
        path = self._home / file.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self._local(file.text))

    def _local(self, text):
        def replace(found):
            scheme, host = found.groups()
            if host not in self._sites:
                self._sites[host] = self._serve(routes_of(host))
            site = self._sites[host]
            return site.origin if scheme else f"127.0.0.1_{site.port}"

        return re.sub(r"--ray \S+", f"--ray {self._ray}", _HOST.sub(replace, text))

    def _crawl_what_is_lacking(self, text, flags):
        for scheme, host in _HOST.findall(text.partition(" #")[0]):
            if not scheme and "crawler crawl" not in text and not (self._folder / self._local(host)).exists():
                self._type(Command(f"crawler crawl https://{host}/ {flags}", []))

    def _type(self, command):
        self._codes.write_text("")
        script = self._local(command.text)
        is_server = script.startswith("crawler serve ")
        with subprocess.Popen(
            ["bash", "-c", f'exec "$PYTHON" -m {script}' if is_server else _SHELL % script],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if is_server else subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as shell:
            try:
                printed = _visit_and_stop(shell) if is_server else shell.communicate(timeout=300)[0]
            finally:
                if shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGKILL)
        story = f"$ {command.text}\n{printed}"
        is_wrapped = _CRAWLER.search(script) and not is_server
        codes = set(map(int, self._codes.read_text().split())) if is_wrapped else {shell.returncode}
        expected = re.search(r"#.*exits with (\d+)", command.text)
        assert codes == {int(expected[1]) if expected else 0} and "Traceback" not in printed, story
        lines = map(_steady, printed.splitlines())
        for line in command.shown:
            assert line.strip() in ("", "...") or _steady(self._local(line)) in lines, f"{line!r} is not in\n{story}"


def _steady(line):
    return _VARIES.sub("", line).split()


def _visit_and_stop(server):
    address = server.stdout.readline()
    if address:
        with build_opener(ProxyHandler({})).open(address.strip(), timeout=60) as answer:
            assert answer.read()
        server.send_signal(signal.SIGINT)
    return address + "".join(server.communicate(timeout=60))
