"""Content security policies: ours keeps a page to the copy, and the site's keep inert what was inert on the site."""

import base64
import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping

from crawler.serve.addresses import OURS, Addresses

REPORTS = f"{OURS}blocked"
NONCE = secrets.token_urlsafe(12)  # of the script that the server adds; no saved file can hold it

_LOCAL = "'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_HASHES = ("sha256", "sha384", "sha512")
_NOT_HOSTS = ("'", "data:", "blob:")  # how such sources start


def ours(frames: Iterable[str] = (), ancestors: Iterable[str] = ()) -> str:
    """The browser is to load nothing from the live site or any other, and to tell us what it was kept from."""
    directives = [
        ["default-src", _LOCAL],
        ["frame-src", "'self' data: blob:", *frames],
        ["form-action", "'self'"],
        ["frame-ancestors", "'self'", *ancestors],
        ["report-uri", REPORTS],
    ]
    return "; ".join(" ".join(words) for words in directives)


def of_site(header: str, in_markup: list[str], addresses: Addresses, changed: Mapping[bytes, bytes]) -> Iterator[str]:
    """What a file's own policies say of running code, for the addresses that the code has here.

    `changed` holds each inline script that the server has altered, by what it was.
    """
    for policy in header.split(","):
        directives = _parse(policy)
        if "sandbox" in directives:
            yield " ".join(["sandbox", *directives["sandbox"]])
    for directives in map(_parse, [*header.split(","), *in_markup]):
        for name in ("script-src", "object-src") if "default-src" in directives else ():
            directives.setdefault(name, directives["default-src"])
        kept = [
            " ".join([name, *_translated(name, sources, addresses, changed)])
            for name, sources in directives.items()
            if name.startswith(("script-src", "object-src"))
        ]
        if kept:
            yield "; ".join(kept)


def _parse(policy: str) -> dict[str, list[str]]:
    """Of two directives with one name, the first counts. A word that no header could hold is no source."""
    directives = [part.split() for part in reversed(policy.split(";"))]
    return {
        name.lower(): [word for word in words if word.isascii() and word.isprintable() and "," not in word]
        for name, *words in filter(None, directives)
        if name.isascii() and name.replace("-", "").isalpha()
    }


def _translated(name: str, sources: list[str], addresses: Addresses, changed: Mapping[bytes, bytes]) -> list[str]:
    found = [_local_source(source, addresses) for source in sources if source.lower() != "'none'"]
    for old, new in changed.items():
        found += [_hash(kind, new) for kind in _HASHES if _hash(kind, old) in sources]
    if name in ("script-src", "script-src-elem"):
        # A nonce would switch 'unsafe-inline' off, unless another nonce or a hash has done so already.
        is_strict = any(source.lower().startswith(("'nonce-", "'sha", "'strict-dynamic")) for source in sources)
        allows_inline = "'unsafe-inline'" in map(str.lower, sources) and not is_strict
        found.append(f"{addresses.here}{OURS}page.js" if allows_inline else f"'nonce-{NONCE}'")
    return list(dict.fromkeys(found)) or ["'none'"]


def _local_source(source: str, addresses: Addresses) -> str:
    if source.lower().startswith(_NOT_HOSTS):
        return source
    host, _, path = source.rpartition("//")[2].lower().partition("/")
    if host == "*" or host.endswith(":") or addresses.is_home(f"//{host}"):
        return f"{addresses.here}/{source[-len(path) :]}" if path else "'self'"
    takes_in_home = host.startswith("*.") and addresses.home.endswith(host[1:])
    return "'self'" if takes_in_home else addresses.here + OURS


def _hash(kind: str, script: bytes) -> str:
    return f"'{kind}-{base64.b64encode(hashlib.new(kind, script).digest()).decode()}'"
