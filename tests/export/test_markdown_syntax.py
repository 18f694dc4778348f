"""Each kind of element comes out as a writer would type it."""

import random
from html import escape

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawler.markdown import page
from crawler.read.content.template import Template
from crawler.read.html import Document


def read(markup):
    return page.read(Document("http://example.com/docs/a.html", markup), Template())[0]


def convert(markup):
    return read(f"<title>T</title><main>{markup}</main>").markdown


LINES = "if a:\n\n    b('#')"
GUTTER = "<table><tr><td><pre><span>1\n</span><span>2\n3</span></pre></td><td><pre>{}</pre></td></tr></table>"


@pytest.mark.parametrize(
    "markup",
    [
        f"<pre>{LINES}\n</pre>",
        "<pre>if a:<br><br>    b('#')</pre>",
        "<pre><div>if a:</div><div></div><div>    b('<a href='#x'>#</a>')</div></pre>",
        "<pre><div><div>if a:</div></div><div><div>\n</div></div><div><div>    b('#')</div></div></pre>",
        "<pre><span class=line>if a:</span>\n<span class=line></span>\n<span class=line>    b('#')</span></pre>",
        "<pre><span class=line>if a:</span><span class=line></span><span class=line>    b('#')</span></pre>",
        "<pre><span data-line>if a:</span>\n<span data-line> </span>\n<span data-line>    b('#')</span></pre>",
        "<pre><span class=a-line>if a:<br></span><span class=a-line><br></span><span class=a-line>    b('#')</pre>",
        "<pre><span class=lineno>1</span>if a:\n<span class=lineno>2</span>\n<i class=ln>3</i>    b('#')</pre>",
        f'<pre><span style="user-select: none">1</span>{LINES}<button>Copy</button></pre>',
        f'<div class="line-numbers"><pre>{LINES}</pre><div class="line-numbers">1<br>2<br>3</div></div>',
        GUTTER.format(LINES),
        "<div class=code><div class=line>if a:</div><div class=line></div><div class=line>    b('#')</div></div>",
        "<div><code>if a:<br><br>    b('#')</code></div>",
    ],
)
def test_code_keeps_its_lines_and_nothing_else(markup):
    assert convert(markup) == f"```\n{LINES}\n```"


@pytest.mark.parametrize(
    "markup",
    [
        '<pre><code class="x language-c++">a</code></pre>',
        '<pre data-language="c++">a</pre>',
        '<pre class="prettyprint lang-c++">a</pre>',
        '<div class="highlight-c++"><div><pre>a</pre></div></div>',
        '<div class="language-c++"><span>c++</span><pre>a</pre></div>',
        f'<div class="language-c++">{GUTTER.format("a")}</div>',
    ],
)
def test_code_keeps_its_language(markup):
    assert convert(markup) == "```c++\na\n```"


