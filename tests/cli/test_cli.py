"""The command line: what it prints, where, and with which exit code."""

import json
import os
import pty
import shlex
import subprocess
import sys
import time

import pytest
from sites import error, file, links, page, redirect

from crawler.api import summary
from crawler.cli import run
from crawler.errors import ConfigError

COMMAND = [sys.executable, "-m", "crawler"]


def closing_lines(folder):
    return "\n".join(summary.describe(folder, folder.status(), summary.resume_command(folder)))


def test_a_crawl_is_named_after_its_host_and_status_agrees_with_it(serve, cli):
    site = serve({"/docs/": links("a", "broken", "http://other.invalid/"), "/docs/a": page()})
    done = cli("crawl", f"127.0.0.1:{site.port}/docs/", "-v")
    assert done.stdout == "" and "\x1b" not in done.stderr
    for expected in ("--scope prefix", f"{site.url}docs/a", "Saved 2 pages", "1  skipped: on another site"):
        assert expected in done.stderr
    assert done.stderr.endswith("\nComplete.\n")
    status = json.loads(cli("status", f"127.0.0.1_{site.port}", "--json").stdout)
    assert (status["state"], status["pages"], status["reasons"]["error"]) == ("complete", 2, {"404 Not Found": 1})


def test_a_failed_url_exits_3_and_quiet_is_silent(serve, cli):
    site = serve({"/": links("/a"), "/a": error(500)})
    done = cli("crawl", site.url, "-o", "out", "--retries", "0", "-q", code=3)
    assert done.stdout + done.stderr == ""
    assert cli("resume", "out", code=3).stderr.endswith("crawler resume out --retry-failed\n")


def test_an_entry_that_cannot_be_had_exits_1_and_says_so_even_if_quiet(serve, cli):
    assert "404 Not Found" in cli("crawl", serve({}).url, "-q", code=1).stderr


def test_a_bad_config_exits_2_before_anything_is_asked_or_made(serve, cli, tmp_path):
    site = serve({})
    (tmp_path / "config.toml").write_text("max_page = 3")
    assert "max_pages" in cli("crawl", site.url, "-c", "config.toml", code=2).stderr
    assert (site.seen, os.listdir(tmp_path)) == ([], ["config.toml"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("crawl", "no URL to start at"),
        ("crawl ftp://127.0.0.1/", "only http and https"),
        ("crawl --max-depth deep", "--max-depth must be a whole number"),
        ("crawl --header colonless", "NAME: VALUE"),
        ("crawl -c missing.toml", "cannot read missing.toml"),
    ],
)
def test_a_bad_flag_is_explained(words, message):
    with pytest.raises(ConfigError, match=message):
        run(words.split())


@pytest.mark.parametrize(
    ("routes", "advice"),
    [
        ({"/": page(), "/robots.txt": file("User-agent: *\nDisallow: /")}, "--ignore-robots"),
        ({"/": links("/a"), "/robots.txt": file("User-agent: *\nDisallow: /a")}, "--ignore-robots"),
        ({"/": error(403)}, "--user-agent"),
        ({"/": error(401)}, "--auth"),
        ({"/": page("<p>Nothing but text.")}, "no links"),
    ],
)
def test_a_crawl_that_ends_at_once_says_what_would_help(serve, crawl, routes, advice):
    assert advice in closing_lines(crawl(serve(routes).url))


@pytest.mark.parametrize(("answer", "is_pointed"), [(error(404), True), (error(403), False), (page(), False)])
def test_broken_links_lead_to_check(serve, crawl, out, answer, is_pointed):
    said = closing_lines(crawl(serve({"/": links("/a"), "/a": answer}).url))
    assert (f"crawler check {out}\n" in said) == is_pointed and said.endswith("Complete.")


