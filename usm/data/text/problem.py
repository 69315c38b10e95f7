"""A problem, and a problem with its label."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from usm.data.text.decimal_marks import with_points
from usm.data.text.decorations.options import AnswerOptions
from usm.data.text.decorations.removal import tidy, undecorated
from usm.data.text.first_revision import first_quantities
from usm.data.text.lexicons import lexicon_of
from usm.data.text.number_words import with_lexicon
from usm.data.text.quantities import find_quantities, second_quantities
from usm.data.text.quantity import Quantity
from usm.data.text.reading_options import DEFAULT_READING, REVISION, ReadingOptions
from usm.data.text.scripts import HAN, LATIN, icu, main_script, segments
from usm.equations.notation import slot_token
from usm.equations.tree import Expression
from usm.errors import DataError

Language = Literal["en", "zh"]
"""Whose rules and resources serve a text. Any language but Chinese takes those of English."""

MAX_CHARACTERS = 5_000
MAX_QUANTITIES = 100

_EARLIER_READERS = {1: first_quantities, 2: second_quantities, 3: second_quantities}
_HAN = re.compile("[\u4e00-\u9fff]+")
_ENGLISH_WORD = re.compile(r"n't|\w+?(?=n't)|'(?:s|d|ll|re|ve|m)\b|\w+|\S")
_ACCENTS = re.compile("[\u0300-\u036f]")
# The marks that end clauses in other scripts, as those that solvers know.
_CLAUSE_ENDS = str.maketrans("।॥۔።؟،؛", "....?,;")


class Vectors(Protocol):
    """Where a frozen encoder's vectors for a problem are stored."""

    def read(self) -> NDArray[np.float16]:
        """Return [words, width]."""


@dataclass(frozen=True)
class Problem:
    """A problem's text and nothing of its solution: the type of the unlabeled pool.

    `text` is plain: it has no decorations and no decimal commas, so `from_plain` reads it again
    without its file. `options` are the answers that a multiple-choice question offered; solvers
    never see them. `vectors` are a frozen encoder's for its words, once they have been read.
    Readers before revision 4 know no `script`.
    """

    id: str
    text: str
    language: Language
    quantities: tuple[Quantity, ...]
    script: str | None = field(default=None, kw_only=True, compare=False, repr=False)
    options: AnswerOptions = field(default=(), kw_only=True, compare=False, repr=False)
    vectors: Vectors | None = field(default=None, kw_only=True, compare=False, repr=False)

    @classmethod
    def from_text(
        cls, text: str, id: str = "", reading: ReadingOptions = DEFAULT_READING
    ) -> Problem:
        _check_length(text)
        try:
            plain, options = _plain(text, reading)
            return cls.from_plain(plain, id, reading.revision, options)
        except DataError:
            if reading.revision > 1:
                raise
            # Revision 1 removed no decorations, so its models must read texts with faulty ones.
            return cls.from_plain(tidy(text), id, reading.revision)

    @classmethod
    def from_plain(
        cls, text: str, id: str = "", revision: int = REVISION, options: AnswerOptions = ()
    ) -> Problem:
        if not text:
            raise DataError("the text is empty")
        if re.search("[\ufffd\ud800-\udfff]", text):
            raise DataError(
                "the text has damaged characters; save the file as UTF-8, "
                "or name its encoding: --encoding, or data.encoding in a run"
            )
        language: Language = "zh" if is_chinese(text) else "en"
        find = _EARLIER_READERS.get(revision, find_quantities)
        quantities = find(text, chinese=language == "zh")
        script = None
        if revision not in _EARLIER_READERS:
            script = HAN if language == "zh" else main_script(text)
        if language == "en" and script not in (None, LATIN):
            icu("breakers")  # if `words` could not be split later, refuse the text now
        if script and (lexicon := lexicon_of(text, script)):
            quantities = with_lexicon(text, quantities, lexicon)
        if len(quantities) > MAX_QUANTITIES:
            raise DataError(f"the text is over the limit of {MAX_QUANTITIES} quantities")
        return cls(id, text, language, quantities, script=script, options=options)

    @property
    def values(self) -> tuple[Fraction, ...]:
        return tuple(quantity.value for quantity in self.quantities)

    @property
    def has_words(self) -> bool:
        """Bare arithmetic is in no language, whatever `language` says."""
        is_latin = self.language == "en" and self.script in (None, LATIN)
        return not is_latin or bool(re.search(r"[^\W\d_]{2}", self.text))

    def between_quantities(self) -> list[str]:
        """Return the text before each quantity, and then the text after the last."""
        starts = [0, *(quantity.end for quantity in self.quantities)]
        ends = [*(quantity.start for quantity in self.quantities), len(self.text)]
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]

    def split(self, piece: str) -> list[str]:
        """Cut a piece of the text into lower-case words."""
        piece = piece.lower().replace("’", "'")
        if self.language == "zh":
            import rjieba

            return [word for word in rjieba.cut(piece) if word.strip()]
        if self.script not in (None, LATIN):
            return [word for word in segments(piece.translate(_CLAUSE_ENDS)) if word.strip()]
        # An accent that joins no letter, such as the dot that "İ" leaves, would cut its word.
        return _ENGLISH_WORD.findall(_ACCENTS.sub("", piece) if self.script else piece)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The lower-case words, with each quantity as its slot: `N0`, `N1`."""
        first, *pieces = self.between_quantities()
        words = self.split(first)
        for index, (quantity, piece) in enumerate(zip(self.quantities, pieces, strict=True)):
            words.append(slot_token(index))
            if quantity.is_percent:
                words.append("%")
            words += self.split(piece)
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
    """Say whether one of `Problem.words` is a slot. All other words are in lower case."""
    return word.startswith("N")


def _plain(text: str, reading: ReadingOptions) -> tuple[str, AnswerOptions]:
    text, options = undecorated(text, reading)
    if mark := reading.decimal_mark:
        options = tuple(option._replace(text=with_points(option.text, mark)) for option in options)
        text = with_points(text, mark)
    _check_length(text)  # removing markup can lengthen a text, which must stay readable
    return text, options


def _check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise DataError(f"the text is over the limit of {MAX_CHARACTERS:,} characters")


def is_chinese(text: str) -> bool:
    """A Chinese name in an English sentence does not make it Chinese."""
    if text.isascii():
        return False
    return sum(map(len, _HAN.findall(text))) > len(re.findall("[A-Za-z]{3,}", text))
