"""The scan for URLs in CSS, with tinycss2's whole tokenizer as the referee."""

import random

import pytest
import tinycss2

from crawler.read import css

# Left out, as in a URL with no quotes tinycss2 departs from the standard on them: a backslash before a line's end, and
# two before a bracket.
PIECES = [
    *("url(", "URL(", "url( ", "u\\72 l(", "\\75rl(", "ur\\l(", "myurl(", "#url(", "\\31 url(", "é", "-url(", "@url("),
    *("image-set(", "-webkit-image-set(", "Image-S\\65t(", "offset(", "type(", "var(", "(", ")", ")", ")", ")"),
    *("@import ", "@IMPORT", "@\\69mport", "@importer ", "@media ", "@", "/*", "*/", "/* url(no) */", "/", "*"),
    *(
        '"',
        "'",
        '"a.png"',
        "'b c.png'",
        '"it\'s"',
        '"url(no)"',
        '"/*"',
        '\\"',
        "\\'",
        "\\)",
        "\\(",
        "\\\\x",
        "'a\\\nb'",
    ),
    *(
        "\\41 ",
        "\\0 ",
        "\\110000 ",
        "\\e9\n",
        "c.png",
        "//d/e.png",
        "x",
        " ",
        " ",
        "\n",
        "\r\n",
        "\f",
        "\t",
        ",",
        ";",
        ":",
    ),
]


def by_tokens(tokens, strings_are_urls=False):
    rule = ""
    for token in tokens:
        if token.type in ("whitespace", "comment"):
            continue
        if token.type == "url" or (token.type == "string" and (strings_are_urls or rule == "import")):
            yield token.value
        elif token.type == "function":
            yield from by_tokens(token.arguments, token.lower_name in ("url", "image-set", "-webkit-image-set"))
        elif token.type.endswith("block"):
            yield from by_tokens(token.content)
        rule = token.lower_value if token.type == "at-keyword" else ""


@pytest.mark.parametrize("seed", range(4))
def test_the_scan_finds_what_a_tokenizer_does(seed):
    chance, found = random.Random(seed), 0
    for _ in range(5000):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 14)))
        wanted = list(by_tokens(tinycss2.parse_component_value_list(text)))
        assert [each.href for each in css.mentions(text)] == wanted, text
        found += len(wanted)
    assert found > 300


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('@namespace svg url(http://www.w3.org/2000/svg;v); @namespace "x;"; a{b:url(a.png)}', ["a.png"]),
        ('a{b:image-set("a.png" type("image/png") 1x, url(b.png) 2x);content:"c.png"}', ["a.png", "b.png"]),
        ("a{fill:url(#shape);b:url();c:url(data:image/png;base64,AAAA);d:url('d.png')}", ["d.png"]),
        (r".w-\[url\(no\)\]{b:url(a\ b.png)}", ["a b.png"]),
    ],
)
def test_only_files_are_to_be_fetched(text, wanted):
    assert css.urls(text) == wanted


def test_a_mention_spans_what_the_mirror_must_replace():
    text = "a{b:url( a.png );c:url( 'b.png' )}@import/**/\"c.css\";"
    assert [text[start:end] for start, end, _ in css.mentions(text)] == ["a.png", "'b.png'", '"c.css"']


def test_long_blocks_of_one_length_keep_their_own_urls():
    blocks = {f"{number:03}.png": "a{b:c}" * 300 + f"a{{b:url({number:03}.png)}}" for number in range(600)}
    for _ in range(2):
        for url, block in blocks.items():
            found = css.urls(block)
            assert found == [url]
            found.clear()
