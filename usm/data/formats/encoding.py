"""Decodes a text file, whichever of the usual encodings it was saved in."""

import codecs
import re

from usm.errors import DataError

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE = 200_000


def decode(content: bytes) -> str:
    """Bytes that the encoding lacks become U+FFFD, for which their rows are rejected."""
    text = content.decode(_encoding_of(content), errors="replace").lstrip("\ufeff")
    text = text.rstrip("\x00\x1a")  # padding, and the end-of-file mark of old exports
    if len(re.findall("[\x00-\x08\x0e-\x1a]", text[:4096])) > len(text[:4096]) / 20:
        raise DataError("it is not text. Save it as CSV, XLSX, JSON Lines or Parquet")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    even, odd = content[:4096:2].count(0), content[1:4096:2].count(0)
    if max(even, odd) > len(content[:4096]) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    as_utf8 = content.decode("utf-8", errors="replace")
    faults = as_utf8.count("\ufffd")
    sound = len(as_utf8) - len(as_utf8.encode("ascii", errors="ignore")) - faults
    if faults == 0 or sound >= 2 * faults:  # other encodings rarely make valid UTF-8 by chance
        return "utf-8"
    return "gb18030" if _looks_chinese(content) else "cp1252"


def _looks_chinese(content: bytes) -> bool:
    """Windows-1252 often decodes as GB18030 too, but by pairing a high byte with a plain letter."""
    text = content.decode("gb18030", errors="replace")
    wide = re.findall("[^\x00-\x7f]", text)[:_SAMPLE]
    encoded = [character.encode("gb18030") for character in wide if character != "\ufffd"]
    convincing = sum(len(each) == 4 or each[1] > 0x7F for each in encoded)
    return convincing > len(wide) / 2 and len(encoded) > 0.9 * len(wide)