def test_people_get_a_reason_in_their_words_and_programs_as_it_is_stored(serve, crawl):
    folder = crawl(serve({"/": links("/a", "/b"), "/a": page()}).url, max_pages=1, exclude="/b")
    assert folder.status().reasons["skipped"] == {"past max_pages": 1, "excluded": 1}
    said = closing_lines(folder)
    assert "skipped: beyond --max-pages" in said and "skipped: matched by --exclude" in said


def test_the_summary_names_idle_patterns_and_how_to_pass_a_limit(serve, crawl, out):
    site = serve({"/": links("/a", "/b")}, fallback=page())
    said = closing_lines(crawl(site.url, exclude=["/b", "^/a$"], max_pages=1))
    assert "'^/a$' matched no URL" in said and "'/b' matched" not in said
    assert said.endswith(f"crawler resume {out} --max-pages none")


def test_the_command_that_continues_repeats_what_the_folder_forgets(serve, cli):
    site = serve({"/": links("/a")}, fallback=page())
    said = cli("crawl", site.url, "-o", "out", "--max-pages", 1, "--chromium", sys.executable).stderr
    assert f"crawler resume out --chromium {shlex.quote(sys.executable)} --max-pages none" in said


def test_a_dash_prints_the_urls_of_pages_and_keeps_nothing(serve, cli, tmp_path):
    site = serve({"/": links("/old", "/broken", "/a.txt"), "/old": redirect("/a"), "/a": page(), "/a.txt": file("x")})
    done = cli("crawl", site.url, "-o", "-", env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (done.stdout.split(), os.listdir(tmp_path)) == ([site.url, site.url + "a"], [])


def test_a_dash_ends_quietly_when_the_pipe_closes(serve, tmp_path):
    site = serve({"/": links(*(f"/{number}" for number in range(5000)))}, fallback=page(delay=0.05))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([*COMMAND, "crawl", site.url, "-o", "-", "-q"], text=True, **options) as process:
        assert process.stdout.readline() == site.url + "\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(), os.listdir(tmp_path)) == ("", 0, [])
    assert len(site.paths) < 5000


def test_a_terminal_shows_live_progress(serve, out):
    site = serve({"/": links(*(f"/{number}" for number in range(5000)))}, fallback=page(delay=0.05))
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, "crawl", site.url, "-o", out], stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal:
            while b"left" not in shown and (more := terminal.read(4096)):
                shown += more
            process.kill()
    assert all(word in shown for word in (b"done", b"queued", b"failed", b"pages/s", b"depth", b"left", b"\x1b["))


def test_a_reader_that_has_stalled_does_not_hold_up_a_stop(serve):
    site = serve({"/": links(*(f"/{'x' * 4000}{number}" for number in range(300)))}, fallback=page())
    with subprocess.Popen([*COMMAND, "crawl", site.url, "-o", "-", "-q"], stdout=subprocess.PIPE) as process:
        asked = 0
        while process.poll() is None and (asked < 10 or asked < len(site.seen)):  # until the pipe is full
            asked = len(site.seen)
            time.sleep(0.3)
        process.terminate()
        assert process.wait(15) == 143


@pytest.mark.parametrize("stream", [1, 2])
def test_a_crawl_needs_neither_stdout_nor_stderr(serve, cli, stream):
    site = serve({"/": links("/a"), "/a": page()})
    assert cli("crawl", site.url, "-v", preexec_fn=lambda: os.close(stream)).stdout == ""
    assert site.paths == ["/", "/a"]


def test_a_crawl_does_not_pass_for_done_because_its_log_was_closed(serve, out):
    site = serve({"/": links("/a"), "/a": page()})
    reading, writing = os.pipe()
    os.close(reading)
    code = subprocess.call([*COMMAND, "crawl", site.url, "-o", out, "-v"], stderr=writing)
    os.close(writing)
    assert (code, site.paths) == (0, ["/", "/a"])


def test_entry_urls_can_come_from_a_pipe(serve, cli):
    site = serve({"/": page()})
    assert "Saved 1 page" in cli("crawl", "-i", "/dev/stdin", input=site.url).stderr
