"""A problem, and a problem with its label."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

from usm.data.quantities import Quantity, find_quantities
from usm.equations.notation import slot_token
from usm.equations.tree import Expression
from usm.errors import DataError

Language = Literal["en", "zh"]

MAX_CHARACTERS = 5_000
MAX_QUANTITIES = 100

_HAN = re.compile("[\u4e00-\u9fff]")
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"
)
# A no-break space inside a number groups its thousands, so it stays.
_SPACE = re.compile(r"(?!(?<=[0-9])[\u00a0\u202f\u2009][0-9]{3}(?![0-9]))\s+")
_ENGLISH_WORD = re.compile(r"n't|\w+?(?=n't)|'(?:s|d|ll|re|ve|m)\b|\w+|\S")


@dataclass(frozen=True)
class Problem:
    """A problem's text and nothing of its solution: the type of the unlabeled pool."""

    id: str
    text: str
    language: Language
    quantities: tuple[Quantity, ...]

    @classmethod
    def from_text(cls, text: str, id: str = "") -> Problem:
        if len(text) > MAX_CHARACTERS:
            raise DataError(f"the text is over the limit of {MAX_CHARACTERS:,} characters")
        text = tidy(text)
        if not text:
            raise DataError("the text is empty")
        if re.search("[\ufffd\ud800-\udfff]", text):
            raise DataError("the text has damaged characters; save the file again as UTF-8")
        language: Language = "zh" if _is_chinese(text) else "en"
        quantities = find_quantities(text, chinese=language == "zh")
        if len(quantities) > MAX_QUANTITIES:
            raise DataError(f"the text is over the limit of {MAX_QUANTITIES} quantities")
        return cls(id, text, language, quantities)

    @property
    def values(self) -> tuple[Fraction, ...]:
        return tuple(quantity.value for quantity in self.quantities)

    def between_quantities(self) -> list[str]:
        """Return the text before each quantity, and then the text after the last."""
        starts = [0, *(quantity.end for quantity in self.quantities)]
        ends = [*(quantity.start for quantity in self.quantities), len(self.text)]
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The lower-case words, with each quantity as its slot: `N0`, `N1`."""
        first, *pieces = self.between_quantities()
        words = split_words(first, self.language)
        for index, (quantity, piece) in enumerate(zip(self.quantities, pieces, strict=True)):
            words += [
                slot_token(index),
                *["%"] * quantity.is_percent,
                *split_words(piece, self.language),
            ]
        return tuple(words)

    @cached_property
    def quantity_positions(self) -> tuple[int, ...]:
        """Where in `words` each quantity stands."""
        return tuple(place for place, word in enumerate(self.words) if is_quantity(word))


@dataclass(frozen=True)
class Example:
    """A problem to learn from. Its equation has slots for the problem's quantities."""

    problem: Problem
    equation: Expression


def is_quantity(word: str) -> bool:
    """Say so of one of `Problem.words`, where all else is in lower case."""
    return word.startswith("N")


def tidy(text: str) -> str:
    """Remove what differs between two savings of one text: spacing and invisible characters."""
    return _SPACE.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text))).strip()


def split_words(text: str, language: Language) -> list[str]:
    text = text.lower().replace("’", "'")
    if language == "en":
        return _ENGLISH_WORD.findall(text)
    import rjieba

    return [word for word in rjieba.cut(text) if word.strip()]


def _is_chinese(text: str) -> bool:
    """A Chinese name in an English sentence does not make it Chinese."""
    return not text.isascii() and len(_HAN.findall(text)) > len(re.findall("[A-Za-z]{3,}", text))
