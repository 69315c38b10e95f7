"""Says which of a file's columns hold the text, the equation, the answer and the id."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product, takewhile

from usm.errors import DataError

# In order of preference. Ape210K's segmented_text splits fractions, so it comes last.
_NAMES = {
    "text": (
        *("originaltext", "text", "squestion", "problem", "problemtext", "wordproblem"),
        *("question", "questiontext", "题目", "问题", "題目", "問題", "problems", "questions"),
        *("problemstatement", "题干", "stem", "query", "prompt", "instruction", "input"),
        *("segmentedtext", "front", "term"),
    ),
    "body": ("body",),
    "table": ("table", "datatable", "tabledata", "表格"),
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
        *("answerindex", "answeridx", "correctindex", "correctanswers", "answervalue"),
    ),
    "solution": (
        *("solution", "solutions", "workedsolution", "steps", "working", "rationale"),
        *("explanation", "response", "completion", "output", "解答", "解析", "back", "definition"),
    ),
    "options": (
        *("options", "choices", "answerchoices", "answeroptions", "选项", "選項"),
        *("optionlist", "choicelist", "answeroptionlist"),
    ),
    "id": ("id", "iindex", "编号", "序号", "questionnumber", "problemnumber", "questionid"),
    "numbers": ("numbers",),
}
_RIVAL_TEXTS = ("text", "problem", "question")
MAPPABLE = ("text", "body", "equation", "answer", "solution", "options", "id")
_OPTION = re.compile("(op|opt|option|choice|alternative|选项|answer|ans|answeroption|)([a-h0-8])")
_REMARK = re.compile(r"\s[-–]\s|\s*[(（\n]")  # as in "Answer 1 - max 75 characters"
_NESTED_LABEL = re.compile("answer|truth|equation|solution")


class NoProblemsError(DataError):
    """A file is sound, but holds no table of problems."""


@dataclass(frozen=True)
class Layout:
    """The column for each role. `table` and `body` precede `text`; `numbers` fills placeholders.

    `solution` is a worked solution in prose. Answer options are either all in the column `options`,
    or one in each of `option_columns`. `doubts` are notes for the user.
    """

    text: str | None = None
    body: str | None = None
    table: str | None = None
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
        if self.table:
            named[self.table] = "body"
        return named | dict.fromkeys(self.option_columns, "options")


class Columns:
    """The usual column names, in any letter case, and those that the user maps to a role.

    `remembered` is an earlier mapping, which applies only where a file has those columns.
    """

    def __init__(
        self, mapping: Mapping[str, str] | None = None, remembered: Mapping[str, str] | None = None
    ) -> None:
        self._mapping = dict(mapping or {})
        taken = set(map(_normal, self._mapping.values()))
        self.names = {
            role: name for role, name in (remembered or {}).items() if _normal(name) not in taken
        } | self._mapping
        if unknown := sorted(set(self._mapping) - set(MAPPABLE)):
            raise DataError(f"{unknown[0]!r} is no column role. Use one of: {', '.join(MAPPABLE)}.")
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._never_text: set[str] = set()

    @property
    def is_mapped(self) -> bool:
        return bool(self._mapping)

    def layout(self, names: Iterable[str]) -> Layout:
        key = tuple(names)
        if key not in self._layouts:
            self._layouts[key] = self._find(key)
        return self._layouts[key]

    def rule_out_as_text(self, name: str) -> None:
        self._never_text.add(name)
        self._layouts.clear()

    def is_nested_label(self, path: str) -> bool:
        """Say whether a dotted path, such as `reward_model.ground_truth`, names a label."""
        is_named = _normal(path) in map(_normal, self.names.values())
        return is_named or bool(_NESTED_LABEL.search(path.rpartition(".")[2].lower()))

    def recognised(self, names: Sequence[str]) -> int:
        """Count the columns with a role; 0 when none holds the text."""
        layout = self._find(names)
        roles = (layout.text, layout.body, layout.equation, layout.answer, layout.id)
        return sum(role is not None for role in roles) if layout.text else 0

    def unmatched(self, names: Sequence[str]) -> list[str]:
        """Return the columns that the user mapped and that are not in `names`."""
        keys = set(map(_normal, names))
        return [name for name in self._mapping.values() if _normal(name) not in keys]

    def missing_text(self, seen: Sequence[str]) -> str:
        wanted = (
            repr(self._mapping["text"]) if "text" in self._mapping else "text, problem or question"
        )
        if self._never_text:
            wanted += f" that holds more than numbers, as {min(self._never_text)!r} does not"
        return (
            f"it has no column named {wanted} (it starts with: {', '.join(seen[:8])}). Add such a "
            "header, or name the column: --column text=NAME, or data.columns.text=NAME in a run"
        )

    def _find(self, names: Sequence[str]) -> Layout:
        exact = {_normal(name): name for name in reversed(names) if name not in self._never_text}
        layout = self._by_names(exact, names)
        if layout.text and layout.answer:
            return layout
        # Try again without the remarks in a template's headings, and without nested labels' paths.
        shortened = {_normal(_short(name)): name for name in exact.values()}
        loose = self._by_names(shortened | exact, names)
        has_label = loose.answer or loose.equation or loose.solution
        return loose if loose.text and has_label else layout

    def _by_names(self, by_normal: Mapping[str, str], names: Sequence[str]) -> Layout:
        mapped = {
            role: by_normal[_normal(name)]
            for role, name in self.names.items()
            if _normal(name) in by_normal
        }
        free = {key: name for key, name in by_normal.items() if name not in mapped.values()}
        found = {
            role: next((free[key] for key in keys if key in free), None)
            for role, keys in _NAMES.items()
        }
        text = None if "text" in mapped else _normal(found["text"] or "")
        if found["numbers"] or text != "question":
            found["body"] = None  # the text column holds the whole problem
        if text == "instruction" and "input" in free:
            found["body"], found["text"] = found["text"], free["input"]  # Alpaca's layout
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
            if name and any(column.startswith(f"{name} (column") for column in names)
        ]
        option_columns = _option_columns(free, has_answer=bool(found["answer"]))
        return Layout(**found, option_columns=option_columns, doubts=tuple(doubts))


def _option_columns(by_normal: Mapping[str, str], *, has_answer: bool) -> tuple[str, ...]:
    """Return a series of columns such as `Option 1`, `Option 2`.

    In a table without an answer column, `answer_1` is a proposed answer and not an option.
    """
    series: dict[str, dict[str, str]] = {}
    for key, name in by_normal.items():
        if (match := _OPTION.fullmatch(key)) and (has_answer or not key.startswith("ans")):
            series.setdefault(match[1], {})[match[2]] = name
    for (stem, by_label), labels in product(series.items(), ("abcdefgh", "012345678", "12345678")):
        if len(run := list(takewhile(by_label.__contains__, labels))) > (1 if stem else 2):
            return tuple(by_label[label] for label in run)
    return ()


def _short(name: str) -> str:
    name = _REMARK.split(name.strip())[0]
    last = name.rpartition(".")[2]
    return last if _NESTED_LABEL.search(last.lower()) else name


def _normal(name: str) -> str:
    """Return a column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold().replace("#", "number")) or name.strip()
