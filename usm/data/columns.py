"""Says which of a file's columns hold the text, the equation, the answer and the id."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from usm.errors import DataError

# In order of preference. Ape210K's segmented_text splits fractions, so it comes last.
_NAMES = {
    "text": (
        *("originaltext", "text", "squestion", "problem", "problemtext", "wordproblem"),
        *("question", "questiontext", "题目", "问题", "problems", "questions", "segmentedtext"),
    ),
    "body": ("body",),
    "equation": ("equation", "lequations", "formula", "equations", "expression", "算式", "方程"),
    "answer": ("answer", "ans", "lsolutions", "answers", "答案"),
    "id": ("id", "iindex", "编号", "序号"),
    "numbers": ("numbers",),
}
_RIVAL_TEXTS = ("text", "problem", "question")
MAPPABLE = ("text", "body", "equation", "answer", "id")


@dataclass(frozen=True)
class Layout:
    """The column for each role. `body` comes before `text`; `numbers` fills its placeholders."""

    text: str | None = None
    body: str | None = None
    equation: str | None = None
    answer: str | None = None
    id: str | None = None
    numbers: str | None = None
    doubts: tuple[str, ...] = ()


class Columns:
    """The usual column names, in any letter case, and those that the user maps to a role."""

    def __init__(self, mapping: Mapping[str, str] | None = None) -> None:
        self._mapping = dict(mapping or {})
        if unknown := sorted(set(self._mapping) - set(MAPPABLE)):
            raise DataError(f"{unknown[0]!r} is no column role. Use one of: {', '.join(MAPPABLE)}.")
        self._layouts: dict[tuple[str, ...], Layout] = {}

    @property
    def is_mapped(self) -> bool:
        return bool(self._mapping)

    def layout(self, names: Sequence[str]) -> Layout:
        key = tuple(names)
        if key not in self._layouts:
            self._layouts[key] = self._find(key)
        return self._layouts[key]

    def recognised(self, names: Sequence[str]) -> int:
        """Count the columns with a role; 0 when none holds the text."""
        layout = self._find(names)
        roles = (layout.text, layout.body, layout.equation, layout.answer, layout.id)
        return sum(role is not None for role in roles) if layout.text else 0

    def unmatched(self, names: Sequence[str]) -> list[str]:
        """Return the mapped columns that are not among these."""
        keys = set(map(_key, names))
        return [name for name in self._mapping.values() if _key(name) not in keys]

    def missing_text(self, seen: Sequence[str]) -> str:
        wanted = (
            repr(self._mapping["text"]) if "text" in self._mapping else "text, problem or question"
        )
        return (
            f"it has no column named {wanted} (it starts with: {', '.join(seen[:8])}). Add such a "
            "header, or name the column: --column text=NAME, or data.columns.text=NAME in a run"
        )

    def _find(self, names: Sequence[str]) -> Layout:
        by_key = {_key(name): name for name in reversed(names)}
        mapped = {
            role: by_key[_key(name)] for role, name in self._mapping.items() if _key(name) in by_key
        }
        free = {key: name for key, name in by_key.items() if name not in mapped.values()}
        found = {
            role: next((free[key] for key in keys if key in free), None)
            for role, keys in _NAMES.items()
        }
        if found["numbers"] or _key(found["text"] or "") != "question" or "text" in mapped:
            found["body"] = None  # the text column holds the whole problem
        found |= mapped
        rivals = [free[key] for key in _RIVAL_TEXTS if key in free and "text" not in mapped]
        doubts = [
            f"the text was read from {found['text']!r}, not {rival!r}; "
            "map text or body to change that"
            for rival in rivals
            if rival != found["text"]
        ]
        doubts += [
            f"two columns are named {name!r}; the first was read"
            for name in found.values()
            if name and any(other.startswith(f"{name} (column") for other in names)
        ]
        return Layout(**found, doubts=tuple(doubts))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()
