"""The key to a copy that was made with a login. Any user of the machine can reach the port, but only one is told it."""

import secrets

from aiohttp import web

from crawler.serve.addresses import OURS


class Key:
    def __init__(self, port: int) -> None:
        self._secret = secrets.token_urlsafe(16)
        self._cookie = f"crawler-key-{port}"  # browsers do not keep the cookies of two ports apart
        self.path = f"{OURS}key/{self._secret}"

    def is_presented(self, request: web.BaseRequest) -> bool:
        return _is_same(request.raw_path, self.path)

    def is_sent_with(self, request: web.BaseRequest) -> bool:
        """A page's scripts may have set cookies that a strict parser would stumble over."""
        cookies = request.headers.get("Cookie", "").split(";")
        return any(_is_same(cookie.strip(), f"{self._cookie}={self._secret}") for cookie in cookies)

    def hand_over(self, response: web.StreamResponse) -> None:
        response.set_cookie(self._cookie, self._secret, httponly=True, samesite="Lax")


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
