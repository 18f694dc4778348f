"""Runs a spider through the library: `python running.py SPIDER CONCURRENCY`."""

import sys

import crawler

crawler.run(spider=sys.argv[1], output="out", concurrency=int(sys.argv[2]))