SOURCE = '<annotation encoding="application/x-tex">a_{1} * b</annotation>'
RENDERED = f'<span class="katex"><math><semantics><mi>a</mi>{SOURCE}</semantics></math><span>a1∗b</span></span>'


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"So {RENDERED}.", "So $a_{1} * b$."),
        (RENDERED.replace("<math>", '<math display="block">'), "$$\na_{1} * b\n$$"),
        (r'<span class="math">\(a_{1} * b\)</span>', "$a_{1} * b$"),
        ('<div class="math">\\[a \\\\\n  b\\]</div>', "$$\na \\\\\n  b\n$$"),
        ('<span class="MathJax">a1</span><script type="math/tex">a_1</script>', "$a_1$"),
        (r'<img class="math" src="f.png" alt="\pi_1">', r"$\pi_1$"),
        (r'<script src="mathjax.js"></script>Both \(_a\) and $b*c$ cost $5 * $6', r"Both $_a$ and $b*c$ cost $5 \* $6"),
        (r"Match \(a\) or $b*c$", r"Match \\(a\\) or $b\*c$"),
        (
            "<math><mfrac><msup><mi>x</mi><mn>2</mn></msup><msqrt><mi>y</mi></msqrt></mfrac></math>",
            r"$\frac{x^{2}}{\sqrt{y}}$",
        ),
        (r'<span class="math">\(a&lt;b\)</span> <span class="math">\(&lt;script>\)</span>', "$a<b$ $< script>$"),
    ],
)
def test_a_formula_is_tex_once(markup, expected):
    assert convert(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<div role=tablist><button role=tab aria-controls=a>One</button><button role=tab aria-controls=b>Two</button>"
        "</div><div id=a>first</div><div id=b hidden>second</div>",
        "<div><ul role=tablist><li role=tab>One<li role=tab>Two</ul></div>"
        "<div><div role=tabpanel>first</div><div role=tabpanel hidden>second</div></div>",
        "<div><div><label for=tab-1>One</label><label for=tab-2>Two</label></div>"
        "<div><div>first</div><div>second</div></div></div>",
        "<div><label class=tab>One</label><div><p>One<p>first</div><label class=tab>Two</label><div>second</div></div>",
        "<div><label class=tab>One</label><div>first</div><label class=tab>Two</label><div>second</div></div>",
    ],
)
def test_each_tab_labels_its_own_panel(markup):
    assert convert(markup) == "**One**\n\nfirst\n\n**Two**\n\nsecond"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<div class="admonition warning"><p class="admonition-title">Warning<p>Hot</div>', "> [!WARNING]\n> Hot"),
        ('<div class="x-alert--tip"><p class="x-title">Save</p><p>Do</p></div>', "> [!TIP]\n> **Save**\n>\n> Do"),
        ('<div role="note">Mind</div>', "> [!NOTE]\n> Mind"),
        ("<blockquote><p>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
        ("<dl><dt>a<dd>b<dd><p>c<p>d<dt>e<dd>f</dl>", "a\n: b\n: c\n\n  d\n\ne\n: f"),
        ("<dl><dt>class<dd><p>does<dl><dt>method<dd>too</dl></dl>", "class\n\ndoes\n\nmethod\n: too"),
        (
            '<p>a<sup><a href="#n1" id="r">[1]</a></sup><sup><a href="#n2">2</a></sup></p>'
            '<ol><li id="n1">b <a href="#r">↩</a><li id="n2">c</ol>',
            "a[^1][^2]\n\n[^1]: b\n\n[^2]: c",
        ),
        ("<ol start=3><li><p>a</p><pre>b\n c</pre><li>d</ol>", "3. a\n\n   ```\n   b\n    c\n   ```\n\n4. d"),
        ("<ul><li>a<ul><li>b</ul></li><li>c</li><ul><li>d</ul></ul>", "- a\n  - b\n- c\n  - d"),
        ("<ul><li><section><h3>a</h3></section></li></ul>", "### a"),
        ("<table><tr><th>a<th>b<tr><td>1|2<td><p>3<p>4</table>", "| a | b |\n| --- | --- |\n| 1\\|2 | 3<br>4 |"),
        ("<table><tr><td rowspan=2>a<td>b<tr><td>c</table>", "|  |  |\n| --- | --- |\n| a | b |\n|  | c |"),
        (
            "<table><tr><td>side<td><h2>H</h2><table><tr><th>a<th>b<tr><td>1<td>2</table></table>",
            "side\n\n## H\n\n| a | b |\n| --- | --- |\n| 1 | 2 |",
        ),
        ("<table><tr><th>a<tr><td><pre>b\nc</pre></table>", "a\n\n```\nb\nc\n```"),
        (
            '<div class="a-table"><div class="header">a</div><div class="header">b</div><div>1</div><div>2</div></div>',
            "| a | b |\n| --- | --- |\n| 1 | 2 |",
        ),
        ('<h2>On this page</h2><nav>a</nav><hr><p>b</p><hr><a rel="next" href="c">c</a>', "b"),
        ("[a]&#1;(b) \x81", "[a\\](b)"),
        ("<pre>```\na</pre>", "````\n```\na\n````"),
        ('<base href="/x/"><a href="b#c d" title="tip">b[0]</a>', "[b\\[0\\]](http://example.com/x/b#c%20d)"),
        ('Go!<a href="/a)">a</a> <a href="javascript:go()">b</a>', "Go\\![a](http://example.com/a\\)) b"),
        ('<a href="/a"><h2>b</h2><p>c</p></a>', "## [b](http://example.com/a)\n\n[c](http://example.com/a)"),
        ('<code>f(<a href="/t">T</a>)</code>', "`f(`[`T`](http://example.com/t)`)`"),
        ('<img src="data:," data-src="i.png" alt="i">', "![i](http://example.com/docs/i.png)"),
        ("a<b> b </b><b>c</b><b>d</b><i></i><br>e<br><br>x<sup>2</sup>", "a **b** **cd**  \ne\n\nx<sup>2</sup>"),
        ("well-known snake_case, 1.5, a[0] < 2 <code>&lt;a&gt;</code>", "well-known snake_case, 1.5, a[0] < 2 `<a>`"),
        ('<h2 id=a><a href="#a">A</a><a href="#a">¶</a><span class="editsection">[edit]</span></h2>', "## A"),
        ('<a href="#m">Skip to content</a><p>a\x1b[2J</p><a href="/edit/a.md">Edit this page</a>', "a[2J"),
    ],
)
def test_structure_survives(markup, expected):
    assert convert(markup) == expected


