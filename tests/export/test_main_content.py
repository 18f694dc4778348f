"""The choice of a page's main content, by itself and among the other pages of its site."""

import json
import random
from importlib.resources import files

import pytest

from crawler.read.content import declared_content, forest, main_content, template
from crawler.read.content.evidence import PARTS
from crawler.read.content.text import blocks_of
from crawler.read.html import Document

WORDS = "the harbour tide rises when a boat leaves its quay and every pilot waits for calm water near that old light"


def prose(seed, sentences=4):
    choices = random.Random(seed).choices
    return " ".join(" ".join(choices(WORDS.split(), k=14)).capitalize() + "." for _ in range(sentences))


def document(markup):
    return Document("http://example.com/a", f"<title>Tides</title>{markup}")


def chosen(markup):
    return blocks_of(*main_content(document(markup)))


@pytest.mark.parametrize(
    "markup",
    [
        "<header>menu</header><main><nav>menu</nav><p>The text</p></main><p>other</p>",
        '<div>menu</div><div role="main"><p>The text<a class="headerlink" href="#x">¶</a></p></div>',
        '<div class="navheader">menu</div><p>The text</p><aside>ad</aside><div id="footer">legal</div>',
        '<div class="sidebar"><p>The text</p></div><footer>c</footer>',
        "<article><header>The text</header></article><footer><nav><nav>x</nav></nav></footer>",
        "<form><p>The text</p><script>code()</script></form>",
        '<div id="hd"><h1>Site</h1></div><p>The text</p><div id="ft">legal</div>',
        "<header><h1>Site</h1><p>Hi</p></header><p>The text</p>",
        '<header><h1><a href="/">Tides</a></h1><p>motto</p></header><p>The text</p>',
        "<main hidden>a longer, hidden text</main><main>The text</main>",
        "<nav>menu<main>The text</main>",
        "<p>The text</p><noscript><p>Please switch scripts on.</p></noscript>",
    ],
)
def test_a_page_is_taken_at_its_word(markup):
    assert chosen(markup) == ["The text"]


def test_a_header_with_the_pages_own_title_keeps_its_summary():
    markup = '<div id="header"><h1>Tides</h1><p>Summary</p></div><p>The much longer text</p>'
    assert chosen(markup) == ["Tides", "Summary", "The much longer text"]


def test_an_app_is_read_from_its_version_without_scripts():
    assert chosen(f"<div id=app></div><noscript><p>{prose(1, 8)}</p></noscript>") == [prose(1, 8)]


def article(comments=(), clock="12:00", extra=""):
    teasers = "".join(
        f'<div class="card"><a href="/{n}"><img src="{n}.png"><h3>Story {n}</h3></a></div>' for n in "abc"
    )
    said = "".join(
        f'<li class="comment"><div class="meta">{clock}</div><div><p>{each}</p></div></li>' for each in comments
    )
    return f"""<main><article><h1>Tides</h1><div class="text">{"".join(f"<p>{prose(n)}</p>" for n in range(6))}{extra}
        </div></article><div class="related"><h2>Related</h2>{teasers}</div>
        <div id="comments"><ol>{said}</ol><form><p>Leave a reply by {clock}</p><input></form></div>
        <div class="sidebar"><div class="recent-comments">Someone, at {clock}</div></div></main>"""


def test_furniture_inside_main_is_left_out_and_all_within_the_text_stays():
    extra = '<p>Ok</p><ul><li><a href="/x">A link</a></ul><div class="share"><pre>ls</pre></div>'
    assert chosen(article([prose(9, 1)], extra=extra)) == ["Tides", *map(prose, range(6)), "Ok", "A link", "ls"]


def test_every_post_of_a_thread_is_content():
    post = '<div class="post"><a href="/u"><img src="u.png"></a><div class="message-body">{}</div></div>'
    posts = [prose(n, 2) for n in range(6)]
    found = chosen(f"<h1>Tides</h1><div>{''.join(map(post.format, posts))}</div><footer>Terms of use</footer>")
    assert found == ["Tides", *posts]


def test_the_forest_agrees_with_a_plain_walk_of_its_trees():
    trees = json.loads(files("crawler.read.content").joinpath("forest.json").read_text())["trees"]
    choice = random.Random(1).choice
    for _ in range(20):
        parts = [tuple(choice((0, 0.01, 0.5, 1, 7, 900)) for _ in measures) for measures in PARTS.values()]
        values = dict(zip(forest.MEASURES, (value for part in parts for value in part), strict=True))
        total = 0
        for tree in trees:
            while not isinstance(tree, int):
                tree = tree[2] if values[tree[0]] <= tree[1] else tree[3]
            total += tree
        assert forest.trained().probability(parts) == pytest.approx(1 / (1 + 2.718281828 ** (-total / forest.UNIT)))


def among(pages):
    """The text of the first page, less the template of them all."""
    documents = [document(markup) for markup in pages]
    learned = template.learn(
        (0, True, template.traits_of(each, each.tree.body, declared_content(each))) for each in documents
    )
    return blocks_of(*main_content(document(pages[0]), learned))


def test_what_a_site_repeats_around_its_text_is_template():
    layout = """<div><h1>Acme</h1><p>Boats since 1901</p></div>
        <div><h1>Page {0}</h1><p>{1}</p><div><h2>Offers</h2><p>Ask us about our winter prices.</p></div>
        <div><a href="/{0}">On to {0}</a></div></div><div><p>Drawn in {0} ms</p><p>All of this is ours.</p></div>"""
    found = among([layout.format(n, prose(n)) for n in range(5)])
    assert found[:3] == ["Page 0", prose(0), "On to 0"] and "Offers" not in found


@pytest.mark.parametrize(
    "repeated",
    [
        "<p>Install it first:</p><pre>make</pre>",
        '<div class="warning"><p>This deletes your files.</p></div>',
        "<p><b>Warning:</b> this deletes your files.</p>",
        "<table><tr><th>Code<th>Meaning<tr><td>0<td>Done</table>",
        "<p>The same words in the middle.</p><p>{}</p>",
        "<h2>Options</h2><p>{}</p>",
        "<div><div>Price</div><div>{}</div></div>",
    ],
)
def test_content_that_is_repeated_stays(repeated):
    pages = [f"<p>{prose(n)}</p>{repeated.format(prose(-n - 1))}" for n in range(5)]
    assert among(pages) == chosen(pages[0])


def test_copies_of_one_page_and_few_pages_teach_nothing():
    assert among(["<p>Ours</p><p>Same</p>"] * 9 + ["<p>Other</p>"]) == ["Ours", "Same"]
    assert among([f"<p>{prose(n)}</p><p>The same last words</p>" for n in range(3)])[-1] == "The same last words"
