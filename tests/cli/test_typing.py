"""What people type by habit: it is either understood, or answered with a hint that helps."""

import contextlib
import re
import sys

import pytest
from sites import page

from crawler.cli import run
from crawler.cli.flags import given_settings
from crawler.cli.parsing import Parser
from crawler.errors import ConfigError, FolderError
from crawler.extras import require


def refusal(words, capsys):
    with contextlib.suppress(SystemExit):
        assert run(words.split()) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "hints"),
    [
        ("craw", "crawl"),
        ("serch", "search"),
        ("get", "read"),
        ("download", "crawl"),
        ("update", "refresh"),
        ("mirror", "export"),
        ("links", "check"),
        ("complete", "completion"),
        ("frobnicate", ""),
        ("crawl --max-dept 1", "--max-depth"),
        ("crawl --max_pages 1", "--max-pages"),
        ("crawl --depth=1", "--max-depth"),
        ("crawl --limit 5", "--max-pages --max-pages-per-site --max-depth --max-time"),
        ("crawl --wait 1", "--wait-for --delay"),
        ("crawl --javascript", "--render"),
        ("crawl --password x", "--auth"),
        ("crawl --no-parent", "--scope"),
        ("crawl --no-asets", "--no-assets"),
        ("crawl --format md", ""),
        ("crawl --frobnicate", ""),
    ],
)
def test_a_wrong_guess_is_told_what_it_may_have_meant_or_nothing(capsys, words, hints):
    said = refusal(words, capsys)
    assert re.findall(r"^  (\S+)", said, re.M) == hints.split() and "--help" in said


def test_a_flag_of_another_command_is_sent_there(capsys):
    assert "--format belongs to `crawler export`, `crawler check`." in refusal("crawl a.test --format md", capsys)


@pytest.mark.parametrize("words", ["--password=hush", "--password hush", "-phush", "-p hush"])
def test_the_value_of_an_unknown_flag_is_not_shown(capsys, words):
    said = refusal(f"crawl a.test {words}", capsys)
    assert "unknown flag" in said and "hush" not in said


@pytest.mark.parametrize(
    ("command", "words", "render"),
    [
        ("crawl", "a.test --render", "always"),
        ("crawl", "--render a.test", "always"),
        ("crawl", "--render -q a.test", "always"),
        ("crawl", "--render auto a.test", "auto"),
        ("crawl", "a.test --render=never", "never"),
        ("resume", "--render copy", "always"),
    ],
)
def test_render_needs_no_value(tmp_path, monkeypatch, command, words, render):
    monkeypatch.chdir(tmp_path)
    for name in "copy", "auto":
        (tmp_path / name).mkdir()
    place = {"urls": ["a.test"]} if command == "crawl" else {"output": "copy"}
    assert given_settings(Parser(command).parse(words.split())) == {"render": render} | place


def test_a_misspelt_value_of_render_is_not_taken_for_a_host():
    with pytest.raises(ConfigError, match="--render must be one of never, auto, always"):
        given_settings(Parser("crawl").parse(["a.test", "--render", "alwys"]))


@pytest.mark.parametrize("name", ["md", "MD", "Markdown"])
def test_a_format_may_be_called_by_its_ending(serve, crawl, out, tmp_path, name):
    crawl(serve({"/": page("<h1>Tides</h1><p>High at noon.")}).url)
    assert run(["export", str(out), "--format", name, "-o", str(tmp_path / "text")]) == 0
    assert "High at noon." in next(tmp_path.glob("text/*/index.md")).read_text()


@pytest.mark.parametrize("typed", ["https://a.test/", "words"])
def test_what_is_no_crawl_folder_is_told_those_that_are(serve, crawl, tmp_path, monkeypatch, typed):
    crawl(serve({"/": page()}).url)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FolderError, match=r"Crawl folders here: out$"):
        run(["search", typed, "tides"])


def test_a_missing_extra_is_added_where_a_tool_lives(tmp_path, monkeypatch):
    (home := tmp_path / "site-crawler").mkdir()
    (home / "pipx_metadata.json").touch()
    monkeypatch.setattr(sys, "prefix", str(home))
    with pytest.raises(ConfigError, match=r"pipx inject site-crawler no_such_library$"):
        require("no_such_library", "browser", "--render")
