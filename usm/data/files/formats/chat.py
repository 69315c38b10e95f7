"""Chat logs: the user's message is the problem, and the assistant's its solution."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from usm.data.files.formats.records import RawRow, is_list_of

_COLUMNS = ("messages", "conversations", "conversation", "prompt", "completion")
_ROLES = {"user": "question", "human": "question"}
_ROLES |= dict.fromkeys(["assistant", "gpt", "model", "bot"], "solution")


def is_chat(fields: Mapping[str, Any]) -> bool:
    return any(_are_messages(fields[name]) for name in _COLUMNS if name in fields)


def _are_messages(cell: Any) -> bool:
    return is_list_of(cell, dict) and all("role" in item or "from" in item for item in cell)


def with_chat_columns(record: RawRow) -> RawRow:
    """Add the columns `question` and `solution`, unless the row has its own."""
    if not is_chat(record.fields):
        return record
    said: dict[str, list[str | None]] = {"question": [], "solution": []}
    for cell in filter(_are_messages, (record.fields.get(name, []) for name in _COLUMNS)):
        for message in cell:
            if role := _ROLES.get(str(message.get("role") or message.get("from")).lower()):
                said[role].append(_content(message.get("content", message.get("value"))))
    fault = None
    if len(said["question"]) != 1:
        fault = "its chat does not have exactly one message from the user; give each problem a row"
    elif said["question"] == [None]:
        fault = "its chat has a picture or another part that is not text; write that out"
    added = {role: texts[-1] if texts else None for role, texts in said.items()}
    return replace(record, fields=added | record.fields, fault=fault)


def _content(content: Any) -> str | None:
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None
