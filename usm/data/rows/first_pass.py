"""A first pass over a table, for what no single row shows: its columns, marks and keys."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns, Layout
from usm.data.files.formats.headerless import kind_of
from usm.data.files.formats.records import Record, Records
from usm.data.rows.from_record import read_row
from usm.data.rows.labels import Marks
from usm.data.rows.option_keys import settle_keys
from usm.data.text.decimal_marks import MAY_HAVE_COMMAS, MarkCounts
from usm.data.text.decorations.options import Options
from usm.data.text.reading_options import DecimalMark, KeysAre, ReadingOptions

SAMPLE_ROWS = 50

_BARE_NUMBER = re.compile(r"[#(]?(?:[A-Za-z]{1,2} ?)?[0-9][0-9.,]*[a-z]?\)?")
_LABEL_NAME = re.compile(
    r"(?<![a-z])ans(?![a-z])|answer|equa|formul|solut|result|label|target|gold|correct|truth|答|解|式|结果"
)
_OTHER_NAME = re.compile(
    r"id$|^no\b|index|idx|^#|^unnamed|grade|level|year|page|type|class|group|fold|count|len|difficult"
    r"|version|date|revision|source|^(?:guess|current|given)(?:_|$)|^chance_|^place$"
    r"|confidence|^label_(source|model)$|^numbers$|^row$|年级|难度"
)


def find_marks(records: Records, columns: Columns, given: DecimalMark | None) -> Marks:
    if given:
        return Marks(given)
    has_semicolons = records.has_semicolons
    rows = (_written(record, columns) for record in records.rows)
    if not has_semicolons and not any(MAY_HAVE_COMMAS.search("\n".join(row)) for row in rows):
        return Marks()
    evidence = MarkCounts(has_semicolons)
    for record in records.rows:
        evidence.add(*_written(record, columns))
    return Marks("comma") if evidence.shows_commas else Marks(None, evidence.is_in_doubt)


def find_keys(records: Records, columns: Columns, reading: ReadingOptions, marks: Marks) -> KeysAre:
    def rows() -> Iterator[tuple[str, Options, Fraction | None]]:
        for record in records.rows:
            layout = columns.layout(list(record.fields))
            row = read_row(record, replace(layout, answer=None), 0, reading, marks)
            if layout.answer and row.problem:
                yield cell_text(record.fields[layout.answer]), row.problem.options, row.answer

    reading = replace(reading, decimal_mark=marks.decimal)
    return settle_keys(rows())


def rule_out_numbers(records: Records, columns: Columns) -> None:
    """A column of bare numbers is never the text, whatever it is called."""
    sample = [record.fields for record in islice(records.rows, SAMPLE_ROWS) if record.fields]
    while sample and (text := columns.layout(list(sample[0])).text):
        cells = [cell for fields in sample if (cell := cell_text(fields.get(text)))]
        if not cells or not all(map(_BARE_NUMBER.fullmatch, cells)):
            return
        columns.rule_out_as_text(text)


def unused_labels(sample: Sequence[Record], layouts: Iterable[Layout]) -> list[str]:
    """Warn of each column without a role that looks like labels, by its name or by its cells."""
    roles = {name: role for layout in layouts for name, role in layout.roles.items()}
    notes = []
    for name in dict.fromkeys(name for record in sample for name in record.fields):
        if name in roles or _OTHER_NAME.search(name.lower()):
            continue
        role = _role_by_cells([record.fields.get(name) for record in sample])
        if _LABEL_NAME.search(name.lower()) or (role and role not in roles.values()):
            mapping = f"{role or 'answer'}={name}"
            notes.append(
                f"the column {name!r} looks like labels and was not used. To use it: "
                f"--column {mapping}, or data.columns.{mapping} in a run"
            )
    return notes


def _written(record: Record, columns: Columns) -> tuple[str, str, str]:
    """The text, equation and answer, where they are strings: other cells have no marks."""
    layout, fields = columns.layout(list(record.fields)), record.fields
    body, text, equation, answer = (
        cell if isinstance(cell := fields.get(name or ""), str) else ""
        for name in (layout.body, layout.text, layout.equation, layout.answer)
    )
    return f"{body} {text}", equation, answer.strip()


def _role_by_cells(cells: Sequence[Any]) -> str | None:
    kinds = Counter(filter(None, map(kind_of, cells)))
    kind, count = kinds.most_common(1)[0] if kinds else ("", 0)
    counts_rows = len(cells) > 1 and any(
        list(map(cell_text, cells)) == [str(start + place) for place in range(len(cells))]
        for start in (0, 1)
    )
    roles = {"number": "answer", "equation": "equation", "solution": "solution"}
    return roles.get(kind) if count > 0.7 * kinds.total() and not counts_rows else None
