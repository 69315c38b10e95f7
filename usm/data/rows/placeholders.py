"""The layout whose text says `number0` and whose `Numbers` column gives the values."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.text.decimal_marks import with_points
from usm.data.text.decorations.removal import tidy
from usm.data.text.problem import MAX_CHARACTERS
from usm.data.text.quantity import Quantity
from usm.data.text.reading_options import DecimalMark
from usm.equations.numerals import DECIMAL, decimal_value, format_number
from usm.equations.tree import Expression, Number, Operation, Slot, Unknown, evaluate
from usm.errors import DataError

_PLACEHOLDER = re.compile(r"\bnumber([0-9]{1,3})\b")


class Placeholders:
    """`text` is the problem as a person would have written it, with the numbers put back."""

    def __init__(self, text: str, numbers: Any, mark: DecimalMark | None = None) -> None:
        self.text = text
        self._values: list[Fraction] = []
        self._offsets: dict[int, int] = {}
        if len(text) <= MAX_CHARACTERS and _PLACEHOLDER.search(text):
            numbers = with_points(numbers, mark) if isinstance(numbers, str) else numbers
            self._values = _parse_numbers(numbers)
            self._put_back(with_points(tidy(text), mark))

    def _put_back(self, text: str) -> None:
        self.text, *rest = _PLACEHOLDER.split(text)
        for index, following in zip(map(int, rest[::2]), rest[1::2], strict=True):
            if index >= len(self._values):
                raise DataError(
                    f"the text has number{index}, and a Numbers column does not give it"
                )
            if re.search("[0-9] $", self.text):
                self.text += ", "  # or "3 500" could be read as one number
            self._offsets.setdefault(index, len(self.text))
            self.text += format_number(self._values[index]) + following

    def resolve(self, equation: Expression, quantities: Sequence[Quantity]) -> Expression:
        """Point each placeholder at the quantity in its place, which tells equal values apart."""
        if isinstance(equation, Number | Unknown):
            return equation
        if isinstance(equation, Operation):
            left = self.resolve(equation.left, quantities)
            return Operation(equation.operator, left, self.resolve(equation.right, quantities))
        value = evaluate(equation, self._values or [quantity.value for quantity in quantities])
        for index, quantity in enumerate(quantities):
            if quantity.start == self._offsets.get(equation.index) and quantity.value == value:
                return Slot(index)
        return Number(value)


def _parse_numbers(cell: Any) -> list[Fraction]:
    items = cell if isinstance(cell, list) else re.split(r",? +", cell_text(cell).strip("[]"))
    values = []
    for written in filter(None, map(cell_text, items)):
        if not re.fullmatch(f"-?{DECIMAL}", written):
            raise DataError(f"{written[:40]!r} in Numbers is not a number with a decimal point")
        magnitude = decimal_value(written.removeprefix("-"))
        values.append(-magnitude if written.startswith("-") else magnitude)
    return values
