"""The content of a page is found in a tree of bounded depth."""

import pytest

from crawler.markdown.page import read
from crawler.read.content import main_content
from crawler.read.content.template import Template
from crawler.read.html import Document


@pytest.mark.parametrize("opening", ["<div class='note title'>", "<span class=lineno>", "<table><tr><td>", "<ul><li>"])
def test_a_deep_page_is_flattened_and_keeps_its_text_in_order(opening):
    page = Document("http://site.test/", "".join(f"{opening}w{n} <i>x</i> " for n in range(1500)) + "</div>end")
    text = page.tree.body.text()
    main_content(page)
    assert page.tree.css_first(" > ".join("*" * 300)) is None
    assert page.tree.body.text() == text


def test_what_stands_in_each_of_many_unclosed_boxes_stays_whole():
    row = "<div><p>See <a href=/{0}><b>part</b> {0}</a>.</p><ul><li>one<li>two</ul>"
    page = Document("http://site.test/", "<main>" + "".join(map(row.format, range(600))))
    expected = "\n\n".join(f"See [**part** {n}](http://site.test/{n}).\n\n- one\n- two" for n in range(600))
    assert read(page, Template())[0].markdown == expected
