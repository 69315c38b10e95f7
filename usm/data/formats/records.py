"""What every file format is read into."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Formula:
    """A workbook cell that holds a formula, and the value last computed for it."""

    text: str
    value: Any


@dataclass(frozen=True, slots=True)
class Record:
    """One row.

    `number` is the one that the user sees: a line, a sheet's row, or a JSON object's place.
    """

    number: int
    fields: dict[str, Any]
    sheet: str | None = None
    fault: str | None = None


@dataclass
class Records:
    rows: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    commas_in_doubt: bool = False
