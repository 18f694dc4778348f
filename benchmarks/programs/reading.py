"""Reads the text of every saved page through the library: `python reading.py DIR`."""

import sys

import crawler

print(sum(len(page.text) for page in crawler.open_folder(sys.argv[1]).pages()))
