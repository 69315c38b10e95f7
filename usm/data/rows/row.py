"""One record of a file, as far as it could be read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from usm.data.files.formats.records import RawRow
from usm.data.text.problem import Problem
from usm.data.text.twins import TwinKeys, twin_keys
from usm.equations.answer import Answer, Compound, same_answer, values_of
from usm.equations.numerals import format_number, rounding_tolerance
from usm.equations.tree import Expression
from usm.errors import DataError


@dataclass(slots=True)
class Row:
    """What could be read of one record.

    `equation` has slots, `value` is what it comes to, and `answer` is the stated answer or,
    failing that, `value`. `tolerance` is how far a stated answer may have been rounded.
    A rejected row has a `reason`, and keeps whatever else was sound. `unusable_answer` quotes
    a stated answer that is no number, such as a name. A skipped row is a quiz's question of another
    kind.
    """

    record: RawRow
    id: str
    text: str = ""
    problem: Problem | None = None
    equation: Expression | None = None
    value: Answer | None = None
    answer: Fraction | Compound | None = None
    reason: str | None = None
    warning: str | None = None
    tolerance: Fraction = Fraction(0)
    is_skipped: bool = False
    unusable_answer: str = ""
    _twin_keys: TwinKeys | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def twin_keys(self) -> TwinKeys:
        """They are zero if the text was not read."""
        if self.problem and not self._twin_keys:
            self._twin_keys = twin_keys(self.problem)
        return self._twin_keys or TwinKeys(0, 0)

    @property
    def is_scored(self) -> bool:
        """Say whether accuracies count the row: it has a label of any kind, or was rejected."""
        is_rejected = self.reason is not None and not self.is_skipped
        return self.answer is not None or bool(self.unusable_answer) or is_rejected

    @property
    def is_key(self) -> bool:
        """Say whether its label is an answer key alone."""
        return self.answer is not None and not self.equation and not self.reason

    @property
    def place(self) -> str:
        return f"{self.record.origin}row {self.record.number}"

    @property
    def disagrees(self) -> bool:
        return self.value is not None and self.answer is not None and not self.accepts(self.value)

    @property
    def is_rounded(self) -> bool:
        """Say whether the equation gives the answer only at the answer's own precision."""
        if self.value is None or self.answer is None:
            return False
        return self.accepts(self.value) and not same_answer(self.value, self.answer)

    def accepts(self, value: Answer) -> bool:
        """Say whether the value is the answer, at the precision to which that is stated."""
        return self.answer is not None and same_answer(value, self.answer, self.tolerance)

    def as_key(self) -> "Row":
        """Return the row with only its answer, as in a question bank without equations."""
        assert self.answer is not None
        digits = map(format_number, values_of(self.answer))
        tolerance = self.tolerance or max(map(rounding_tolerance, digits))
        record = replace(self.record, fields={})
        return Row(
            record, self.id, self.text, self.problem, answer=self.answer, tolerance=tolerance
        )

    def pass_over_answer(self, quoted: str, cause: object) -> None:
        self.unusable_answer = quoted
        self.warn(f"the answer {quoted} was not used: {cause}")

    def warn(self, warning: str) -> None:
        self.warning = f"{self.warning}; also, {warning}" if self.warning else warning


def scored_rows(name: str, rows: Sequence[Row]) -> list[Row]:
    if all(row.answer is None for row in rows):
        raise DataError(f"{name} has no answer or equation to score against. Add either column.")
    return [row for row in rows if row.is_scored]
