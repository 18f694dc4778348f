import json

import pytest
from sites import page

from crawler.markdown.chunks import chunks_of
from crawler.markdown.page import read
from crawler.read.content.template import Template
from crawler.read.html import Document


def chunks(markup, size=2000):
    return list(chunks_of(read(Document("http://example.com/a", f"<h1>T</h1>{markup}"), Template())[0], size))


def pieces(markup, size):
    return [chunk.markdown for chunk in chunks(markup, size)]


def test_each_section_has_its_headings_and_an_anchor_that_exists():
    markup = """<p>a</p><h2 id="b é">B</h2><h3>C</h3><p>c</p><pre>## no heading</pre>
        <section id="d"><h3>D</h3><p>d</p></section><a name="e"></a><h2>E</h2><p>e</p>
        <h2><span id="f">F</span></h2><p>f</p><h2>G</h2><p>g</p>"""
    assert [(chunk.url[19:], chunk.headings, chunk.markdown) for chunk in chunks(markup)] == [
        ("a", ["T"], "a"),
        ("a#b%20%C3%A9", ["T", "B", "C"], "## B\n\n### C\n\nc\n\n```\n## no heading\n```"),
        ("a#d", ["T", "B", "D"], "### D\n\nd"),
        ("a#e", ["T", "E"], "## E\n\ne"),
        ("a#f", ["T", "F"], "## F\n\nf"),
        ("a", ["T", "G"], "## G\n\ng"),
    ]


def test_code_is_never_cut():
    code = "\n\n".join(f"line {number}" for number in range(20))
    fence = f"```\n{code}\n```"
    assert pieces(f"<h2>H</h2><pre>{code}</pre><p>after</p>", 40) == [f"## H\n\n{fence}", "after"]
    assert pieces(f"<ol><li><p>step</p><pre>{code}</pre></ol>", 40) == ["1. step", fence]


def test_a_table_is_cut_between_rows_and_repeats_its_header():
    rows = "".join(f"<tr><td>row {number}<td>two words" for number in range(3))
    header = "| a | b |\n| --- | --- |\n"
    assert pieces(f"<table><tr><th>a<th>b{rows}</table>", 30) == [f"{header}| row {n} | two words |" for n in range(3)]


def test_a_header_that_dwarfs_the_rows_is_not_repeated():
    markup = "<table><tr>" + "<th>h" * 500 + "<tr><td>x<td>y" * 500 + "</table>"
    text = "\n".join(pieces(markup, 1000))
    assert text.count("| x | y |") == 500 and len(text) < 2 * len(markup)


@pytest.mark.parametrize("size", [60, 100, 500])
def test_prose_is_cut_to_size_and_nothing_is_lost(size):
    sentence = 'One <a href="/b">two three</a> and <code>four five</code> six. '
    markup = f"<h2>H</h2><p>{sentence * 20}</p><p>{'word ' * 200}</p><ul>{'<li>item' * 50}</ul><p>{'潮' * 600}</p>"
    found = pieces(markup, size)
    assert max(len(chunk.text) for chunk in chunks(markup, size)) <= size
    assert "".join("".join(found).split()) == "".join(pieces(markup, 10**6)[0].split())
    assert all(piece.count("[") == piece.count(")") and piece.count("`") % 2 == 0 for piece in found)


def test_the_command(serve, crawl, cli, out, tmp_path):
    site = serve({"/": page("<h1>T</h1><p>One two.</p><p>Three four.</p>")})
    crawl(site.url)
    for _ in range(2):  # it replaces its own file
        cli("export", out, "--format", "chunks", "--chunk-size", 12, "-o", "chunks.jsonl")
    rows = list(map(json.loads, (tmp_path / "chunks.jsonl").read_text().splitlines()))
    assert [(row["url"], row["title"], row["headings"], row["markdown"], row["text"]) for row in rows] == [
        (site.url, "T", ["T"], text, text) for text in ("One two.", "Three four.")
    ]
    assert "--chunk-size" in cli("export", out, "--chunk-size", 12, "-o", "a.md", code=2).stderr
    cli("export", out, "--format", "chunks", "--chunk-size", 0, "-o", "-", code=2)
