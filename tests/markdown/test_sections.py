"""Sections with their anchors, plain text, and the selectors that choose the content."""

import random

import pytest

from crawler.markdown import page
from crawler.markdown.chunks import chunks_of
from crawler.markdown.reading import text_of
from crawler.markdown.syntax import plain, relinked
from crawler.markdown.text import Selectors
from crawler.read.html import Document

URL = "http://example.com/a"


def read(markup, **selectors):
    body = f"<title>T</title>{markup}".encode()
    return text_of(URL, body, "text/html", "", Selectors(**selectors), had_login=False)[0]


def parts(markup):
    return [(part.url.removeprefix(URL), part.headings[1:], part.markdown) for part in read(markup).parts()]


@pytest.mark.parametrize(
    "markup",
    [
        "<div id=x><div><div><div><h2>H</h2></div></div></div><p>a</p></div>",
        "<section id=x><p>Step 2</p><h2>H</h2><p>a</p></section>",
        "<a name=x></a>\n<div><h2>H</h2></div><p>a</p>",
        "<dl><dt><a id=x></a>H</dt><dd>a</dd></dl>",
        "<dl><div id=x><dt>H</dt><dd>a</dd></div></dl>",
    ],
)
def test_a_section_has_its_anchor_wherever_that_sits(markup):
    assert parts(f"<p>before</p>{markup}")[-1][:2] == ("#x", ["H"])


def test_a_box_around_several_sections_lends_its_anchor_to_the_first_alone():
    assert [url for url, *_ in parts("<div id=x><h2>A</h2>a<h2>B</h2>b</div>")] == ["#x", ""]


def test_definitions_nest_and_the_text_after_one_is_its_sections_again():
    inner = "<dl><dt id=m><em>m</em>()<dt id=n>n_()<dd>Does.<dl><dt>Returns<dd>None</dl></dl>"
    markup = f"<h2 id=h>H</h2><p>a</p><dl><dt id=c>C<dd><p>Is.</p>{inner}<p>Also.</p></dl><p>b</p>"
    assert parts(markup) == [
        ("#h", ["H"], "## H\n\na"),
        ("#c", ["H", "C"], "C\n\nIs."),
        ("#m", ["H", "C", "m()"], "*m*()\n\nn\\_()\n\nDoes.\n\nReturns\n: None"),
        ("#c", ["H", "C"], "Also."),
        ("#h", ["H"], "b"),
    ]
    text = read(markup)
    assert text.at("n") == text.at("m") and text.at("c").endswith("None\n\nAlso.") and text.at("h") == text.markdown


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<h2>A <a href="/b_(c">*b* [1]</a></h2>', "A *b* [1]"),
        ("<p><b>__x__</b> <code>a*b\\_</code> x<sup>2</sup>", "__x__ a*b\\_ x^2"),
        ('<a href="/b"><img alt="Boat" src="/c.png"></a>', "Boat"),
        ("<pre class=language-md># [a](http://b) `c`\n*d*</pre>", "# [a](http://b) `c`\n*d*"),
        ("<table><tr><th>a<th>b<tr><td>c|d<td>e<br>f</table>", "| a | b |\n| c|d | e f |"),
    ],
)
def test_plain_text_has_no_addresses_and_no_escapes(markup, text):
    assert plain(read(markup).markdown) == text


def test_only_real_links_get_new_addresses():
    quoted = "[a](http://example.com/b)"
    text = read(f"<p>{quoted} <code>`{quoted}</code> <a href=/b#c>d</a></p><pre>```\n{quoted}</pre>")
    changed = relinked(text.markdown, lambda url: "b.md", quotes_links=text.quotes_links)
    assert changed == text.markdown.replace("(http://example.com/b#c)", "(b.md#c)") != text.markdown


def test_a_new_paragraph_leaves_the_other_chunks_their_ids():
    dice, changes = random.Random(1), []

    def ids(paragraphs):
        return {chunk.id for chunk in chunks_of(read("<h2>H</h2><p>" + "<p>".join(paragraphs)), 1000)}

    def paragraph():
        return " ".join(str(dice.randrange(9999)) for _ in range(dice.randint(10, 100)))

    for _ in range(40):
        paragraphs, at = [paragraph() for _ in range(30)], dice.randrange(10)
        changes.append(len(ids([*paragraphs[:at], paragraph(), *paragraphs[at:]]) - ids(paragraphs)))
    assert min(changes) >= 1 and max(changes) <= 3 and sum(changes) < 2 * len(changes)


def test_taking_out_coloured_spans_changes_nothing():
    dice = random.Random(2)
    names, texts = (
        ("n", "kc", "ln", "tex", "hljs-string", "token line"),
        ("a", "\n", "&", "lt;", "&amp;", "1", " ", "*"),
    )
    for _ in range(200):
        spans = (f'<span class="{dice.choice(names)}">{dice.choice(texts)}</span>' for _ in range(8))
        markup = dice.choice(["<pre>", "<p>", "<p><code>", "<xmp>", "<h2>", "<p>&", "<p><"]) + "".join(spans)
        assert read(markup).markdown == page.read(Document(URL, f"<title>T</title>{markup}"))[0].markdown, markup


PAGE = "<main><p>Main.</p><p class=ad>Buy.</p></main><aside class=x><p>One.</p></aside>Loose.<pre class=x>two</pre>"


@pytest.mark.parametrize(
    ("selectors", "markdown"),
    [
        ({"content": "aside"}, "One."),
        ({"content": "pre, .x, .x p"}, "One.\n\n```\ntwo\n```"),
        ({"drop": (".ad", ".none")}, "Main."),
        ({"content": "body", "drop": ("main", "main p", ".x")}, "Loose."),
        ({"content": ".none"}, "Main.\n\nBuy."),
    ],
)
def test_selectors_overrule_the_choice_of_content(selectors, markdown):
    assert read(PAGE, **selectors).markdown == markdown


def test_a_streamed_part_that_begins_with_a_place_loses_nothing():
    markup = """<main><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--><p>three</p></main>
        <div hidden id="S:0"><template id="P:1"></template><p>two</p></div><script>$RC("B:0","S:0")</script>
        <div hidden id="S:1"><p>one</p></div><script>$RS("S:1","P:1")</script>"""
    assert read(markup).markdown.split() == ["one", "two", "three"]
