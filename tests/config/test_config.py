"""Settings: the example file, checks on values, and the files that users write."""

import re
import tomllib
from argparse import ArgumentParser
from pathlib import Path

import pytest

from crawler.cli import crawl
from crawler.cli.flags import given_settings
from crawler.config import DEFINITIONS, Settings, check
from crawler.config.files import read_config
from crawler.config.url_lists import read_urls
from crawler.errors import ConfigError
from crawler.runs.plan import make_plan

EXAMPLE = Path(__file__).parents[2] / "config.example.toml"


@pytest.fixture
def write(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "mine").write_bytes(text.encode(encoding))
        return str(tmp_path / "mine")

    return run


def typed(*words):
    parser = ArgumentParser()
    crawl.add_arguments(parser)
    return given_settings(parser.parse_intermixed_args(words))


def test_the_example_shows_every_setting_with_its_default_and_its_help():
    text = EXAMPLE.read_text()
    assert tomllib.loads(text) == {key: each.default for key, each in DEFINITIONS.items()}
    comments = {key: comment for comment, key in re.findall(r"^# (.*)\n(\w+) = ", text, re.M)}
    assert comments == {key: each.help for key, each in DEFINITIONS.items()}
    assert Settings(**read_config(str(EXAMPLE))) == Settings()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("concurency = 3", "'concurency'.*did you mean 'concurrency'"),
        ("parallel = 3", "'parallel'.*did you mean 'concurrency'"),
        ("colour = 3", "'colour'; the keys are urls, "),
        ("max_depth = 1\nmax-depth = 2", "'max_depth' twice"),
        ('concurrency = "many"', "concurrency must be a whole number"),
        ("concurrency = true", "concurrency must be a whole number"),
        ("concurrency = 0", "concurrency must be a whole number from 1"),
        ("max_pages = 1.5", "max_pages must be a whole number"),
        ("delay = -1", "delay must be a time"),
        ("delay = nan", "delay must be a time"),
        ('delay = "1,5s"', "delay must be a time"),
        ("timeout = 0", "timeout must be more than zero"),
        ('max_file_size = "3 pages"', "max_file_size must be a size"),
        ('assets = "no"', "assets must be true or false"),
        ('scope = "site"', "scope must be one of host, prefix, domain"),
        ("exclude = [1]", "exclude must be text"),
        ("output = false", "output must be text"),
        ('user_agent = "a\\nb"', "user_agent must not hold a line break"),
        ('cookies = "missing.txt"', "cookies names no file"),
        ('[headers]\n"a b" = "c"', "headers has a name"),
        ('[headers]\na = { env = "NO_SUCH_VARIABLE" }', "NO_SUCH_VARIABLE, which is not set"),
        ('also = ["/a.js", "mailto:x"]', "also takes only http and https URLs"),
        ("[extract]", "double brackets"),
        ("\nscope = prefix", "not valid TOML.*line 2"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(write, line, message):
    with pytest.raises(ConfigError, match=f"mine.*{message}"):
        read_config(write(line))


@pytest.mark.parametrize("key", DEFINITIONS)
def test_no_value_of_any_type_gets_past_the_checks_as_a_crash(write, key):
    for value in ("-1", "1e400", "true", '"\\u0000"', '"~nobody/%["', "[[1]]", "{ env = 1 }", "2024-01-01", "[{}]"):
        try:
            read_config(write(f"{key} = {value}"))
        except ConfigError as error:
            assert key in str(error)


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("delay", "250ms", 0.25),
        ("delay", 2, 2),
        ("max_time", "8h", 28_800),
        ("max_time", "1.5 min", 90),
        ("max_file_size", "100MB", 100_000_000),
        ("max_file_size", "1 KiB", 1024),
        ("max_file_size", "none", None),
        ("max_depth", 0, 0),
        ("exclude", "/one", ["/one"]),
    ],
)
def test_values_and_their_units(key, written, value):
    assert check({key: written}, "") == {key: value}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_by_notepad(write, encoding):
    assert read_config(write('exclude = ["é"]\r\nretries = 1\r\n', encoding)) == {"exclude": ["é"], "retries": 1}
    assert read_urls(write("a.test/é#b\r\n\r\n# note\r\n b.test # note", encoding)) == ["a.test/é#b", "b.test"]


TWO_URLS = ["http://a.test/x", "http://a.test/map?at=1,2"]


