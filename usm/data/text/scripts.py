"""Digits and percent signs of any script, as ASCII."""

import re
import unicodedata

# The percent signs are all that Unicode names so. Arabic has marks of its own within numbers.
_FOREIGN = re.compile(r"[^\D0-9]|[٪﹪٫٬]")
_MARKS = {"٪": "%", "﹪": "%", "٫": ".", "٬": ","}


def with_ascii_digits(text: str) -> str:
    """Return the text at the same length, so that offsets hold."""
    if text.isascii():
        return text
    return _FOREIGN.sub(lambda sign: _MARKS.get(sign[0]) or str(unicodedata.digit(sign[0])), text)
