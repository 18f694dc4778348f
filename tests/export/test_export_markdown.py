import random
from html import escape

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser
from sites import file, links, page

from crawler.export import markdown
from crawler.export.markdown.convert import to_markdown
from crawler.export.source import Source
from crawler.read.html import Document


def convert(markup):
    return to_markdown(Document("http://example.com/docs/a.html", f"<title>T</title>{markup}"))[1]


@pytest.mark.parametrize(
    "markup",
    [
        "<header>menu</header><main><nav>menu</nav><p>The text</p></main><p>other</p>",
        '<div>menu</div><div role="main"><p>The text<a class="headerlink" href="#x">¶</a></p></div>',
        '<div class="navheader">menu</div><p>The text</p><aside>ad</aside><div id="footer">legal</div>',
        '<div class="sidebar"><p>The text</p></div><footer>c</footer>',
        "<article><header>The text</header></article><footer><nav><nav>x</nav></nav></footer>",
        "<form><h1>T</h1><p>The text</p><script>code()</script></form>",
        '<div id="hd"><h1>Site</h1></div><p>The text</p><div id="ft">legal</div>',
        "<header><h1>Site</h1><p>Hi</p></header><p>The text</p>",
        '<header><h1><a href="/">T</a></h1><p>motto</p></header><p>The text</p>',
        "<main hidden>a longer, hidden text</main><main>The text</main>",
    ],
)
def test_keeps_the_main_content_alone(markup):
    assert convert(markup) == "The text"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<div class="highlight-c"><div><pre><b>a_</b> &lt;b<br>  `*c</pre></div></div>', "```c\na_ <b\n  `*c\n```"),
        ('<base href="/x/"><a href="b#c" title="tip">b</a>', "[b](http://example.com/x/b#c)"),
        ('<img src="data:," data-src="i.png" alt="i">', "![i](http://example.com/docs/i.png)"),
        ("<table><tr><th>a<th>b<tr><td>1|2<td>3</table>", "| a | b |\n| --- | --- |\n| 1\\|2 | 3 |"),
        ('<div class="summary-table"><div class="table-header">a</div><div>1</div></div>', "| a |\n| --- |\n| 1 |"),
        ("<ul><li><section><h3>a</h3></section></li></ul>", "### a"),
        ('well-known snake_case, 1.5, title="x" <code>&lt;a&gt;</code>', 'well-known snake_case, 1.5, title="x" `<a>`'),
    ],
)
def test_structure_survives(markup, expected):
    assert convert(markup) == expected


def test_text_stays_text():
    pieces = ["<b>", "</p>", "List<E>", "__init__", "_", "*", "`", "\\", "[a](b)", "&amp;", "&", "a", " ", "<!--"]
    choices, reader = random.Random(1).choices, MarkdownIt()
    for _ in range(300):
        text = " ".join(f"a {''.join(choices(pieces, k=4))} z".split())
        assert LexborHTMLParser(reader.render(convert(f"<p>{escape(text)}</p>"))).text().strip() == text


def test_each_distinct_page_gets_a_file_or_a_section(serve, crawl, tmp_path):
    same = file('<title>Same</title><a href="#top">up</a> <a href="x">x</a>', "text/html")
    routes = {"/one": same, "/copy/one": same, "/a.html": page("A"), "/a.htm": page("B"), "/a.md/c": page("C")}
    routes["/print"] = page("<nav>menu</nav>A")
    site = serve({"/": links(*routes), **routes})
    source = Source(crawl(site.url))
    assert markdown.export(source, str(tmp_path / "md")).count == 5
    host = tmp_path / "md" / f"127.0.0.1_{site.port}"
    written = {path.relative_to(host).as_posix(): path.read_text() for path in host.rglob("*") if path.is_file()}
    assert written.keys() == {"index.md", "one.md", "a~.md", "a.htm.md", "a.md/c.md"}
    assert written["one.md"].startswith(f"# Same\n\nSource: <{site.url}one>\n\n[up]")
    markdown.export(source, str(tmp_path / "all.md"))
    whole = (tmp_path / "all.md").read_text()
    assert all(text in whole for text in written.values()) and whole.count("Source: ") == 5


def test_a_header_with_the_pages_own_title_keeps_its_summary():
    markup = '<div id="header"><h1>T</h1><p>Summary</p></div><p>The much longer text</p>'
    assert convert(markup) == "Summary\n\nThe much longer text"
