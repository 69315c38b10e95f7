"""A file, archive or folder as the tables that it holds."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from usm.data.files.columns import Columns, NoProblemsError
from usm.data.files.formats.archives import Member, check_count, is_hidden, unpack
from usm.data.files.formats.detection import read_records
from usm.data.files.formats.records import RawTable
from usm.errors import DataError, UsmError
from usm.storage.location import Files, Location

_DATA = re.compile(
    r"(?i)(?!readme|licen[sc]e|notice|copying|change|requirements)"
    r"(?:[^.]*|.*\.(?:[ct]sv|txt|gift|jsonl?|ndjson|xml|xlsx?|xlsm|ods|parquet|arrow|feather"
    r"|gz|tgz|bz2|xz|zip|tar))"
)


def read_folder(location: Location) -> Files | None:
    """Return a folder's files by their paths in it, or None if it is no folder.

    A file whose name says that it holds no data is listed, but left empty.
    """
    paths = _paths_below(location)
    if paths is None:
        return None
    paths = [path for path in paths if not is_hidden(path)]
    try:
        check_count(len(paths))
    except DataError as error:
        raise DataError(f"{location}: {error}.") from error
    return {path: (location / path).read() if _is_data(path) else b"" for path in sorted(paths)}


def read_tables(
    content: bytes | Mapping[str, bytes], name: str, columns: Columns, encoding: str | None
) -> tuple[dict[str | None, RawTable], list[str]]:
    """Return each file's records by its name (None for a lone file), and notes on the others."""
    if isinstance(content, bytes):
        members = unpack(name, content)
        if len(members) == 1:
            path, only = members[0]
            return {None: read_records(only, columns, _suffix(path), encoding)}, []
        members = [(path.partition("/")[2], inner) for path, inner in members]
    else:
        members = [member for item in content.items() for member in _unpack_member(*item)]
    tables: dict[str | None, RawTable] = {}
    skipped = []
    for path, inner in sorted(members):
        if path in tables:
            raise DataError(f"it holds {path!r} twice, perhaps packed and unpacked. Remove one")
        if table := _read_member(path, inner, columns, encoding):
            tables[path] = table
        else:
            skipped.append(path)
    if not tables:
        raise DataError("it holds no file with a table of problems. Name the file, to see why")
    return tables, _notes(list(map(str, tables)), skipped)


def _paths_below(location: Location) -> list[str] | None:
    if location.is_local:
        if not os.path.isdir(location.address):
            return None
        found = Path(location.address).rglob("*")
        return [file.relative_to(location.address).as_posix() for file in found if file.is_file()]
    from pyarrow import fs

    file_system, root = location.arrow()
    try:
        if file_system.get_file_info(root).type != fs.FileType.Directory:
            return None
        entries = file_system.get_file_info(fs.FileSelector(root, recursive=True))
    except OSError as error:
        raise UsmError(f"Cannot read {location}: {error.strerror or error}.") from error
    start = root.strip("/")
    paths = [entry.path for entry in entries if entry.is_file]
    return [path.lstrip("/").removeprefix(start).lstrip("/") for path in paths]


def _is_data(path: str) -> bool:
    return bool(_DATA.fullmatch(PurePosixPath(path).name))


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _unpack_member(path: str, content: bytes) -> list[Member]:
    try:
        return unpack(path, content)
    except DataError as error:
        raise DataError(f"file {path!r}: {error}") from error


def _read_member(
    path: str, content: bytes, columns: Columns, encoding: str | None
) -> RawTable | None:
    """Return None for a file without problems. A damaged file may hold some, so it raises."""
    if not _is_data(path):
        return None
    try:
        table = read_records(content, columns, _suffix(path), encoding)
        if not any(row.fault or columns.layout(row.fields).text for row in table.rows):
            return None
    except NoProblemsError:
        return None
    except DataError as error:
        raise DataError(f"file {path!r}: {error}") from error
    table.notes = [f"file {path!r}: {note}" for note in table.notes]
    return table.map_rows(lambda row: replace(row, file=path))


def _notes(read: list[str], skipped: list[str]) -> list[str]:
    notes = [f"{len(read):,} of its files were read: {_listed(read)}"]
    if skipped:
        notes.append(f"these hold no table of problems and were not read: {_listed(skipped)}")
    splits = {part for path in read for part in re.findall("train|test|valid|dev", path.lower())}
    if len(splits) > 1:
        notes.append("its files seem to be a training set and a held-out one, and were read as one")
    return notes


def _listed(paths: list[str]) -> str:
    shown = ", ".join(map(repr, paths[:20]))
    return f"{shown} and {len(paths) - 20:,} more" if len(paths) > 20 else shown
