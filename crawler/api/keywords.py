"""The settings as keywords, for type checkers. Do not edit it: scripts/write_keywords.py writes it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict


class Keywords(TypedDict, total=False):
    config: str | os.PathLike[str] | None
    urls: str | Sequence[str]
    urls_file: str | os.PathLike[str] | None
    output: str | os.PathLike[str] | None
    concurrency: int | Literal["auto"] | None
    delay: float | str
    timeout: float | str
    retries: int
    scope: str
    include: str | Sequence[str]
    exclude: str | Sequence[str]
    assets: bool
    external_assets: bool
    also: str | Sequence[str]
    max_depth: int | Literal["none"] | None
    max_pages: int | Literal["none"] | None
    max_pages_per_site: int | Literal["none"] | None
    max_time: float | str | None
    max_file_size: int | str | None
    ignore_robots: bool
    views: bool
    release: str | Sequence[str]
    accept_changes: bool
    quick: bool
    keep: int | Literal["all"] | None
    content: str | None
    drop: str | Sequence[str]
    user_agent: str
    robots_agent: str | None
    cookies: str | os.PathLike[str] | None
    auth: str | Mapping[str, str] | None
    proxy: str | None
    ca_file: str | os.PathLike[str] | None
    insecure: bool
    spider: Any
    render: str
    wait_for: str | None
    click: str | Sequence[str]
    chromium: str | os.PathLike[str] | None
    ray: str | None
    headers: Mapping[str, str | Mapping[str, str]]
    spider_args: Mapping[str, str | Mapping[str, str]]
    scrapy_settings: Mapping[str, str | Mapping[str, str]]
    login: Mapping[str, Any] | None
    extract: Sequence[Mapping[str, Any]]
