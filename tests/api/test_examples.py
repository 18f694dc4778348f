"""Everything in examples/, and every program in the docs on spiders and the library, is run here."""

import json
import re
import runpy
import shelve
import sys
from pathlib import Path

import pytest
from sites import error, file, page, story

import crawler

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
QUOTES = [(f"“Saying number {n} & more”", f"Author {n % 3}", ["all", "odd" if n % 2 else "even"]) for n in range(12)]
BLOCKS = [
    pytest.param(*block.groups(), id=f"{name}-{number}")
    for name in ("spiders.md", "library.md")
    for number, block in enumerate(re.finditer(r"```(\w+)\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S))
    if block[1] != "sh"
]


def quote_routes():
    routes = {"/search": lambda seen: file('{"hits": 1}', "application/json") if b"salt" in seen.body else error(404)}
    for prefix, tag in (("/", "all"), ("/tag/odd/", "odd")):
        quotes = [quote for quote in QUOTES if tag in quote[2]]
        for start in range(0, len(quotes), 4):
            blocks = [
                f'<div class="quote"><span class="text">{text.replace("&", "&amp;")}</span><span>by '
                f'<small class="author">{author}</small> <a href="/author/{author[-1]}">about</a></span>'
                + "".join(f'<a class="tag" href="/tag/{each}/">{each}</a>' for each in tags)
                + "</div>"
                for text, author, tags in quotes[start : start + 4]
            ]
            onward = f'<li class="next"><a href="{prefix}page/{start + 4}/">Next</a>' * (start + 4 < len(quotes))
            routes[f"{prefix}page/{start}/" if start else prefix] = page(
                "<title>Quotes</title>" + "".join(blocks) + onward
            )
    for n in range(3):
        routes[f"/author/{n}"] = page(
            f'<h3> Author {n}\n</h3><p class="born">in 190{n}</p><script type="application/ld+json">[{n}]</script>'
        )
    return routes


@pytest.fixture
def site(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return serve(quote_routes())


def test_no_example_is_left_out():
    assert {each.name for each in EXAMPLES.glob("*.*")} == {"nightly_index.py", "quotes.py", "quotes.toml", "titles.py"}


@pytest.mark.parametrize("tag", ["", "odd"])
def test_the_quotes_spider(site, tag):
    folder = crawler.run(spider=EXAMPLES / "quotes.py", spider_args={"site": site.origin, "tag": tag}, output="out")
    expected = [{"text": text, "author": by, "tags": tags} for text, by, tags in QUOTES if (tag or "all") in tags]
    expected += [{"name": f"Author {n}", "born": f"190{n}"} for n in range(3)]
    assert sorted(folder.items(), key=str) == sorted(expected, key=str)


def test_the_quotes_rules(site):
    items = list(crawler.run(site.url, config=EXAMPLES / "quotes.toml", output="out").items())
    assert [(item["text"], item["author"], item["tags"]) for item in items if "text" in item] == QUOTES
    assert {item["name"]: item["data"] for item in items if "name" in item} == {f"Author {n}": [n] for n in range(3)}


def test_the_titles_script(site, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["titles.py", site.url])
    runpy.run_path(str(EXAMPLES / "titles.py"))
    assert f"{site.url}page/8/ Quotes\n" in capsys.readouterr().out


def test_the_nightly_index_changes_only_what_the_site_did(serve, tmp_path, monkeypatch, capsys):
    def night():
        runpy.run_path(str(EXAMPLES / "nightly_index.py"))
        with shelve.open("index") as index:
            return capsys.readouterr().out, {
                each["url"].removeprefix(site.url): each["text"] for each in index.values()
            }

    def guide(fee):
        return page(f'<h1>Guide</h1><h2 id="tides">Tides</h2><p>{story(1)}<h2 id="fees">Fees</h2><p>It costs {fee}.')

    home = page(f'<h1>Home</h1><p>{story(2)} <a href="/guide">Guide</a> <a href="/notes.txt">Notes</a>')
    site = serve({"/": home, "/guide": guide("ten"), "/notes.txt": file(story(3))})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["nightly_index.py", site.url])
    said, first = night()
    assert said == "4 added, 0 removed\n" and first.keys() == {"", "guide#tides", "guide#fees", "notes.txt"}
    assert night() == ("0 added, 0 removed\n", first)
    site.routes |= {"/guide": guide("twelve"), "/notes.txt": error(404)}
    said, last = night()
    assert said == "1 added, 2 removed\n" and "twelve" in last["guide#fees"] and "notes.txt" not in last


@pytest.mark.parametrize(("language", "code"), BLOCKS)
def test_a_program_in_the_docs(site, capsys, language, code):
    path = Path("example.py" if language == "python" else "example.toml")
    path.write_text(code.replace("http://127.0.0.1:8000/", site.url))
    if language == "toml" or "crawler.Spider" in code:
        folder = crawler.run(site.url, output="out", **{"config" if language == "toml" else "spider": path})
        assert folder.status.state == "complete" and len(list(folder.items())) >= 2
    else:
        runpy.run_path(str(path))
        assert capsys.readouterr().out


def test_a_new_project_may_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    crawler.new_project("~/shop")
    assert (tmp_path / "shop/crawler.toml").is_file()


def test_a_new_project_runs_as_it_is(site, cli, tmp_path):
    assert "crawler crawl -c 'my 1st/crawler.toml'" in cli("new", "my 1st", site.url).stderr
    cli("crawl", "-c", "my 1st/crawler.toml")
    first = (tmp_path / "my 1st/out/items.jsonl").read_text().splitlines()[0]
    assert json.loads(first) == {"url": site.url, "title": "Quotes"}
    for step in ("rules", "scrapy"):
        cli("crawl", "-c", f"my 1st/{step}.toml")
        items = crawler.open_folder(tmp_path / f"my 1st/out-{step}").items()
        assert (site.url, "Quotes") in [(item["url"], item["title"]) for item in items]
    assert "there already" in cli("new", "my 1st", code=1).stderr
