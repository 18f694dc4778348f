"""What a limiter says in an answer's headers: Retry-After, and the common spellings of RateLimit."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from crawler.read import fields

_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
_NAMES = frozenset({"retry-after", "ratelimit", *(prefix + "remaining" for prefix in _PREFIXES)})
_NONE_REMAIN = re.compile(r"\b(?:r|remaining)=0(?![\d.])")
_RESET = re.compile(r"\b(?:t|reset)=(\d+)")
_NUMBER = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)")
_BETWEEN_WAITS = re.compile(r"(?<=\d),|(?<=GMT),")  # a date has a comma of its own, after the weekday
_DURATION = re.compile(r"(?:\d{1,9}(?:\.\d{1,9})?(?:ms|[hms])){1,4}")  # as Go writes one: 6m0s
_DURATION_PART = re.compile(r"(?<![\d.])([\d.]++)(ms|[hms])")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_A_DATE = 1e9  # a reset this large is a Unix time, and one a thousand times larger is in milliseconds


def says_to_wait(headers: Mapping[str, str]) -> bool:
    return not _NAMES.isdisjoint(headers) and ("retry-after" in headers or _reset_of_spent_quota(headers) is not None)


def wait_asked(headers: Mapping[str, str], now: float) -> float | None:
    """Retry-After, or else the seconds until a quota that is spent is renewed."""
    if (wait := retry_after(headers, now)) is not None:
        return wait
    value = (_reset_of_spent_quota(headers) or "").strip()
    if (until := _moment(value)) is None:
        reset = _duration(value) if _DURATION.fullmatch(value) else _number(value)
        if reset is None or reset < _A_DATE:
            return reset
        until = reset / 1000 if reset > 1000 * _A_DATE else reset
    return max(0.0, until - (fields.timestamp(headers.get("date", "")) or now))  # clocks differ


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """Seconds to wait: the longest, if a server and its proxy each sent one."""
    value, date = headers.get("retry-after", ""), headers.get("date", "")
    waits = (_wait(each.strip(), date, now) for each in _BETWEEN_WAITS.split(value))
    return max((wait for wait in waits if wait is not None), default=None)


def _wait(value: str, date: str, now: float) -> float | None:
    """A date is measured from the server's own Date, since clocks differ."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), 1e9)
    if (until := fields.timestamp(value)) is None:
        return None
    return max(0.0, until - (fields.timestamp(date) or now))


def _reset_of_spent_quota(headers: Mapping[str, str]) -> str | None:
    """None if some requests remain, or nothing is said of it. Empty if no time is named."""
    for prefix in _PREFIXES:
        if _number(headers.get(prefix + "remaining", "")) == 0:
            return headers.get(prefix + "reset", "")
    combined = headers.get("ratelimit", "")
    if spent := _NONE_REMAIN.search(combined):
        reset = _RESET.search(combined, spent.end()) or _RESET.search(combined)
        return reset[1] if reset else ""
    return None


def _moment(value: str) -> float | None:
    """An ISO 8601 time or an HTTP date."""
    if ":" not in value:  # ISO 8601 would take some plain numbers for dates
        return None
    try:
        moment = datetime.fromisoformat(value.upper().removesuffix(" UTC"))
    except ValueError:
        return fields.timestamp(value)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _duration(value: str) -> float:
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in _DURATION_PART.findall(value))


def _number(value: str) -> float | None:
    return float(match[1]) if (match := _NUMBER.match(value)) else None
