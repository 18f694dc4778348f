"""What a browser's request says of who is asking, and for what."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

from aiohttp import web

from crawler.serve.addresses import Addresses


@dataclass(frozen=True)
class Asking:
    request: web.BaseRequest
    addresses: Addresses  # of the port that it came to

    @property
    def destination(self) -> str:
        return self.request.headers.get("Sec-Fetch-Dest", "")

    @property
    def is_navigation(self) -> bool:
        """Whether the answer will be shown as a document, in a tab or a frame."""
        mode = self.request.headers.get("Sec-Fetch-Mode")
        return mode == "navigate" if mode else self.request.headers.get("Accept", "").startswith("text/html")

    @property
    def is_by_script(self) -> bool:
        return self.destination in ("script", "empty")

    @property
    def is_from_outside(self) -> bool:
        """Whether a page that is not of this copy sent it. Any page that is open in the browser can."""
        headers = self.request.headers
        if relation := headers.get("Sec-Fetch-Site"):
            return relation not in ("same-origin", "none")
        sender = headers.get("Origin") or headers.get("Referer") or self.addresses.here
        return not f"{sender}/".startswith(f"{self.addresses.here}/")

    @property
    def typed_words(self) -> str:
        """What a reader may have typed into the form that made its query: the first value that holds a letter."""
        pairs = parse_qsl(self.request.raw_path.partition("?")[2][:2000])
        values = (value for name, value in pairs if not name.startswith(("utm_", "_")))
        return next((value for value in values if any(map(str.isalpha, value))), "")
