"""Where one owner's domain ends, by the Public Suffix List. The list is loaded when it is first needed."""

import ipaddress
from functools import cache
from typing import Any


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def registered_domain(host: str) -> str:
    return host if is_address(host) else str(_list().privatesuffix(host) or host)


def is_public_suffix(domain: str) -> bool:
    return bool(_list().is_public(domain))


@cache
def _list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
