"""Decodes a text file, whichever of the usual encodings it was saved in."""

import codecs
import re
from contextlib import suppress

from charset_normalizer import from_bytes
from ftfy import fix_encoding
from ftfy.chardata import UTF8_DETECTOR_RE

from usm.errors import DataError

_CHINESE, _WESTERN = ("gb18030", "big5"), "cp1252"
_UNICODE = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
_NOT_TEXT = (
    "it is not text in a usual encoding, or has damaged bytes. Name its encoding (--encoding "
    "utf-8, or data.encoding in a run), or save it as CSV in UTF-8, XLSX, JSON Lines or Parquet"
)


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text and its encoding. A wrong byte becomes U+FFFD, which rejects its row."""
    encoding = encoding or _detect(content)
    text = content.decode(encoding, errors="replace").lstrip("\ufeff")
    if encoding == _WESTERN:  # as UTF-8 with one stray byte seems to be. ftfy restores the rest
        text = UTF8_DETECTOR_RE.sub(_as_damaged, fix_encoding(text))
    text = text.rstrip("\x00\x1a")  # padding, and the end-of-file mark of old exports
    if len(re.findall("[\x00-\x08\x0e-\x1a]", text[:4096])) > len(text[:4096]) / 20:
        raise DataError(_NOT_TEXT)
    return text.replace("\r\n", "\n").replace("\r", "\n"), codecs.lookup(encoding).name


def _detect(content: bytes) -> str:
    # Valid UTF-8 is taken as such, but UTF-16's zero bytes and cp1252's `7×½` are valid by chance.
    if b"\x00" not in content.rstrip(b"\x00") and not re.search(rb"\xd7(?<=[0-9].)", content):
        with suppress(UnicodeDecodeError):
            return "ascii" if content.decode().isascii() else "utf-8"
    match = from_bytes(content, cp_isolation=["ascii", *_UNICODE, *_CHINESE, _WESTERN]).best()
    # A few odd bytes in English are valid Chinese too, in which `3½` is `3陆`.
    if not match or (match.encoding in _CHINESE and from_bytes(content, cp_isolation=[_WESTERN])):
        raise DataError(_NOT_TEXT)
    return match.encoding


def _as_damaged(unrestored: re.Match[str]) -> str:
    """ftfy's pattern also matches sound text, such as `7×½` and the end of `“café” `."""
    return "\ufffd" if len(unrestored[0].replace(" ", "")) > 2 else unrestored[0]
