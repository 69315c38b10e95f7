"""Says which of a file's columns hold the text, the equation, the answer and the id."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from usm.errors import DataError

# In order of preference. Ape210K's segmented_text splits fractions, so it comes last.
_NAMES = {
    "text": (
        *("originaltext", "text", "squestion", "problem", "problemtext", "wordproblem"),
        *("question", "questiontext", "题目", "问题", "題目", "問題", "problems", "questions"),
        *("problemstatement", "题干", "stem", "query", "prompt", "instruction", "input"),
        "segmentedtext",
    ),
    "body": ("body",),
    "equation": (
        *("equation", "lequations", "formula", "equations", "expression", "算式", "方程"),
        *("annotatedformula", "linearformula", "goldequation", "solutionequation", "expr", "eq"),
        *("eqn", "calculation", "numbersentence", "列式", "表达式", "公式"),
    ),
    "answer": (
        *("answer", "ans", "lsolutions", "answers", "答案", "finalanswer", "finalans"),
        *("correctanswer", "goldanswer", "expectedanswer", "numericanswer", "answernumber"),
        *("answerkey", "groundtruth", "correctoption", "correct", "gold", "target", "result"),
        *("正确答案", "参考答案", "标准答案", "结果", "得数", "label"),
    ),
    "solution": (
        *("solution", "solutions", "workedsolution", "steps", "working", "rationale"),
        *("explanation", "response", "completion", "output", "解答", "解析"),
    ),
    "options": ("options", "choices", "answerchoices", "answeroptions", "选项", "選項"),
    "id": ("id", "iindex", "编号", "序号"),
    "numbers": ("numbers",),
}
_RIVAL_TEXTS = ("text", "problem", "question")
MAPPABLE = ("text", "body", "equation", "answer", "solution", "options", "id")
_OPTION = re.compile("(?:option|choice|选项)?([a-h])")


class NoProblemsError(DataError):
    """A file is sound, but holds no table of problems."""


@dataclass(frozen=True)
class Layout:
    """The column for each role. `body` comes before `text`; `numbers` fills its placeholders.

    `solution` is worked, in prose. `options` holds them all; `option_columns` hold one each.
    """

    text: str | None = None
    body: str | None = None
    equation: str | None = None
    answer: str | None = None
    solution: str | None = None
    options: str | None = None
    id: str | None = None
    numbers: str | None = None
    option_columns: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def roles(self) -> dict[str, str]:
        """The role of each column that has one."""
        named = {getattr(self, role): role for role in _NAMES if getattr(self, role)}
        return named | dict.fromkeys(self.option_columns, "options")


class Columns:
    """The usual column names, in any letter case, and those that the user maps to a role.

    `remembered` is an earlier mapping, which applies only where a file has those columns.
    """

    def __init__(
        self, mapping: Mapping[str, str] | None = None, remembered: Mapping[str, str] | None = None
    ) -> None:
        self._mapping = dict(mapping or {})
        taken = set(map(_key, self._mapping.values()))
        self.names = {
            role: name for role, name in (remembered or {}).items() if _key(name) not in taken
        } | self._mapping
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
            role: by_key[_key(name)] for role, name in self.names.items() if _key(name) in by_key
        }
        free = {key: name for key, name in by_key.items() if name not in mapped.values()}
        found = {
            role: next((free[key] for key in keys if key in free), None)
            for role, keys in _NAMES.items()
        }
        if found["numbers"] or _key(found["text"] or "") != "question" or "text" in mapped:
            found["body"] = None  # the text column holds the whole problem
        if "text" not in mapped and _key(found["text"] or "") == "instruction" and "input" in free:
            found["body"], found["text"] = found["text"], free["input"]  # Alpaca's layout
        found |= mapped
        lettered = {it[1]: name for key, name in free.items() if (it := _OPTION.fullmatch(key))}
        option_columns = tuple(
            map(lettered.__getitem__, takewhile(lettered.__contains__, "abcdefgh"))
        )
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
        return Layout(
            **found,
            option_columns=option_columns if len(option_columns) > 2 else (),
            doubts=tuple(doubts),
        )


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()
