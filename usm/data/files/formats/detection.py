"""Recognises a file's format by its suffix, header or content, and hands it to its reader."""

import re
from dataclasses import replace

from usm.data.files.columns import Columns
from usm.data.files.formats.arrow_file import read_arrow
from usm.data.files.formats.delimited import TABLE_SUFFIXES, is_table, read_delimited
from usm.data.files.formats.encoding import decode
from usm.data.files.formats.json_file import looks_like_json, read_json
from usm.data.files.formats.nested import flattened
from usm.data.files.formats.quizzes import is_aiken, is_gift, read_aiken, read_gift
from usm.data.files.formats.records import RawTable
from usm.data.files.formats.table import NOT_A_TABLE
from usm.data.files.formats.xml_file import read_xml
from usm.errors import DataError

# Plain text may begin with an HTML tag, which does not make the file XML.
_XML = re.compile(r"\s*<(?!(?:p|div|span|b|i|em|strong|li|h[1-6]|br)[ />])[?!A-Za-z]")
# A table's first cell may open with a bracket too.
_SURELY_JSON = re.compile(r'(?s)[\s\[]*\{\s*"[^"]*"\s*:|.*[}\]]\s*\Z')
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected Office file. Save it as XLSX or CSV",
    b"7z\xbc\xaf": "it is a 7z archive. Unpack it, or pack it as ZIP",
    b"Rar!\x1a": "it is a RAR archive. Unpack it, or pack it as ZIP",
    b"\x28\xb5\x2f\xfd": "it is compressed with Zstandard. Unpack it, or pack it with gzip",
    b"version https://git-lfs": "it is a Git LFS pointer. Run `git lfs pull`",
}

_DOCUMENTS = {  # by suffix, and by content
    "a Word document": (r"\.doc[xm]?", rb"(?s)\xd0\xcf.*W\0o\0r\0d\0D\0o\0c\0u\0m\0e\0n\0t\0"),
    "a PDF": (r"\.pdf", rb"\s*%PDF"),
    "an RTF document": (r"\.rtf", rb"\{\\rtf"),
    "a picture": (r"\.(?:png|jpe?g|heic)", rb"\x89PNG|\xff\xd8\xff"),
}


def read_records(
    content: bytes, columns: Columns, suffix: str = "", encoding: str | None = None
) -> RawTable:
    for kind, (suffixes, opening) in _DOCUMENTS.items():
        if re.fullmatch(suffixes, suffix) or re.match(opening, content):
            raise DataError(f"it is {kind}. {NOT_A_TABLE}")
    for start, reason in _REFUSED.items():
        if content.startswith(start):
            raise DataError(reason)
    if content.startswith(b"PK\x03\x04"):
        from usm.data.files.formats.workbook import read_workbook

        return read_workbook(content, columns)
    if content.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        return flattened(read_arrow(content), columns)
    text, encoding = decode(content, encoding)
    return replace(_read_text(text, columns, suffix), encoding=encoding)


def _read_text(text: str, columns: Columns, suffix: str) -> RawTable:
    if not text.strip():
        return RawTable()
    if suffix == ".gift":
        return read_gift(text)
    is_cell = suffix in TABLE_SUFFIXES and not _SURELY_JSON.match(text)
    if suffix in (".json", ".jsonl") or (looks_like_json(text) and not is_cell):
        return flattened(read_json(text, columns), columns)
    is_declared = re.match(r"\s*<(?:\?xml|!DOCTYPE)", text)
    if is_declared or (suffix == ".xml" and _XML.match(text)):
        return read_xml(text)
    if not is_table(text, columns, suffix):  # a table's cells may hold anything
        if is_gift(text) and not re.match(r"\s*<(?:quiz|questestinterop|assessmentItem)", text):
            return read_gift(text)
        if _XML.match(text):
            return read_xml(text)
        if is_aiken(text):
            return read_aiken(text)
    return read_delimited(text, columns, suffix)