@pytest.mark.parametrize(
    "form",
    [
        "{0}\n{1}",
        'URL\n{0}\n"{1}"',
        'url,note\r\n{0},old\r\n"{1}","old, keep"\r\n',
        'Our pages\n\n,,\nNo.,Page,Note\n1,{0},"two\nlines"\n,,\n2,"{1}"\n3,,no address\n',
        'sep=;\n"Page";"Address"\n"a, b";"{0}"\n"c, d";"{1}"',
        "Item #1\t{0}\tindex.html\nItem #2\t{1}\t",
        "{0};old page\n{1};new",
        'referrer,URL\nhttp://b.test/,{0}\nhttp://b.test/,"{1}"',
        'url, note\n{0}, old\n"{1}", new',
    ],
)
def test_a_table_gives_what_a_clean_list_does(write, form):
    assert read_urls(write(form.format(*TWO_URLS))) == TWO_URLS


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("a.test/?at=1,2\na.test/tides;port=2,3", ["a.test/?at=1,2", "a.test/tides;port=2,3"]),
        ("a.test/Paris,_Texas\na.test/Rome", ["a.test/Paris,_Texas", "a.test/Rome"]),
        ('"a.test/a,b"\n"a.test/c,d"', ["a.test/a,b", "a.test/c,d"]),
        ("a.test,first\nb.test,1.5", ["a.test", "b.test"]),
        ("site,visits\na.test,1\nhttp://b.test/,2", ["a.test", "http://b.test/"]),
        ("a.test/a\t# first, and best\n\tintranet/b", ["a.test/a", "intranet/b"]),
    ],
)
def test_a_comma_divides_only_what_cannot_be_one_url(write, text, urls):
    assert read_urls(write(text)) == urls


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.test\nftp://b.test/", "line 2.*only http and https"),
        ("htp://b.test/\na.test", "line 1.*only http and https"),
        ("a.test\nOthers\nb.test", "line 2.*no URL"),
        ("http://a.test/,http://b.test/", "line 1.*columns 1 and 2"),
        ("http://a.test/ http://b.test/", "line 1.*more than one URL"),
        ("http://a.test/a,old\nhttp://a.test/b,new", "line 1.*one URL or several columns"),
        ("url,note\nhttp://a.test/?at=1,2,old", "line 2.*in quotes"),
        ("url,note\nhttp://a.test/,old\nN/A,new", "line 3.*is no URL"),
        ("PK\3\4\0\0", "save it as CSV"),
        ("# nothing", "holds no URL"),
    ],
)
def test_a_mistake_in_a_list_of_urls_names_its_line(write, text, message):
    with pytest.raises(ConfigError, match=message):
        read_urls(write(text))


@pytest.mark.parametrize("entry", ["urls.txt", "notes", "notes/a.html", "./missing", "../missing", "/srv/missing"])
def test_a_local_path_is_no_entry(tmp_path, monkeypatch, entry):
    monkeypatch.chdir(tmp_path)
    Path("notes").mkdir()
    for name in ("urls.txt", "notes/a.html"):
        Path(name).touch()
    with pytest.raises(ConfigError, match=f"^{entry} is a local path"):
        make_plan({"urls": [entry]})


def test_a_host_is_still_one_beside_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.test").mkdir()
    assert make_plan({"urls": ["a.test"]}).settings.urls == ["https://a.test/"]


def test_a_files_name_is_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, advice in ("page.md", "crawler read URL > page.md"), ("site.WARC.gz", "crawler export"):
        with pytest.raises(ConfigError, match=advice):
            make_plan({"urls": ["a.test"], "output": name})
    for host, name in ("a.test", "page.md/"), ("www.example.md", "example.md"), ("example.md", None):
        assert make_plan({"urls": [host], "output": name}).folder.suffix == ".md"


def test_flags_beat_the_file_and_the_file_beats_the_default(write):
    config = write('urls = ["a.test"]\nconcurrency = 3\nmax_depth = 2\nassets = false\n[headers]\nA = "1"\nB = "1"')
    settings = Settings(**typed("b.test", "-c", config, "--max-depth", "0", "--assets", "--header", "b: 2"))
    assert settings == Settings(urls=["b.test"], concurrency=3, max_depth=0, headers={"A": "1", "B": "2"})


def test_paths_in_a_config_are_relative_to_it(write, tmp_path):
    (tmp_path / "urls.txt").write_text("a.test\nhttps://b.test/x\nA.test/")
    plan = make_plan(read_config(write('urls_file = "urls.txt"\noutput = "copy"')))
    assert (plan.settings.urls, plan.folder) == (["https://a.test/", "https://b.test/x"], tmp_path / "copy")


def test_the_name_of_a_scrapy_spider_in_a_config_is_no_path(write):
    assert read_config(write('spider = "quotes"'))["spider"] == "quotes"
