"""An export destroys no edit, hands out no secret, and lets no site control a terminal."""

import json
import os
from argparse import ArgumentParser

import pytest
from sites import file, page, story

from crawler.cli import export as command
from crawler.controls import CONTROL
from crawler.export.output import OutputError

TITLE = "a\x9b2J\x1b[0m\u202eb\u2067c"
FILES = {"a.csv": "csv", "a.jsonl": "jsonl", "a.md": "markdown", "a.warc": "warc", "a.xml": "sitemap"}
FILES |= {"chunks.jsonl": "chunks", "links.csv": "links"}


@pytest.fixture
def site(serve):
    secrets = ["X-CSRF-Token", "X-XSRF-TOKEN", "X-WP-Nonce", "X-Auth-Token", "X-Session-Id", "Access-Token"]
    headers = dict.fromkeys(secrets, "b41e07c9d2") | {"Link": "</next?csrf=b41e07c9d2>", "X-Next-Page-Token": "kept"}
    markup = f'<title>{TITLE}</title><p>{story(1)} {TITLE} &#x202e;<a href="/a.txt">{TITLE}</a>'
    return serve({"/": page(markup, headers=headers), "/a.txt": file("text")})


@pytest.fixture
def export(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command.add_arguments(parser := ArgumentParser())

    def run(name, kind):
        command.run(parser.parse_args([str(out), "-q", "-o", name, "--format", kind]))
        return tmp_path / name

    return run


def test_an_edited_file_is_left_alone(site, crawl, export):
    crawl(site.url)
    for name, kind in FILES.items():
        export(name, kind)
        path = export(name, kind)
        path.write_bytes(edited := path.read_bytes() + b"my note\n")
        with pytest.raises(OutputError, match=name):
            export(name, kind)
        assert path.read_bytes() == edited


def test_tokens_in_headers_stay_out_of_a_warc(site, crawl, export):
    crawl(site.url)
    archive = export("a.warc", "warc").read_bytes()
    assert b"b41e07c9d2" not in archive and b"x-next-page-token: kept" in archive


def test_no_control_character_reaches_stdout_or_the_markdown(site, crawl, export, capsys):
    crawl(site.url)
    printed = {}
    for kind in ("csv", "jsonl", "markdown", "chunks", "links"):
        export("-", kind)
        printed[kind] = capsys.readouterr().out
        assert site.url in printed[kind] and not CONTROL.search(printed[kind])
    assert json.loads(printed["jsonl"].splitlines()[0])["title"] == TITLE
    assert not CONTROL.search(markdown := export("a.md", "markdown").read_text()) and "bc" in markdown


def test_nor_does_one_that_a_command_prints_as_json(site, crawl, cli, out, tmp_path):
    crawl(site.url)
    (tmp_path / "rules.toml").write_text('[[extract]]\nfields = { name = "a" }')
    printed = cli("extract", out, "-c", "rules.toml", "--url", site.url).stdout
    assert not CONTROL.search(printed) and json.loads(printed)["name"] == TITLE


@pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")
def test_what_was_behind_a_login_is_for_its_owner_alone(site, crawl, export, tmp_path):
    crawl(site.url)
    export("a.md", "markdown").chmod(0o644)
    crawl(site.url, auth="kim:made-up")
    (tmp_path / "shared").mkdir(0o755)
    made = [export(name, kind) for name, kind in FILES.items()] + [export("mirror", "mirror")]
    made += export("shared", "markdown").rglob("*")
    assert len(made) > len(FILES) + 2 and not [path for path in made if path.stat().st_mode & 0o077]
