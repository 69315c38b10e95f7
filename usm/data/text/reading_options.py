"""How files and texts are read: one small value, which travels with them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from usm.errors import SettingsError

DecimalMark = Literal["point", "comma"]
Decoration = Literal["html", "latex", "options", "numbering"]

REVISION = 2
"""Raise it when a plain text comes to give other quantities or words than it did."""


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
        if self.decimal_mark not in (None, *get_args(DecimalMark)):
            raise SettingsError(f"{self.decimal_mark!r} is no decimal mark. Use point or comma.")
        try:
            b"text".decode(self.encoding or "utf-8", errors="replace")
        except (LookupError, ValueError) as error:
            raise SettingsError(
                f"{self.encoding!r} is no known encoding. Try utf-8, gb18030, big5 or cp1252."
            ) from error


DEFAULT_READING = ReadingOptions()