@pytest.mark.parametrize(
    ("markup", "title", "markdown"),
    [
        ("<title>Tides - Acme</title><h1>Tides</h1><h2>a</h2>", "Tides", "## a"),
        ("<title>Tides - Acme</title><h2>Tides</h2><h3>a</h3>", "Tides", "### a"),
        ("<title>Tides</title><h1>Tides</h1><h1>a</h1><h2>b</h2>", "Tides", "## a\n\n### b"),
        ("<title>Tides</title><h2>a</h2>", "Tides", "## a"),
        ('<title>Tides</title><h1><a href="/">Acme</a></h1>', "Tides", "## [Acme](http://example.com/)"),
        ("<title>Acme: Tides</title><h2>Tides</h2>a", "Tides", "a"),
        ("<title>Tides</title><h2>1. a</h2><h1>End #</h1>", "Tides", "### 1. a\n\n## End \\#"),
        ("<title>Tides - Acme</title><h1>Acme</h1><h1>Tides</h1>", "Tides", "## Acme"),
        ("<frameset></frameset>", "http://example.com/docs/a.html", ""),
    ],
)
def test_a_page_has_one_h1(markup, title, markdown):
    text = read(markup)
    assert (text.title, text.markdown) == (title, markdown)


@pytest.mark.parametrize(
    "tag",
    ["<font size=2>", "<div>", "<blockquote>", "<ul><li>", "<b>", "<table><tr><td>", "<h1><div>", "<details><summary>"],
)
def test_no_depth_loses_text(tag):
    markdown = convert("".join(f"{tag}line{number}<br>" for number in range(1100)))
    assert markdown.count("line") == 1100 and len(markdown) < 200_000


def test_text_stays_text():
    pieces = ["<b>", "</p>", "List<E>", "__init__", "_", "*", "`", "\\", "[a](b)", "&amp;", "&", "a", " ", "<!--"]
    pieces += ["# ", "- ", "1. ", "> ", "---", "=", "[a]: b", "~~", "+", "!", "<", "]", "[", "(", "|", "<1@a.b>"]
    choices, reader = random.Random(1).choices, MarkdownIt().enable(["table", "strikethrough"])
    for _ in range(2000):
        lines = [choices(pieces, k=3), choices(pieces, k=2)]
        markup = "<br>".join("".join(f"<span>{escape(piece)}</span>" for piece in line) for line in lines)
        shown = LexborHTMLParser(reader.render(convert(f"<p>{markup}</p>"))).text()
        assert shown.split() == " ".join(map("".join, lines)).split()


def test_emphasis_leaves_no_sign_in_the_text():
    pieces = ["a", "注意", "：", ".", "(", "「", " ", "é", "_", "*", "<code>c</code>", "<a href=/l>l</a>", "कि"]
    generator, reader = random.Random(2), MarkdownIt().enable("strikethrough")
    for _ in range(3000):
        before, inside, after = ("".join(generator.choices(pieces, k=generator.randint(1, 2))) for _ in range(3))
        tags = generator.sample(["b", "i", "s"], generator.randint(1, 2))
        markup = (
            f"<p>x{before}{''.join(f'<{tag}>' for tag in tags)}{inside}{''.join(f'</{tag}>' for tag in tags[::-1])}"
        )
        markup += after
        shown = LexborHTMLParser(reader.render(convert(markup))).text()
        assert "".join(shown.split()) == "".join(LexborHTMLParser(markup).text().split()), markup
    assert convert("<b>注意：</b>渡轮") == "**注意**：渡轮"


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<svg aria-hidden=true></svg><span class=sr-only>Not offered</span>", "Not offered"),
        ("<svg><title>Included</title></svg>", "Included"),
        ("<i aria-label='*Yes'></i>", "\\*Yes"),
        ("<i class='fa fa-check'></i>", "✓"),
        ("<svg class='lucide lucide-x'></svg>", "✗"),
        ("<svg><use href='#icon-cross'></use></svg>", "✗"),
        ("<input type=checkbox checked disabled>", "✓"),
        ("4<span class=sr-only>seats</span>", "4"),
        ("<button aria-label=Copy></button>", ""),
        ("<span class=no-wrap></span>", ""),
    ],
)
def test_a_cell_with_only_an_icon_says_what_the_icon_does(cell, text):
    assert convert(f"<table><tr><th>a<th>b<tr><td>1<td>{cell}</table>").endswith(f"| 1 | {text} |")


