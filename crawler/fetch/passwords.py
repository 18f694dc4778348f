"""Answering a site's challenge with Digest or Basic."""

import re
from types import SimpleNamespace
from typing import Any

import aiohttp

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_PARAMETER = rf"[\w*-]++\s*+=\s*+(?:{_QUOTED}|[^\s,]*+)"
# Quoted strings are matched too, so that the word in another challenge's realm is passed over.
_DIGEST = re.compile(rf"{_QUOTED}?|(?:^|,)\s*+(digest\s++(?:{_PARAMETER}[\s,]*+)++)", re.I)


def authenticator(user_and_password: str, refusal: aiohttp.ClientResponse) -> aiohttp.ClientMiddlewareType:
    user, _, password = user_and_password.partition(":")
    if _digest_challenge(refusal):
        return _Digest(user, password)

    async def basic(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.headers["Authorization"] = aiohttp.encode_basic_auth(user, password)
        return await send(request)

    return basic


def _digest_challenge(response: aiohttp.ClientResponse) -> str:
    challenges = ",".join(response.headers.getall("WWW-Authenticate", ()))
    return next(filter(None, _DIGEST.findall(challenges)), "").rstrip(", ")


class _Digest(aiohttp.DigestAuthMiddleware):
    """aiohttp's own looks only at a response's first challenge."""

    def _authenticate(self, response: aiohttp.ClientResponse) -> bool:
        headers = {"www-authenticate": _digest_challenge(response)}
        narrowed: Any = SimpleNamespace(status=response.status, url=response.url, headers=headers)
        return super()._authenticate(narrowed)
