"""Gives columns of their own to what JSON and Parquet nest: chats, and labels within objects."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from usm.data.files.columns import Columns
from usm.data.files.formats.chat import with_chat_columns
from usm.data.files.formats.records import RawRow, RawTable

_MOST_LEVELS = 3


def flattened(table: RawTable, columns: Columns) -> RawTable:
    def flatten(record: RawRow) -> RawRow:
        kinds = set(map(type, record.fields.values()))
        record = with_chat_columns(record) if list in kinds else record
        if dict not in kinds:
            return record
        inner = _leaves(record.fields, "", _MOST_LEVELS)
        labels = {name: cell for name, cell in inner if columns.is_nested_label(name)}
        return replace(record, fields=record.fields | labels)

    return table.map_rows(flatten)


def _leaves(fields: Mapping[str, Any], path: str, levels: int) -> Iterator[tuple[str, Any]]:
    for name, cell in fields.items():
        if isinstance(cell, dict) and levels:
            yield from _leaves(cell, f"{path}{name}.", levels - 1)
        elif path:
            yield f"{path}{name}", cell
