"""TLS as a browser does it, for the origins that need that.

Every origin is first tried with Python's defaults. One whose handshake fails is tried with Chromium's ciphers and
without the strictness that Python 3.13 added, and then with the issuers that its certificate says where to fetch.
Every try is verified, and a fetched certificate is only ever a link in a chain to a root that was trusted before.
"""

import asyncio
import contextlib
import ssl
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp

from crawler import limits
from crawler.config import Settings
from crawler.errors import ConfigError
from crawler.model import Response

Context = ssl.SSLContext | bool  # as aiohttp takes it: True is its own default, and False checks nothing

# For TLS 1.2. Security level 1 allows the 1,024-bit RSA keys that Chromium does, but no SHA-1 in a certificate.
_CHROMIUM_CIPHERS = (
    "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE-RSA-AES128-SHA:ECDHE-RSA-AES256-SHA"
    ":AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:@SECLEVEL=1"
)
_LEGACY_SERVER_CONNECT = 4  # for servers older than RFC 5746; `ssl` names it only from Python 3.12
_ISSUER_UNKNOWN = (2, 20, 21)  # OpenSSL's codes


def tls_context(settings: Settings) -> Context:
    """What each origin is first tried with."""
    return _trusting(settings.ca_file) if settings.ca_file and not settings.insecure else not settings.insecure


def _trusting(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError:
            raise ConfigError(f"ca_file {ca_file} holds no PEM certificate") from None
    return context


def _browser_like(settings: Settings, fetched: list[bytes]) -> ssl.SSLContext:
    context = _trusting(settings.ca_file)
    if settings.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.verify_flags &= ~(ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN)
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_ciphers(_CHROMIUM_CIPHERS)
    for certificate in fetched:
        context.load_verify_locations(cadata=certificate)
    context.sslobject_class = type("Handshake", (_Handshake,), {"fetched": fetched})
    return context


class _Handshake(ssl.SSLObject):
    """`ssl` has one store for roots and intermediates alike, so it is here that they are told apart."""

    fetched: list[bytes]
    _sslobj: Any  # its chains are public only from Python 3.13

    def do_handshake(self) -> None:
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            vars(error)["sent"] = _as_der(self._sslobj.get_unverified_chain())
            raise
        if self.fetched and _as_der(self._sslobj.get_verified_chain())[-1] in self.fetched:
            refusal = ssl.SSLCertVerificationError()
            refusal.verify_code, refusal.verify_message = 0, "its chain ends in a root that is not trusted"
            raise refusal


def _as_der(chain: list[Any] | None) -> list[bytes]:
    return [ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in chain or ()]


class Handshakes:
    def __init__(self, settings: Settings, download: Callable[[str], Awaitable[Response]]) -> None:
        """`download` goes the way of any request: through the proxy, and past the guard on private addresses."""
        self.contexts: dict[str, ssl.SSLContext] = {}  # of the origins that the first try does not suit
        self._settings = settings
        self._download = download
        self._shared: ssl.SSLContext | None = None  # by all that need no certificate fetched
        self._fetched: dict[str, list[bytes]] = defaultdict(list)
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def mend(self, origin: str, tried: ssl.SSLContext | None, error: aiohttp.ClientConnectorError) -> bool:
        """After a connection failed: whether `contexts` now has another one to try."""
        cause = error.__cause__ or error
        # Some servers turn down a list of ciphers by hanging up.
        if not origin.startswith("https:") or not isinstance(cause, ssl.SSLError | ConnectionResetError):
            return False
        if tried is None:
            self._shared = self._shared or _browser_like(self._settings, [])
            self.contexts.setdefault(origin, self._shared)
        elif isinstance(cause, ssl.SSLCertVerificationError) and cause.verify_code in _ISSUER_UNKNOWN:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._settings.timeout), self._turns[origin]:
                    if self.contexts[origin] is tried:  # else another request has seen to it
                        await self._fetch_issuer(origin, vars(cause).get("sent", []))
        return self.contexts[origin] is not tried

    async def _fetch_issuer(self, origin: str, sent: list[bytes]) -> None:
        from crawler.fetch import certificates

        fetched = self._fetched[origin]
        if len(fetched) >= limits.FETCHED_CERTIFICATES:
            return
        for url in certificates.missing_issuer_urls([*sent, *fetched])[: limits.FETCHED_CERTIFICATES]:
            found = certificates.intermediates_in((await self._download(url)).body.data)
            if new := [each for each in found if each not in fetched]:
                fetched += new[: limits.FETCHED_CERTIFICATES]
                with contextlib.suppress(ssl.SSLError):  # OpenSSL cannot read one of them
                    self.contexts[origin] = _browser_like(self._settings, fetched.copy())
                return
