"""The short cut to a title must give what the parser gives."""

import random

from crawler.read.html import Document, title_of

_PIECES = [
    *("<!DOCTYPE html>", '<html lang="en">', "<head>", "\n ", "<meta charset=utf-8>", "<title> A\n b </title>"),
    *("<TITLE>c > d</title>", "<title>e &amp; é</title>", "<title></title>", '<link href="x>y">', "<header>"),
    *('<meta content="><title>no</TITLE>">', "<meta a='><title>no</TITLE>'>", "<!-- <title>no</TITLE> -->"),
]


def test_any_head_gives_the_parsers_title():
    chance = random.Random(1)
    for _ in range(2000):
        head = "".join(chance.choices(_PIECES, k=chance.randrange(6))).encode()
        kind = "text/html; charset=utf-8"
        assert title_of(head, kind) == Document.from_bytes("http://h/", head, kind).title, head
