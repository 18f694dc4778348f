"""The characters that do not show as text: a terminal obeys them, or they reverse the text around them."""

import re

# All but the tab and the line ends.
CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_PLAIN_ASCII = bytes(byte for byte in range(128) if not CONTROL.match(chr(byte)))


def has_controls(text: str) -> bool:
    """Many times quicker than a search of the whole text for `CONTROL`, where most of it is ASCII."""
    return bool(CONTROL.search(text.encode(errors="ignore").translate(None, _PLAIN_ASCII).decode()))


def escaped(text: str) -> str:
    """With each written out as JSON would write it, so that JSON still means the same."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text) if has_controls(text) else text
