"""The page to paste problems into, and what it is sent of a solved worksheet."""

import io
import re
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from usm.data.rows.row import Row
from usm.data.rows.writing import write_csv
from usm.data.text.decimal_marks import SETTING
from usm.data.text.languages import Writing
from usm.equations.numerals import format_number
from usm.inference.answer_keys.checking import KeyCheck, checked_together
from usm.inference.wording import key_verdict, worded
from usm.report.templates import render, template
from usm.serving.worksheets.reading import SUFFIXES, Worksheet

_SURE, _EVEN = 0.8, 0.5


class Item(NamedTuple):
    """One problem of a worksheet. `key` is as it was written, and empty if there is none."""

    place: int
    row: Row
    key: str
    checked: KeyCheck

    @property
    def read(self) -> list[tuple[str, str | None]]:
        """The text in pieces. A quantity has its value, which is empty if it is in plain digits."""
        if not (problem := self.row.problem):
            return [(self.row.text or self.row.record.raw or "", None)]
        *before, last = problem.between_quantities()
        pieces: list[tuple[str, str | None]] = []
        for text, quantity in zip(before, problem.quantities, strict=True):
            written = problem.text[quantity.start : quantity.end]
            value = format_number(quantity.value)
            is_plain = written == value or re.fullmatch("[0-9,.]+", written)
            pieces += [(text, None), (written, "" if is_plain else value)]
        return [*pieces, (last, None)]

    @property
    def chance(self) -> float:
        """That what the teacher would hand out is right: her key, or else the model's answer."""
        if self.checked.chance_right is not None:
            return self.checked.chance_right
        return self.checked.solution.confidence or 0

    @property
    def doubts(self) -> list[str]:
        """Each reason to look at this problem."""
        row, checked, solution = self.row, self.checked, self.checked.solution
        doubts = [f"No answer: {solution.reason}"] if solution.reason else []
        if checked.is_contradicted:
            doubts.append(key_verdict(checked, self.key))
        elif solution.exact and self.chance < _EVEN:
            doubts.append("This is a guess. It is more likely wrong than right")
        elif solution.exact and self.chance < _SURE:
            doubts.append("The model is not sure of this. Check it")
        if solution.exact and solution.options and not solution.option:
            doubts.append(worded(solution).option)
        doubts += filter(None, (row.warning, row.reason if row.problem else None))
        return list(map(for_the_page, doubts))

    @property
    def cells(self) -> dict[str, Any]:
        solution, right = self.checked.solution, self.checked.chance_right
        return {
            "id": self.row.id,
            "text": self.row.text,
            "answer": solution.answer_text,
            "option": solution.option,
            "equation": solution.equation,
            "confidence": solution.confidence and round(solution.confidence, 2),
            "key": self.key,
            "chance_right": right and round(right, 2),
            "doubts": " ".join(self.doubts),
        }


def page_html(writings: list[Writing], sample: str) -> str:
    names = " or ".join(writing.name for writing in writings)
    values = {"language": names, "sample": sample, "suffixes": SUFFIXES}
    return render("usm.serving", "page.html", "page.js", **values)


def solved_sheet(sheet: Worksheet, checks: Sequence[KeyCheck], name: str | None) -> dict[str, str]:
    """Return the answers as a part of the page, as text to copy, and as a file to download."""
    items = list(map(Item, count(), sheet.rows, sheet.keys, checked_together(checks)))
    doubted = [item for item in items if item.doubts]
    doubted.sort(key=lambda item: (not item.checked.is_contradicted, item.chance))
    html = template("usm.serving", "sheet.html").render(
        name=name,
        items=doubted + [item for item in items if not item.doubts],
        doubted=len(doubted),
        keys=sum(bool(item.key) for item in items),
        contradicted=sum(item.checked.is_contradicted for item in items),
        notes=list(map(for_the_page, sheet.notes)),
        left_out=sheet.left_out,
        worded=worded,
    )
    table = [item.cells for item in items]
    write_csv(file := io.BytesIO(), table, list(table[0]))
    return {
        "html": html,
        "text": "\n\n".join(map(_as_text, items)),
        "csv": file.getvalue().decode(),
    }


def _as_text(item: Item) -> str:
    solution, problem = item.checked.solution, item.row.problem
    options = [f"{label}) {text}" for label, text in (problem.options if problem else ())]
    option = f" (option {solution.option})" if solution.option else ""
    lines = [f"{item.row.id}. {item.row.text}", *options, worded(solution).answer + option]
    return "\n".join(filter(None, [*lines, *item.doubts]))


def for_the_page(message: str) -> str:
    """Make a sentence of it, without the advice that needs a command line."""
    cause, *advice = re.split(
        r"(?=[.;] )", message.replace(f"set {SETTING}", "tick “Decimal comma”")
    )
    kept = cause + "".join(clause for clause in advice if not re.search("--[a-z]|`usm ", clause))
    return f"{kept[:1].upper()}{kept[1:].rstrip('.')}."
