"""The characters that do not show as text: a terminal obeys them, or they reverse the text around them."""

import re

# All but the tab and the line ends.
CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_NO_CONTROL_BYTES = bytes(byte for byte in range(256) if not CONTROL.match(chr(byte)))
_REVERSING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def has_controls(text: str) -> bool:
    """Many times quicker than a search for `CONTROL`."""
    in_latin_1 = text.encode("latin-1", "ignore").translate(None, _NO_CONTROL_BYTES)
    return bool(in_latin_1) or any(character in text for character in _REVERSING)


def escaped(text: str) -> str:
    """With each written out as JSON would write it, so that JSON still means the same."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text) if has_controls(text) else text
