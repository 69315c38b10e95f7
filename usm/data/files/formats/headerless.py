"""Names the columns of a table without a header, by what they hold."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, takewhile
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns
from usm.data.files.formats.records import Formula, NumberedCells, OnDemand, RawTable
from usm.data.files.formats.table import HEADER_SEARCH_ROWS, named_rows
from usm.data.text.question import is_question

_NO_HEADER = "it has no header, so its columns were named by what they hold"

_WORDS = re.compile(r"(?:\S+[ \xa0]+){3}\S|[\u4e00-\u9fff]{4}")
_ASKS = re.compile(r"[0-9?？]|[.。．]\W*$")
_TELLS_A_STORY = re.compile(r"[.。．]\W*$|[0-9][^0-9]+[0-9]")
_NUMBER = re.compile(r"[-$€£(]*[0-9][0-9.,]*(?:/[0-9]+)?\)? ?%?(?: \(?[A-Za-z ]{1,20}\)?)?|[A-E]")
_SUM = re.compile(
    r"(?=.*[0-9)%] ?[-+*/×÷^=] ?[0-9(.])(?:[xX] ?=)?[-+*/×÷^=0-9.,;%()\[\] xr]+|[a-z_]+\(.*\)"
)
_WORKED = re.compile(r"[-+*/×÷^0-9.,%()$€£ x]+= ?[-$€£]?[0-9][^?？]*")
_NAME = re.compile(r"[A-Za-z_-]*[0-9][\w-]*")


def is_problem(text: str) -> bool:
    return bool(_WORDS.search(text[:300]) and _ASKS.search(text[:5000]))


def kind_of(cell: Any) -> str:
    """Return `text`, `equation`, `number`, `solution`, `name` or `other`, or "" for a blank."""
    text = cell.text if isinstance(cell, Formula) else cell_text(cell)
    if not text:
        return ""
    if "####" in text or "\\boxed" in text:
        return "solution"
    if len(text) < 300 and _SUM.fullmatch(text):
        return "equation"
    if len(text) < 60 and _NUMBER.fullmatch(text) and not is_problem(text):
        return "number"
    if _WORKED.fullmatch(text[:300]):
        return "solution"
    return "text" if is_problem(text) else "name" if _NAME.fullmatch(text[:60]) else "other"


def read_headerless(
    rows: Callable[[], Iterable[NumberedCells]],
    columns: Columns,
    sheet: str | None = None,
    *,
    is_table: bool = True,
    least_width: int = 1,
) -> RawTable | None:
    """Return None unless one column holds problems, from the first row below any titles.

    Where the delimiter may be a sentence's own comma (`is_table` is false), the problems must be
    whole sentences, and another column must hold labels or ids.
    """
    sample = {
        number: cells
        for number, cells in islice(rows(), HEADER_SEARCH_ROWS)
        if not isinstance(cells, str) and any(map(cell_text, cells))
    }
    titles = _titles(sample)
    body = [cells for number, cells in sample.items() if number not in titles]
    header = _infer_header(body, columns, is_table) if body else None
    if header is None or len(header) < least_width:
        return None
    notes = [f"{title[:60]!r} was taken for a title and was not read" for title in titles.values()]
    records = OnDemand(
        lambda: named_rows(header, (row for row in rows() if row[0] not in titles), sheet)
    )
    return RawTable(records, [_NO_HEADER, *notes])


def _titles(sample: dict[int, Sequence[Any]]) -> dict[int, str]:
    """Return the lone cells above a table of several columns, by the numbers of their rows."""
    filled = {number: list(filter(None, map(cell_text, row))) for number, row in sample.items()}
    above = list(takewhile(lambda number: _is_title(filled[number]), filled))
    below = list(filled.values())[len(above) :]
    has_columns = sum(len(cells) > 1 for cells in below) > len(below) / 2
    return {number: filled[number][0] for number in above} if has_columns else {}


def _is_title(cells: list[str]) -> bool:
    """`Grade 3 word problems` is one. A problem that lacks its label is a lone cell too."""
    if len(cells) > 1 or re.search("[=?？]", cells[0]) or is_question(cells[0]):
        return False
    return not (is_problem(cells[0]) and _TELLS_A_STORY.search(cells[0]))


def _infer_header(
    filled: Sequence[Sequence[Any]], columns: Columns, is_table: bool
) -> list[str] | None:
    lengths = Counter(map(len, filled))
    width = max(lengths) if is_table else lengths.most_common(1)[0][0]
    kinds = [_column_kind(filled, place) for place in range(width)]
    header = [f"column {place + 1}" for place in range(width)]
    texts = [place for place, kind in enumerate(kinds) if kind == "text"]
    choices = _choice_columns(filled, texts[0], width) if len(texts) == 1 else {}
    if columns.is_mapped:
        mapped = columns.layout(header).roles
        header = [
            name if name in mapped else choices.get(at, name) for at, name in enumerate(header)
        ]
        if len(texts) == 1 and "text" not in mapped.values() and header[texts[0]] not in mapped:
            header[texts[0]] = "text"
        return header if mapped and columns.recognised(header) else None
    if len(texts) == 2 and [_asks(filled, place) for place in texts] == [True, False]:
        kinds[texts[1]] = "solution"  # the back of a flash card
    if kinds.count("text") != 1:
        return None
    text = kinds.index("text")
    if text >= len(filled[0]) or kind_of(filled[0][text]) != "text":
        return None  # the first row is a header, with names that we do not know
    if not is_table and width > 1:
        ends = [cell_text(row[text])[-1:] in ".?。．？!=" for row in filled if len(row) > text]
        if sum(ends) <= len(ends) / 2 or not {"equation", "number", "solution", "name"} & {*kinds}:
            return None
    header[text] = "text"
    if text and kinds[0] in ("number", "name"):
        header[0] = "id"
    if choices:
        return [choices.get(place, name) for place, name in enumerate(header)]
    for kind, role in {"equation": "equation", "number": "answer", "solution": "solution"}.items():
        places = [at for at, held in enumerate(kinds) if held == kind and header[at] != "id"]
        if len(places) == 1:  # with several such columns, the label could be any of them
            header[places[0]] = role
    return header


def _choice_columns(rows: Sequence[Sequence[Any]], text: int, width: int) -> dict[int, str]:
    """Name a column of letters as the key, and those between it and the text as the options.

    If the key comes straight after the text, the options follow it.
    """
    for key in range(text + 1, width):
        cells = [cell for row in rows if key < len(row) and (cell := cell_text(row[key]))]
        options = range(text + 1, key) if key > text + 1 else range(key + 1, width)
        letters = dict(zip(options, "abcdefgh", strict=False))
        keys = sum(cell.strip("().").lower() in letters.values() for cell in cells)
        if len(options) == len(letters) > 1 and keys > 0.8 * len(cells):
            return {key: "answer"} | {at: f"option {letter}" for at, letter in letters.items()}
    return {}


def _asks(rows: Sequence[Sequence[Any]], place: int) -> bool:
    ends = [cell_text(row[place])[-1:] in ("?", "？") for row in rows if place < len(row)]
    return sum(ends) > len(ends) / 2


def _column_kind(rows: Sequence[Sequence[Any]], place: int) -> str:
    kinds = Counter(filter(None, (kind_of(row[place]) for row in rows if place < len(row))))
    return kinds.most_common(1)[0][0] if kinds else ""
