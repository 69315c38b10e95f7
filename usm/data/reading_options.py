"""How files and texts are read: one small value, which travels with them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, get_args

from usm.errors import ModelError, SettingsError

DecimalMark = Literal["point", "comma"]
Decoration = Literal["html", "latex", "options", "numbering"]

REVISION = 2
"""Raise it when a plain text comes to give other quantities or words than it did."""

# A vocabulary that holds all the words of a group was built from texts with that decoration.
_TRACES: dict[Decoration, tuple[set[str], ...]] = {
    "html": ({"<", ">", "/"}, {"<", ">", "br"}, {"&", ";", "nbsp"}, {"&", ";", "amp"}),
    "latex": ({"\\", "frac"}, {"\\", "times"}, {"\\", "$"}, {"\\", "%"}, {"\\", "text"}),
    "options": ({"b", "c", "d", ")"}, {"b", "c", "d", "、"}, {"b", "c", "d", "."}),
}


@dataclass(frozen=True, slots=True)
class ReadingOptions:
    """An `encoding` or `decimal_mark` of None is found out from the file.

    `revision` says how quantities are found. `kept` are the decorations that stay in the text.
    """

    revision: int = REVISION
    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    kept: tuple[Decoration, ...] = ()

    def __post_init__(self) -> None:
        if self.revision not in range(1, REVISION + 1):
            raise ModelError(f"This usm has no reader of revision {self.revision}. Upgrade usm.")
        if self.decimal_mark not in (None, *get_args(DecimalMark)):
            raise SettingsError(f"{self.decimal_mark!r} is no decimal mark. Use point or comma.")
        try:
            b"text".decode(self.encoding or "utf-8", errors="replace")
        except (LookupError, ValueError) as error:
            raise SettingsError(
                f"{self.encoding!r} is no known encoding. Try utf-8, gb18030, big5 or cp1252."
            ) from error

    @classmethod
    def of_model(cls, revision: int, words: Collection[str]) -> ReadingOptions:
        """Read as a stored model needs it. `words` is its vocabulary.

        Revision 1 took no decoration off. A model of that revision gains from clean text, unless
        it learned from decorated text, and so expects it.
        """
        known = set(words) if revision == 1 else set()
        kept = (kind for kind, traces in _TRACES.items() if any(each <= known for each in traces))
        return cls(revision, kept=tuple(kept))

    @property
    def for_rereading(self) -> ReadingOptions:
        """The options for a `Problem.text`, which has decimal points whatever its file had."""
        return replace(self, encoding=None, decimal_mark=None)


DEFAULT_READING = ReadingOptions()
