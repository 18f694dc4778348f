"""A page's main content as plain text, for telling what a page says, and whether two pages say the same."""

from crawler.read.content import main_content
from crawler.read.content.text import blocks_of
from crawler.read.html import Document


def main_blocks(page: Document) -> list[str]:
    """One run of text for each paragraph, cell, heading, list item and code block. Only code keeps its spacing."""
    content = main_content(page)
    return blocks_of(*content) if content else []
