"""The process that reads one document: its kind is the argument, its bytes come on stdin, its Contents go to stdout."""

import contextlib
import sys

import msgspec

from crawler import limits
from crawler.markdown.documents import Contents
from crawler.markdown.kinds import OFFICE, PDF


def _contents(kind: str, body: bytes) -> Contents:
    if kind == PDF:
        from crawler.markdown.documents import pdf

        return pdf.contents_of(body)
    from crawler.markdown.documents import office

    return office.contents_of(body) if kind == OFFICE else office.contents_of_markdown(body.decode())


def _limit_this_process() -> None:
    """The limit on time also ends it if the command that started it is killed."""
    if sys.platform != "win32":
        import resource

        most = {resource.RLIMIT_DATA: limits.DOCUMENT_MEMORY, resource.RLIMIT_CPU: limits.DOCUMENT_SECONDS + 1}
        for name, value in {**most, resource.RLIMIT_CORE: 0}.items():
            with contextlib.suppress(ValueError, OSError):  # it is lower already
                resource.setrlimit(name, (value, value))


if __name__ == "__main__":
    _limit_this_process()
    sys.stdout.buffer.write(msgspec.msgpack.encode(_contents(sys.argv[1], sys.stdin.buffer.read())))
