"""Links between the pages of the manual, and to the files beside it."""

import re
from urllib.parse import urlsplit

import pytest
from manual import PAGES, ROOT
from markdown_it import MarkdownIt


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def targets_of(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    addresses = [urlsplit(url) for child in inline if (url := child.attrGet("href") or child.attrGet("src"))]
    return [((page.parent / (url.path or page.name)).resolve(), url.fragment) for url in addresses if not url.scheme]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    headings = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_resolves(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in targets_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    assert {page.resolve() for page in pages} <= {path for path, _ in targets_of(readme)}
