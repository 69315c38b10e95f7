"""The layout whose text says `number0` and whose `Numbers` column gives the values."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from usm.data.files.cells import cell_text
from usm.data.text.decimal_marks import with_points
from usm.data.text.decorations.removal import tidy
from usm.data.text.problem import MAX_CHARACTERS
from usm.data.text.quantity import Quantity
from usm.data.text.reading_options import DecimalMark
from usm.equations.numerals import DECIMAL, decimal_value, format_number
from usm.equations.tree import Expression, Number, Slot, evaluate, map_leaves
from usm.errors import DataError

_PLACEHOLDER = re.compile(r"\bnumber([0-9]{1,3})\b")


class Placeholders(NamedTuple):
    """What `number0` and the others stand for, and where each first stands in the text."""

    values: Sequence[Fraction] = ()
    offsets: Mapping[int, int] = {}

    def resolve(self, equation: Expression, quantities: Sequence[Quantity]) -> Expression:
        """Point each placeholder at the quantity in its place, which tells equal values apart."""

        def resolved(slot: Slot) -> Expression:
            value = evaluate(slot, self.values or [quantity.value for quantity in quantities])
            for index, quantity in enumerate(quantities):
                if quantity.start == self.offsets.get(slot.index) and quantity.value == value:
                    return Slot(index)
            return Number(value)

        return map_leaves(equation, Slot, resolved)


NO_PLACEHOLDERS = Placeholders()


def has_placeholders(text: str) -> bool:
    return len(text) <= MAX_CHARACTERS and bool(_PLACEHOLDER.search(text))


def with_numbers(text: str, cell: Any, mark: DecimalMark | None) -> tuple[str, Placeholders]:
    """Return the problem as a person would have written it, with the numbers put back."""
    values = _parse_numbers(with_points(cell, mark) if isinstance(cell, str) else cell)
    offsets: dict[int, int] = {}
    text, *rest = _PLACEHOLDER.split(with_points(tidy(text), mark))
    for index, following in zip(map(int, rest[::2]), rest[1::2], strict=True):
        if index >= len(values):
            raise DataError(f"the text has number{index}, and a Numbers column does not give it")
        if re.search("[0-9] $", text):
            text += ", "  # or "3 500" could be read as one number
        offsets.setdefault(index, len(text))
        text += format_number(values[index]) + following
    return text, Placeholders(values, offsets)


def _parse_numbers(cell: Any) -> list[Fraction]:
    items = cell if isinstance(cell, list) else re.split(r",? +", cell_text(cell).strip("[]"))
    values = []
    for written in filter(None, map(cell_text, items)):
        if not re.fullmatch(f"-?{DECIMAL}", written):
            raise DataError(f"{written[:40]!r} in Numbers is not a number with a decimal point")
        magnitude = decimal_value(written.removeprefix("-"))
        values.append(-magnitude if written.startswith("-") else magnitude)
    return values
