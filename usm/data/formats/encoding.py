"""Decodes a text file, whichever of the usual encodings it was saved in."""

import codecs
import re

from charset_normalizer import from_bytes

from usm.errors import DataError

_OF_ENGLISH_AND_CHINESE = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
    *("gb18030", "big5", "cp1252"),
]
_NOT_TEXT = (
    "it is not text in a usual encoding. Name its encoding (--encoding, or data.encoding in a "
    "run), or save it as CSV in UTF-8, XLSX, JSON Lines or Parquet"
)


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text and its encoding.

    Bytes that a named encoding lacks become U+FFFD, for which their rows are rejected.
    """
    if encoding is None:
        likeliest = from_bytes(content, cp_isolation=_OF_ENGLISH_AND_CHINESE).best()
        if likeliest is None:
            raise DataError(_NOT_TEXT)
        encoding = likeliest.encoding
    text = content.decode(encoding, errors="replace").lstrip("\ufeff")
    text = text.rstrip("\x00\x1a")  # padding, and the end-of-file mark of old exports
    if len(re.findall("[\x00-\x08\x0e-\x1a]", text[:4096])) > len(text[:4096]) / 20:
        raise DataError(_NOT_TEXT)
    return text.replace("\r\n", "\n").replace("\r", "\n"), codecs.lookup(encoding).name
