"""CSV and its relatives, and plain text with one problem a line."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from usm.data.files.columns import Columns, NoProblemsError
from usm.data.files.formats.headerless import is_problem, read_headerless
from usm.data.files.formats.quizzes import is_aiken, is_blackboard, read_blackboard
from usm.data.files.formats.records import OnDemand, RawRow, RawTable
from usm.data.files.formats.table import HEADER_SEARCH_ROWS, find_header, named_rows, title_notes

_DELIMITERS = ",\t;|，"
TABLE_SUFFIXES = (".csv", ".tsv")
_LABEL_AT_END = re.compile(
    r"""[?？."]\s*[,;|\t]\s*[-0-9(x][-+*/=0-9.,;() ]*$"""
    r"""|[?？]"?\s*(?:[,;|\t=]|- |::)[^?？]*[0-9][^?？]*$"""
)
_ANKI = re.compile(r"#(separator|html|tags|columns|deck|notetype|if matches|\w+ column):(.*)")
_SOUND = re.compile(r"\[sound:[^\]\n]*\]")
_CLOZE = re.compile(r"\{\{c[0-9]+::(.*?)(?:::.*?)?\}\}")
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}
_MAX_LINES_IN_ROW = 100  # bounds the search for a closing quote


def is_table(text: str, columns: Columns, suffix: str) -> bool:
    """Say whether the suffix, a header, or tabs in every line show that the file is a table."""
    if suffix in TABLE_SUFFIXES or _ANKI.match(text):
        return True
    if text.lstrip().startswith("<"):
        return False  # a line of XML, such as <question>, would pass for a header
    lines = text.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
    if found := _find_dialect(lines, columns):
        _, header_line, header = found
        if columns.recognised(header) > 1 or (header_line == 0 and len(max(header, key=len)) < 30):
            return True
    return _has_tab_columns(lines) and not is_aiken(text)


def read_delimited(text: str, columns: Columns, suffix: str) -> RawTable:
    """Any table may come from Anki, whose sounds and cloze deletions are no part of a problem."""
    table = _read_lines(_SOUND.sub("", text).split("\n"), columns, suffix)
    return table.map_rows(partial(_with_blank, columns)) if _CLOZE.search(text) else table


def _with_blank(columns: Columns, row: RawRow) -> RawRow:
    """Take what a cloze deletion hides as the row's answer."""
    layout = columns.layout(row.fields)
    text = row.fields.get(layout.text or "") or ""
    if not (layout.text and (hidden := _CLOZE.findall(text))):
        return row
    if len(hidden) > 1:
        return replace(row, fault="it has several cloze deletions; keep one")
    cells = {layout.text: _CLOZE.sub("_____", text), layout.answer or "answer": hidden[0]}
    return replace(row, fields=row.fields | cells)


def _read_lines(lines: list[str], columns: Columns, suffix: str) -> RawTable:
    if _ANKI.match(lines[0]):
        return _from_anki(lines, columns)
    found = _find_dialect(lines, columns)
    if found is None:
        return _without_header(lines, columns, suffix)
    delimiter, header_line, header = found
    rest = lines[header_line + 1 :]
    # A title such as "Problems" passes for a header, and would make each label part of its text.
    if len(header) == 1 and _end_in_labels(rest) and (table := _by_content(lines, columns, suffix)):
        return table
    if len(header) == 1 and not any(line.startswith('"') for line in rest):
        # With one column, people do not quote commas.
        rows = _one_a_line(rest, header[0].strip(), start=header_line + 1)
    else:
        rows = _named_rows(rest, delimiter, header, first_number=header_line + 2)
    return RawTable(rows, title_notes(lines[:header_line]), has_semicolons=delimiter == ";")


def _from_anki(lines: list[str], columns: Columns) -> RawTable:
    """Read Anki's export, whose first lines name the separator and any extra columns."""
    opening = list(takewhile(bool, map(_ANKI.match, lines)))
    stated = {match[1]: match[2].strip(" ") for match in opening if match}
    rest = lines[len(opening) :]
    separator = stated.get("separator", "tab")
    delimiter = _SEPARATORS.get(separator.lower(), separator[:1] or "\t")
    others = {
        place: name.removesuffix(" column")
        for name, place in stated.items()
        if name.endswith(" column")
    }
    width = max(map(len, _first_rows(rest, delimiter)), default=1)
    if width == 1:  # it was saved again with another separator
        return _without_header([""] * len(opening) + rest, columns, ".txt")
    header = _cells(stated.get("columns", ""), delimiter)
    if not columns.recognised(header):
        sides = iter(["front", "back"])
        header = [others.get(str(at)) or next(sides, f"column {at}") for at in range(1, width + 1)]
    return RawTable(_named_rows(rest, delimiter, header, first_number=len(opening) + 1))


