"""Bytes to links. Nothing here does I/O."""


class OverLimit(Exception):
    """The document is past one of `crawler.limits`; the message says which."""
