"""The class that a user's spider extends."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crawler.spider.request import Request

logger = logging.getLogger("crawler.spider")


class Spider:
    """Say where to start, and write `parse(self, response)` to yield items and Requests."""

    name: str = ""
    start_urls: Sequence[str] = ()
    allowed_domains: Sequence[str] = ()  # besides the sites of the start URLs; subdomains count
    custom_settings: Mapping[str, Any] = {}
    handle_httpstatus_list: Sequence[int] = ()  # error statuses that go to the callback all the same
    pipelines: Sequence[Any] = ()
    middleware: Sequence[Any] = ()
    logger = logger

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        """Each `-a name=value` becomes an attribute."""
        self.name = name or self.name
        vars(self).update(arguments)

    def start_requests(self) -> Iterable[Request]:
        return map(Request, self.start_urls)

    def log(self, message: object, level: int = logging.DEBUG) -> None:
        self.logger.log(level, message)
