"""The grammar of answer options: after a question, or alone in a cell."""

import re
from functools import cache
from typing import Any, NamedTuple

_LETTER = "[A-Ha-hＡ-Ｈ]"
_MARKERS = {
    "BRACKETED": rf"[(（\[] ?(?:{_LETTER}|[1-8]|i{{1,3}}|i?v) ?[)）\]][.:]?|[①-⑧]",
    "CLOSED": rf"(?<![A-Za-z]){_LETTER}(?: ?[)）]|[.:．、：](?![a-z]\.))|(?<=\s)[1-8][)）]",
    "DASHED": rf"(?<!\S){_LETTER}(?: ?[-–—] |[-–—](?=[$€£]?[0-9]))",
    "BARE": r"(?<=\n)[A-H](?=\s)|(?<=[?0-9%] )[A-H](?= [-$€£]?[0-9])",
    "NUMBERED": r"(?:(?<=\n) *|(?<=[-*+•–\]] ))[1-8](?:[.:]| [-–—]) ",
    "OTHER": r"(?<![^\s?？])[(\[]?[A-Za-z][)\].:](?![a-z]\.)",
}
_ANY = "|".join(_MARKERS.values())
_BULLET = rf"(?<!\S)[-*+•–] +(?:\[ ?\] )?(?={_ANY})"
_GRAMMAR = rf"""
text: TEXT? item*
item: [BULLET] (BRACKETED | CLOSED | DASHED | BARE | NUMBERED | OTHER) TEXT?
BULLET: /{_BULLET}/
TEXT: /(?:(?!{_BULLET}|{_ANY})[\s\S])+/

cell: _values | "[" _values "]"
_values: [QUOTED | VALUE] (_SEPARATOR [QUOTED | VALUE])*
QUOTED.1: /(?:'[^']*'|"[^"]*")(?=\s*[,;|\]]|\s*$)/
VALUE: /(?!\[)(?:(?!, |\]$)[^;|\n])+/
_SEPARATOR.1: /(?:, |(?<=['"]),|[;|\n]) */
"""
ANY_LETTER = re.compile(_MARKERS["OTHER"])
_LABEL = re.compile(r"[^\W_]+")


class Marker(NamedTuple):
    """`kind` is its terminal. `opening` is where its bullet starts, or else its `start`."""

    kind: str
    label: str
    opening: int
    start: int
    end: int


def find_markers(text: str) -> list[Marker]:
    """Return all that could mark an option. Whether it does depends on the others."""
    markers = []
    for item in _parser().parse(text, start="text").find_data("item"):
        bullet, token, *_ = item.children
        label, opening = _LABEL.findall(token)[0], (bullet or token).start_pos
        markers.append(Marker(token.type, label, opening, token.start_pos, token.end_pos))
    return markers


def cell_values(cell: str) -> list[str]:
    """Return the texts of `3; 4; 5` or `['3', '4']`, or none unless the whole cell is a list."""
    from lark import UnexpectedInput

    try:
        values = _parser().parse(cell, start="cell").children
    except UnexpectedInput:
        return []
    return [(value or "").strip("'\" ") for value in values]


@cache
def _parser() -> Any:
    from lark import Lark

    # Where two markers fit, the earlier in the table wins.
    ranked = enumerate(reversed(_MARKERS.items()), start=1)
    terminals = "".join(f"{kind}.{rank}: /{pattern}/\n" for rank, (kind, pattern) in ranked)
    return Lark(_GRAMMAR + terminals, parser="lalr", start=["text", "cell"])
