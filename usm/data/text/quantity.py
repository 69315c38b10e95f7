"""A number in a problem's text."""

from dataclasses import dataclass, replace
from fractions import Fraction

from usm.equations.numerals import fraction_parts

PERCENT = Fraction(1, 100)


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number in a text, at `text[start:end]`.

    `scale` is the factor that follows the digits: 1/100 in `15%`, 12 in `3 dozen`.
    `parts` are the numbers that an equation may spell it with: 2 and 5 for `2/5`.
    """

    value: Fraction
    start: int
    end: int
    scale: Fraction | None = None
    parts: tuple[Fraction, ...] = ()
    in_words: bool = False

    @classmethod
    def from_words(cls, value: Fraction, start: int, end: int) -> "Quantity":
        parts = tuple(map(Fraction, value.as_integer_ratio())) if value.denominator > 1 else ()
        return cls(value, start, end, parts=parts, in_words=True)

    @classmethod
    def from_fraction(cls, written: str, start: int, end: int) -> "Quantity":
        whole, numerator, denominator = fraction_parts(written)
        value = whole + numerator / denominator
        parts = (whole, numerator, denominator, *map(Fraction, value.as_integer_ratio()))
        return cls(value, start, end, parts=parts)

    def scaled(self, scale: Fraction) -> "Quantity":
        parts = (self.value, scale, 1 / scale)
        return replace(self, value=self.value * scale, scale=scale, parts=parts)

    def overlaps(self, other: "Quantity") -> bool:
        return self.start < other.end and other.start < self.end

    @property
    def is_percent(self) -> bool:
        return self.scale is not None and self.scale == PERCENT  # comparing a fraction is slow

    @property
    def kind(self) -> str:
        """How it is written: `percent`, `whole`, `fraction` or `decimal`."""
        if self.is_percent:
            return "percent"
        return "whole" if self.value.denominator == 1 else "fraction" if self.parts else "decimal"
