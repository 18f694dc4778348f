"""Where one owner's domain ends, by the Public Suffix List. The list is loaded when it is first needed."""

import ipaddress
from functools import cache
from typing import Any


def registered_domain(host: str) -> str:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return str(_list().privatesuffix(host) or host)
    return host


def is_public_suffix(domain: str) -> bool:
    return bool(_list().is_public(domain))


@cache
def _list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
