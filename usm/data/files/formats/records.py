"""What every file format is read into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

NumberedCells = tuple[int, Sequence[Any] | str]
"""A row's number and its cells. A line that could not be split into cells is given whole."""


@dataclass(frozen=True, slots=True)
class Formula:
    """A workbook cell that holds a formula, and the value last computed for it."""

    text: str
    value: Any


@dataclass(frozen=True, slots=True)
class RawRow:
    """One row of a file, with its cells by column name and not yet interpreted.

    `number` is the one that the user sees: a line, a sheet's row, or a JSON object's place. `file`
    names the member of an archive or folder. `fault` says why the row is unusable, and `raw` is
    then the row as it was written.

    `question` is the name of a question in a quiz tool's export, which is skipped unless its answer
    is a number. It may state a `tolerance`, and `other_answers` that earn full credit too.
    """

    number: int
    fields: dict[str, Any]
    sheet: str | None = None
    fault: str | None = None
    file: str | None = None
    raw: str | None = None
    question: str | None = None
    tolerance: Fraction = Fraction(0)
    other_answers: tuple[str, ...] = ()

    @property
    def part(self) -> str | None:
        """The member and the sheet that the row is in, as one name."""
        return "/".join(filter(None, (self.file, self.sheet))) or None

    @property
    def origin(self) -> str:
        named = (("file", self.file), ("sheet", self.sheet))
        return "".join(f"{kind} {name!r}, " for kind, name in named if name)


@dataclass(frozen=True)
class OnDemand:
    """Records that are made anew at each pass, so that a large file's are never all in memory."""

    make: Callable[[], Iterator[RawRow]]

    def __iter__(self) -> Iterator[RawRow]:
        return self.make()


@dataclass
class RawTable:
    """One table. `rows` can be iterated more than once, and `notes` are for the user."""

    rows: Iterable[RawRow] = ()
    notes: list[str] = field(default_factory=list)
    has_semicolons: bool = False  # as its delimiter, which hints at decimal commas
    encoding: str | None = None  # of a text file

    def map_rows(self, change: Callable[[RawRow], RawRow]) -> Self:
        return replace(self, rows=OnDemand(lambda: map(change, self.rows)))


def is_list_of(value: Any, kind: type) -> bool:
    """Say whether the value is a list that is not empty and holds only this type."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)
