"""What every file format is read into."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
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
    `file` names the member of an archive or folder. `raw` is a faulty row as it was written.
    `question` names one of a quiz tool's export, which is skipped unless its answer is a number.
    Such a question may state a `tolerance`, and have `other_answers` that earn full credit too.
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

    make: Callable[[], Iterator[Record]]

    def __iter__(self) -> Iterator[Record]:
        return self.make()


@dataclass
class Records:
    """`rows` can be gone through more than once."""

    rows: Iterable[Record] = ()
    notes: list[str] = field(default_factory=list)
    commas_in_doubt: bool = False
    encoding: str | None = None  # of a text file
