"""Recognises a file's format by its suffix, header or content, and hands it to its reader."""

import re
from dataclasses import replace

from usm.data.files.columns import Columns
from usm.data.files.formats.arrow_file import read_arrow
from usm.data.files.formats.delimited import is_table, read_delimited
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
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected Office file. Save it as XLSX or CSV",
    b"7z\xbc\xaf": "it is a 7z archive. Unpack it, or pack it as ZIP",
    b"Rar!\x1a": "it is a RAR archive. Unpack it, or pack it as ZIP",
    b"\x28\xb5\x2f\xfd": "it is compressed with Zstandard. Unpack it, or pack it with gzip",
    b"%PDF": f"it is a PDF. {NOT_A_TABLE}",
    b"{\\rtf": f"it is an RTF document. {NOT_A_TABLE}",
    b"version https://git-lfs": "it is a Git LFS pointer. Run `git lfs pull`",
}


def read_records(
    content: bytes, columns: Columns, suffix: str = "", encoding: str | None = None
) -> RawTable:
    if content.startswith(b"\xd0\xcf") and "WordDocument".encode("utf-16-le") in content:
        raise DataError(f"it is a Word document. {NOT_A_TABLE}")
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
    if looks_like_json(text) or suffix in (".json", ".jsonl"):
        return flattened(read_json(text, columns), columns)
    if re.match(r"\s*<(?:\?xml|!DOCTYPE|quiz|questestinterop)", text) or (
        suffix == ".xml" and _XML.match(text)
    ):
        return read_xml(text)
    if not is_table(text, columns, suffix):  # a table's cells may hold anything
        if is_gift(text):
            return read_gift(text)
        if _XML.match(text):
            return read_xml(text)
        if is_aiken(text):
            return read_aiken(text)
    return read_delimited(text, columns, suffix)
