"""The words that a model reads and the symbols that it writes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any

from usm.data.text.problem import Example
from usm.equations.notation import Tokens, leaf_of, slot_token
from usm.equations.numerals import format_number
from usm.equations.tree import ARITHMETIC, UNKNOWNS, Number, Operation, Slot, walk

PADDING, UNKNOWN = 0, 1
END = "<end>"


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...] = ("<padding>", "<unknown>", END)
    cues: tuple[str, ...] = ("<padding>",)
    constants: tuple[str, ...] = ()
    extras: dict[str, Any] = field(default_factory=dict)  # see `Solver.extras`
    operators: tuple[str, ...] = ARITHMETIC  # and then the others that were taught

    @property
    def has_systems(self) -> bool:
        """If so, `constants` also has the unknowns, which a decoder treats as it does constants."""
        return "=" in self.operators

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(constant for constant in self.constants if constant not in UNKNOWNS)

    def longest(self, max_length: int) -> int:
        """Return the most tokens in an equation. Systems need twice as many as expressions."""
        return 2 * max_length if self.has_systems else max_length

    def with_words(self, texts: Iterable[Iterable[str]], min_count: int) -> Vocabulary:
        """Append the new words that are frequent enough. Known words keep their ids."""
        return replace(self, words=_extended(self.words, texts, min_count))

    def with_cues(self, texts: Iterable[Iterable[str]], min_count: int) -> Vocabulary:
        return replace(self, cues=_extended(self.cues, texts, min_count))

    def word_ids(self, words: Sequence[str]) -> list[int]:
        return list(map(self._word_ids.get, words, repeat(UNKNOWN)))

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def cue_ids(self) -> dict[str, int]:
        return {cue: index for index, cue in enumerate(self.cues)}


def _extended(
    known: tuple[str, ...], texts: Iterable[Iterable[str]], min_count: int
) -> tuple[str, ...]:
    counts = Counter(word for text in texts for word in text)
    frequent = {word for word, count in counts.items() if count >= min_count}
    return (*known, *sorted(frequent.difference(known)))


def frequent_constants(examples: Iterable[Example], min_count: int) -> tuple[str, ...]:
    nodes = (node for example in examples for node in walk(example.equation))
    counts = Counter(node.value for node in nodes if isinstance(node, Number))
    return tuple(format_number(value) for value in sorted(counts) if counts[value] >= min_count)


def frequent_operators(examples: Iterable[Example], min_count: int) -> tuple[str, ...]:
    nodes = (node for example in examples for node in walk(example.equation))
    counts = Counter(node.operator for node in nodes if isinstance(node, Operation))
    return tuple(operator for operator in sorted(counts) if counts[operator] >= min_count)


class Symbols:
    """The ids of a decoder's output tokens: its fixed tokens first, then the slots."""

    def __init__(self, fixed: Sequence[str]) -> None:
        self.fixed = tuple(fixed)
        self._ids = {token: index for index, token in enumerate(fixed)}

    def ids(self, tokens: Tokens) -> tuple[int, ...]:
        return tuple(
            self._ids[token] if token in self._ids else self._slot_id(token) for token in tokens
        )

    def tokens(self, ids: Sequence[int]) -> Tokens:
        count = len(self.fixed)
        return tuple(self.fixed[id] if id < count else slot_token(id - count) for id in ids)

    def _slot_id(self, token: str) -> int:
        slot = leaf_of(token)
        if not isinstance(slot, Slot):
            raise KeyError(f"{token!r} is not among the solver's symbols")
        return len(self.fixed) + slot.index
