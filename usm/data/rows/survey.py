"""One pass over a file's records, for what no single row shows: its columns and conventions."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from usm.data.files.cells import cell_text
from usm.data.files.columns import Columns, Layout
from usm.data.files.formats.headerless import kind_of
from usm.data.files.formats.records import RawRow, RawTable
from usm.data.rows.answer_text import ANSWER_TEXT
from usm.data.rows.from_record import has_options, id_of, read_row
from usm.data.rows.labels import Conventions
from usm.data.rows.option_cells import SMALL_KEY, settle_keys
from usm.data.text.decimal_marks import MarkCounts
from usm.data.text.decorations.options import AnswerOptions
from usm.data.text.reading_options import ReadingOptions
from usm.equations.answer import Answer
from usm.errors import DataError

_SAMPLE_ROWS = 50
_BARE_NUMBER = re.compile(r"[#(]?(?:[A-Za-z]{1,2} ?)?[0-9][0-9.,]*[a-z]?\)?")
_LABEL_NAME = re.compile(
    r"(?<![a-z])ans(?![a-z])|answer|equa|formul|solut|result|label|target|gold|correct|truth|答|解|式|结果"
)
_OTHER_NAME = re.compile(
    r"id$|^no\b|index|idx|^#|^unnamed|grade|level|year|page|type|class|group|fold|count|len|difficult"
    r"|version|date|revision|source|^(?:guess|current|given)(?:_|$)|^chance_|^place$"
    r"|confidence|^label_(source|model)$|^numbers$|^row$|年级|难度"
)


class Survey:
    """Counts the records of a file's tables, checks their columns, and finds their conventions.

    Raises `DataError` if there is no row or no text column.
    """

    def __init__(
        self, tables: Mapping[str | None, RawTable], columns: Columns, reading: ReadingOptions
    ) -> None:
        self._columns, self._reading = columns, reading
        self.count, self.has_options = 0, False
        self.sheets: set[str | None] = set()
        self._ids: Counter[str] = Counter()
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._sample: list[RawRow] = []
        for table in tables.values():
            _rule_out_numbers(table, columns)
        self.conventions = {name: self._scan(table) for name, table in tables.items()}
        if not self.count:
            raise DataError("it has no rows. Check that it is the right file")
        layouts = self._layouts.values()
        self.names = list(dict.fromkeys(name for names in self._layouts for name in names))
        self.roles = {name: role for layout in layouts for name, role in layout.roles.items()}
        if self.names and not any(layout.text for layout in layouts):
            raise DataError(columns.missing_text(self.names))

    def notes(self) -> Iterator[str]:
        """Yield what the user should know about how the file is read."""
        for column in self._columns.unmatched(self.names):
            yield f"it has no column named {column!r}"
        layouts = self._layouts.values()
        yield from dict.fromkeys(doubt for layout in layouts for doubt in layout.doubts)
        if repeated := [id for id, uses in self._ids.items() if uses > 1]:
            yield f"{len(repeated):,} ids occur more than once, such as {repeated[0]!r}"
        yield from _unused_labels(self._sample, self.roles)
        for name, conventions in self.conventions.items():
            if conventions.decimal and not self._reading.decimal_mark:
                yield (
                    f"{f'file {name!r}' if name else 'it'} has decimal commas, so 1.250 is read as "
                    "1250. If not: --decimal-mark point, or data.decimal_mark=point in a run"
                )
        for name, conventions in self.conventions.items():
            if conventions.keys_are != "values":
                whose = f"in file {name!r}, the" if name else "its"
                kind = conventions.keys_are.replace("_", " ")
                yield f"{whose} answers are read as the options' {kind}"

    def _scan(self, table: RawTable) -> Conventions:
        reading, marks, has_small_keys = self._reading, MarkCounts(table.has_semicolons), False
        for record in table.rows:
            layout = self._count(record)
            marks.add(*_written(record, layout))
            is_small = SMALL_KEY.fullmatch(_key(record, layout))
            if (is_small or not self.has_options) and has_options(record, layout, reading):
                self.has_options = True
                has_small_keys |= bool(is_small)
        if reading.decimal_mark:
            conventions = Conventions(reading.decimal_mark)
        else:
            conventions = Conventions("comma" if marks.shows_commas else None, marks.is_in_doubt)
        if not has_small_keys:
            return conventions
        # A key such as 2 may be a value or a place. Only then is the table read once more.
        keys_are = reading.keys_are or settle_keys(self._keyed_rows(table, conventions))
        return replace(conventions, keys_are=keys_are)

    def _count(self, record: RawRow) -> Layout:
        self.count += 1
        self.sheets.add(record.part)
        names = tuple(record.fields)
        is_new = names not in self._layouts and len(self._layouts) < _SAMPLE_ROWS
        if self.count <= _SAMPLE_ROWS or is_new:
            self._sample.append(record)
        layout = self._layouts[names] = self._columns.layout(names)
        self._ids[id_of(record, layout, self.count)] += 1
        return layout

    def _keyed_rows(
        self, table: RawTable, conventions: Conventions
    ) -> Iterator[tuple[str, AnswerOptions, Answer | None]]:
        """Yield each row's key, its options, and the answer that its other labels give."""
        for record in table.rows:
            layout = self._columns.layout(record.fields)
            row = read_row(record, replace(layout, answer=None), 0, self._reading, conventions)
            if layout.answer and row.problem:
                yield _key(record, layout), row.problem.options, row.answer


def _key(record: RawRow, layout: Layout) -> str:
    return cell_text(record.fields[layout.answer]) if layout.answer else ""


def _rule_out_numbers(records: RawTable, columns: Columns) -> None:
    """A column of bare numbers is never the text, whatever it is called."""
    sample = [record.fields for record in islice(records.rows, _SAMPLE_ROWS) if record.fields]
    while sample and (text := columns.layout(sample[0]).text):
        cells = [cell for fields in sample if (cell := cell_text(fields.get(text)))]
        if not cells or not all(map(_BARE_NUMBER.fullmatch, cells)):
            return
        columns.rule_out_as_text(text)


def _unused_labels(sample: Sequence[RawRow], roles: Mapping[str, str]) -> Iterator[str]:
    """Warn of each column without a role that looks like labels, by its name or by its cells."""
    for name in dict.fromkeys(name for record in sample for name in record.fields):
        is_read = name in roles or (name == ANSWER_TEXT and "answer" in roles.values())
        if is_read or _OTHER_NAME.search(name.lower()):
            continue
        role = _role_by_cells([record.fields.get(name) for record in sample])
        if _LABEL_NAME.search(name.lower()) or (role and role not in roles.values()):
            typed = shlex.quote(name) if re.search(r"[^\w.-]", name) else name
            mapping = f"{role or 'answer'}={typed}"
            yield (
                f"the column {name!r} looks like labels and was not used. To use it: "
                f"--column {mapping}, or data.columns.{mapping} in a run"
            )


def _written(record: RawRow, layout: Layout) -> tuple[str, str, str]:
    """The text, equation and answer, where they are strings: other cells have no marks."""
    body, text, equation, answer = (
        cell if isinstance(cell := record.fields.get(name or ""), str) else ""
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
