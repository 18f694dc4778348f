"""Netscape's cookies.txt, as browsers' exporters write it. The standard library's reader rejects most of those."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from crawler.config.files import read_text
from crawler.errors import ConfigError
from crawler.fetch.cookie import CONTROL_CHARACTER, Cookie

_HTTP_ONLY = "#HttpOnly_"
_IMPORTED = "# The rest were imported."
# The standard library wrote the files of older crawl folders. It adds ".local" to a host that has no dot.
_STANDARD_LIBRARYS_MARK = "/rfc/cookie_spec.html"


def read_cookie_file(path: str, *, forgiving: bool = False) -> list[Cookie]:
    """The live cookies."""
    cookies, text, imported = [], read_text(path), False
    for number, line in enumerate(map(str.strip, text.replace("\r\n", "\n").replace("\r", "\n").split("\n")), 1):
        imported |= line == _IMPORTED
        if not line or (line.startswith("#") and not line.startswith(_HTTP_ONLY)):
            continue
        try:
            cookie = _parse_line(line)
        except (ValueError, OverflowError):
            if forgiving:
                continue
            raise ConfigError(
                f"{path}, line {number}: not a cookie. Export cookies in the Netscape format (cookies.txt)"
            ) from None
        if cookie.is_live(time.time()) and not CONTROL_CHARACTER.search(cookie.pair):
            cookies.append(cookie._replace(imported=imported))
    return [*cookies, *_without_local(cookies)] if _STANDARD_LIBRARYS_MARK in text[:200] else cookies


def _parse_line(line: str) -> Cookie:
    columns = line.removeprefix(_HTTP_ONLY).split("\t" if "\t" in line else None, 6)
    domain, subdomains, path, secure, expiry, name, value = (*columns, "")[:7]
    shared = "." in domain.strip(".") and (subdomains.upper() == "TRUE" or domain.startswith("."))
    # The expiry of a session's cookie is empty, 0 or -1, as the writer saw fit.
    expires = max(0, int(float(expiry.strip() or 0))) or None
    domain = domain.lower().lstrip(".").strip("[]")
    return Cookie(name, value, domain, shared, path, secure.upper() == "TRUE", line.startswith(_HTTP_ONLY), expires)


def _without_local(cookies: list[Cookie]) -> list[Cookie]:
    return [
        cookie._replace(domain=cookie.domain.removesuffix(".local").strip("[]"), shared=False)
        for cookie in cookies
        if cookie.domain.partition(".")[2] == "local"
    ]


def write_cookie_file(path: Path, cookies: Iterable[Cookie]) -> None:
    """Only its owner can read it. With no cookies, there is no file."""
    ordered = sorted(cookies, key=lambda each: each.imported)
    lines = [
        f"{_HTTP_ONLY * each.http_only}{each.dotted_domain}\t{str(each.shared).upper()}\t{each.path}"
        f"\t{str(each.secure).upper()}\t{each.expires or 0}\t{each.name}\t{each.value}\n"
        for each in ordered
    ]
    if imported := sum(each.imported for each in ordered):
        lines.insert(-imported, _IMPORTED + "\n")
    if not lines:
        path.unlink(missing_ok=True)
        return
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    draft.write_text("".join(["# Netscape HTTP Cookie File\n", *lines]), encoding="utf-8", errors="replace")
    os.replace(draft, path)