def test_a_cell_spans_rows_as_far_as_the_end_of_its_group():
    rows = "<tr><td>b" * 60
    markdown = convert(
        f"<table><tr><th rowspan=3>h<th>i<tbody><tr><td rowspan=0>a<td>b{rows}<tbody><tr><td>c<td>d</table>"
    )
    assert markdown.splitlines()[2:] == ["| a | b |", *["|  | b |"] * 60, "| c | d |"]
    assert len(convert("<table><tr><th>a<th>b" + "<tr><td rowspan=0>c<td>d" * 2000)) < 2000 * 500


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<img alt=a src=/blank.gif data-srcset="/s.png 9w, /l,1.png 800w">', "![a](http://example.com/l,1.png)"),
        ("<picture><source data-srcset=/l.png><img alt=a src=/blank.gif></picture>", "![a](http://example.com/l.png)"),
        ("<picture><source srcset=/l.avif><img alt=a src=/l.png></picture>", "![a](http://example.com/l.png)"),
        ("<iframe title='The [knot]' src=//films.test/7></iframe>", "[The \\[knot\\]](http://films.test/7)"),
        ("<iframe src=about:blank data-src=/map></iframe>", "[Embedded](http://example.com/map)"),
        ("<embed src=/a.pdf>", "[Embedded](http://example.com/a.pdf)"),
        ("<iframe src=/count width=1 height=1></iframe><iframe src=/count style='display: none'></iframe>", ""),
    ],
)
def test_what_is_embedded_keeps_its_address(markup, expected):
    assert convert(markup) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<button aria-expanded=false aria-controls=a>Care</button><div id=a hidden>Wash</div>", "Care\n\nWash"),
        ("<div><button aria-expanded=true>Care</button></div><div>Wash</div>", "Care\n\nWash"),
        ("<button aria-expanded=false aria-haspopup=menu>Share</button><div>Wash</div>", "Wash"),
        ("<button aria-expanded=false>Menu</button><ul hidden><li><a href=/>Home</a></ul>", ""),
        ("<button aria-expanded=false aria-controls=far>Open</button><div>Wash</div>", "Wash"),
    ],
)
def test_a_button_is_kept_if_it_heads_a_section(markup, expected):
    assert convert(markup) == expected


def test_parts_that_are_streamed_are_put_in_their_places():
    markup = """<title>T</title><main><p>one</p><!--$?--><template id="B:0"></template>
        <!--$--><p>Loading</p><!--/$--><p>Still loading</p><!--/$--><p>four</p></main>
        <div hidden id="S:0"><p>two</p><template id="P:1"></template></div>
        <div hidden id="S:1"><p>three</p></div><script>$RS("S:1","P:1");$RC("B:0","S:0")</script>"""
    assert read(markup).markdown.split() == ["one", "two", "three", "four"]


@pytest.mark.parametrize(
    ("head", "own", "is_kept"),
    [("", 30, True), ("<meta property=og:title>", 0, True), ("<meta property=og:title>", 30, False)],
)
def test_a_streamed_list_is_content_unless_a_designed_page_is_whole_without_it(head, own, is_kept):
    boats = "".join(f"<li><a href=/{number}>The boat numbered {number}</a>" for number in range(20))
    markup = f"""{head}<main><h1>Boats</h1><p>{"We let boats by the day. " * own}</p><template id=B:0></template></main>
        <div hidden id=S:0><ul>{boats}</ul></div><script>$RC("B:0","S:0")</script>"""
    assert ("numbered 19" in read(markup).markdown) == is_kept


def test_a_shadow_root_is_read_with_its_slots_filled():
    inner = "<x-b><template shadowrootmode=open><b><slot></slot></b></template><slot></slot></x-b>"
    root = f"<template shadowrootmode=open><slot name=q>no</slot> <slot name=r>two</slot> {inner}</template>"
    assert convert(f"<x-a>{root}three<span slot=q>one</span><span slot=z>no</span></x-a>") == "one two **three**"
