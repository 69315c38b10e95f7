"""How files and texts are read: one small value, which travels with them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

from usm.errors import SettingsError

DecimalMark = Literal["point", "comma"]
KeysAre = Literal["values", "places_from_0", "places_from_1"]
Decoration = Literal["html", "latex", "markdown", "options", "lists", "numbering"]

REVISION = 4
"""Raise it when a text comes to give other quantities or words than it did."""


@dataclass(frozen=True, slots=True)
class ReadingOptions:
    """An `encoding`, `decimal_mark` or `keys_are` of None is detected from the file.

    `revision` says how quantities are found. `kept` are the decorations that stay in the text.
    """

    revision: int = REVISION
    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    kept: tuple[Decoration, ...] = ()
    keys_are: KeysAre | None = None

    def __post_init__(self) -> None:
        if self.decimal_mark not in (None, *get_args(DecimalMark)):
            raise SettingsError(f"{self.decimal_mark!r} is no decimal mark. Use point or comma.")
        if self.keys_are not in (None, *(kinds := get_args(KeysAre))):
            raise SettingsError(f"--keys-are {self.keys_are}: use one of {', '.join(kinds)}.")
        try:
            b"text".decode(self.encoding or "utf-8", errors="replace")
        except (LookupError, ValueError) as error:
            raise SettingsError(
                f"{self.encoding!r} is no known encoding. Try utf-8, gb18030, big5 or cp1252."
            ) from error


DEFAULT_READING = ReadingOptions()

# The revision that first took each decoration off, and the words that it leaves in a vocabulary.
_TRACES: dict[Decoration, tuple[int, set[str]]] = {
    "html": (2, {"<", "nbsp", "amp", "quot"}),
    "latex": (2, {"\\", "{"}),
    "options": (2, {"b", "ｂ", ")", "）", "ii", "②"}),
    "markdown": (3, {"*", "#", "`", "|"}),
    "lists": (3, {"•", "b", "g", "-", "*"}),
}


def reading_for(revision: int, words: Collection[str]) -> ReadingOptions:
    """Return the options for a model that has this vocabulary and this reader revision.

    An older model gains from having decorations removed, unless it was trained on decorated texts:
    then it loses most of its right answers. So a decoration is kept when in doubt.
    """
    kept = [
        kind
        for kind, (since, traces) in _TRACES.items()
        # A pretrained encoder's vocabulary says nothing of what the model learned from.
        if revision < since and (traces.intersection(words) or not words)
    ]
    # A model trained on numbered questions expects the number, which no vocabulary shows.
    if revision == 1:
        kept.append("numbering")
    return ReadingOptions(revision, kept=tuple(kept))