def _named_rows(lines: list[str], delimiter: str, header: list[str], first_number: int) -> OnDemand:
    return OnDemand(lambda: named_rows(header, _split_rows(lines, delimiter, first_number)))


def _by_content(lines: list[str], columns: Columns, suffix: str) -> RawTable | None:
    """Read a table by what its columns hold."""
    for delimiter in "\t;|,":
        rows, sample = partial(_split_rows, lines, delimiter), _first_rows(lines, delimiter)
        split = sum(len(cells) > 1 for cells in sample)
        if is_blackboard(sample):
            table: RawTable | None = read_blackboard(rows())
        elif suffix == ".csv" and delimiter == "\t" and split < sum(map(any, sample)) / 2:
            continue  # a stray tab in a cell
        else:
            is_one_column = suffix in TABLE_SUFFIXES and delimiter == "," and not split
            table = read_headerless(
                rows, columns, is_table=delimiter == "\t", least_width=1 if is_one_column else 2
            )
        if table:
            return replace(table, has_semicolons=delimiter == ";")
    return None


def _without_header(lines: list[str], columns: Columns, suffix: str) -> RawTable:
    """Read a table, or else one problem a line."""
    if table := _by_content(lines, columns, suffix):
        return table
    first = next(filter(str.strip, lines), "")
    has_columns = suffix in TABLE_SUFFIXES and not is_problem(first)
    if has_columns or columns.is_mapped or _has_tab_columns(lines) or _end_in_labels(lines):
        raise NoProblemsError(columns.missing_text([first[:80]]))
    return RawTable(_one_a_line(lines, "text", start=0))


def _end_in_labels(lines: list[str]) -> bool:
    """Say whether many lines end in a label, which would be misread as part of the problem."""
    filled = [line.rstrip() for line in lines[:HEADER_SEARCH_ROWS] if line.strip()]
    return sum(bool(_LABEL_AT_END.search(line[-200:])) for line in filled) > len(filled) / 3


def _find_dialect(lines: list[str], columns: Columns) -> tuple[str, int, list[str]] | None:
    """Return the delimiter that shows most known columns, and the header's line and cells."""
    candidates = []
    for delimiter in _DELIMITERS:
        rows = [_cells(line[:10_000], delimiter) for line in lines[:HEADER_SEARCH_ROWS]]
        if found := find_header(rows, columns):
            known, line = found
            header = rows[line]
            if len(header) > 1 and known == 1 and line > 0 and max(map(len, header)) > 40:
                continue  # a sentence that happens to hold the word "problem"
            candidates.append(((known, len(header)), (delimiter, line, header)))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _first_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    rows = islice(_split_rows(lines, delimiter), HEADER_SEARCH_ROWS)
    return [cells for _, cells in rows if isinstance(cells, list)]


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _has_tab_columns(lines: list[str]) -> bool:
    filled = [line.strip() for line in lines[:HEADER_SEARCH_ROWS] if line.strip()]
    return len(filled) > 1 and all("\t" in line for line in filled)


def _one_a_line(lines: list[str], column: str, start: int) -> OnDemand:
    return OnDemand(
        lambda: (
            RawRow(number, {column: line})
            for number, line in enumerate(lines, start=start + 1)
            if line.strip()
        )
    )


def _split_rows(
    lines: list[str], delimiter: str, first_number: int = 1
) -> Iterator[tuple[int, list[str] | str]]:
    """Yield each row's number, as a spreadsheet shows it, and its cells.

    A row with a stray quote gives its line instead, and costs one line, not the rest of the file.
    """
    position, number = 0, first_number
    while position < len(lines):
        cells: list[str] | str = lines[position].split(delimiter)
        used = 1
        if '"' in lines[position]:
            window = range(position, min(position + _MAX_LINES_IN_ROW, len(lines)))
            source = (lines[at] + "\n" for at in window)
            reader = csv.reader(source, delimiter=delimiter, strict=True, skipinitialspace=True)
            try:
                cells, used = next(reader), reader.line_num
            except csv.Error:
                cells = _with_loose_quotes(lines[position], delimiter)
        yield number, cells
        position, number = position + used, number + 1


def _with_loose_quotes(line: str, delimiter: str) -> list[str] | str:
    """Accept balanced quotes that strict CSV forbids, such as a space after a closing one."""
    if line.count('"') % 2 or len(line) > csv.field_size_limit():
        return line
    return line.split(delimiter) if delimiter == "\t" else _cells(line, delimiter)
