"""The grammar of answer options: after a question, or alone in a cell."""

import re
from functools import cache
from typing import Any, NamedTuple

_LETTER = "[A-Ha-hＡ-Ｈ]"
# Where two markers fit, the earlier wins.
_MARKERS = {
    "BRACKETED": rf"[(（\[] ?(?:{_LETTER}|[1-8]|i{{1,3}}|i?v) ?[)）\]][.:]?|[①-⑧]",
    "CLOSED": rf"(?<![A-Za-z]){_LETTER}(?: ?[)）]|[.:．、：](?![a-z]\.))|(?<=\s)[1-8][)）]",
    "DASHED": rf"(?<!\S){_LETTER}(?: ?[-–—] |[-–—](?=[$€£]?[0-9]))",
    "BARE": r"(?<=\n)[A-H](?=\s)|(?<=[?0-9%] )[A-H](?= [-$€£]?[0-9])",
    "NUMBERED": r"(?:(?<=\n) *|(?<=[-*+•–\]] ))[1-8](?:[.:]| [-–—]) ",
    "OTHER": r"(?<![^\s?？])[(\[]?[A-Za-z][)\].:](?![a-z]\.)",
}
_ANY = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _MARKERS.items())
_MARKER = re.compile(rf"(?:(?<!\S)[-*+•–] +(?:\[ ?\] )?)?(?:{_ANY})")  # perhaps after a bullet
_CELL_GRAMMAR = r"""
start: _values | "[" _values "]"
_values: [QUOTED | VALUE] (_SEPARATOR [QUOTED | VALUE])*
QUOTED.1: /(?:'[^']*'|"[^"]*")(?=\s*[,;|\]]|\s*$)/
VALUE: /(?!\[)(?:(?!, |\]$)[^;|\n])+/
_SEPARATOR.1: /(?:, |(?<=['"]),|[;|\n]) */
"""
ANY_LETTER = re.compile(_MARKERS["OTHER"])
_LABEL = re.compile(r"[^\W_]+")


class Marker(NamedTuple):
    """`kind` names its pattern. `opening` is where its bullet starts, or else its `start`."""

    kind: str
    label: str
    opening: int
    start: int
    end: int


def find_markers(text: str) -> list[Marker]:
    """Return all that could mark an option. Whether it does depends on the others."""
    markers = []
    for match in _MARKER.finditer(text):
        kind = str(match.lastgroup)
        label = _LABEL.findall(match[kind])[0]
        markers.append(Marker(kind, label, match.start(), *match.span(kind)))
    return markers


def cell_values(cell: str) -> list[str]:
    """Return the texts of `3; 4; 5` or `['3', '4']`, or none unless the whole cell is a list."""
    from lark import UnexpectedInput

    try:
        values = _parser().parse(cell).children
    except UnexpectedInput:
        return []
    return [(value or "").strip("'\" ") for value in values]


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_CELL_GRAMMAR, parser="lalr")
