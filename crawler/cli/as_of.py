"""The flag by which a command looks at an earlier time."""

from argparse import ArgumentParser


def add_as_of(parser: ArgumentParser) -> None:
    help = "the folder as it stood after refresh N (0 is the first crawl), or at the end of a day such as 2026-03-31"
    parser.add_argument("--as-of", metavar="N|DATE", help=help)
