"""Reads one record into a row."""

import re
from dataclasses import replace
from typing import Any

from usm.data.files.cells import BECAME_DATE, cell_text, is_date, quoted, with_table
from usm.data.files.columns import Layout
from usm.data.files.formats.quizzes import NO_SINGLE_ANSWER
from usm.data.files.formats.records import RawRow
from usm.data.rows.answer_text import ANSWER_TEXT
from usm.data.rows.answers import matching_option, value_of
from usm.data.rows.labels import Conventions, read_labels
from usm.data.rows.option_cells import SMALL_KEY, keyed_option, read_options
from usm.data.rows.placeholders import NO_PLACEHOLDERS, has_placeholders, with_numbers
from usm.data.rows.row import Row
from usm.data.text.decimal_marks import EITHER_WAY, SETTING
from usm.data.text.decorations.options import AnswerOption, may_have_options
from usm.data.text.decorations.removal import undecorated
from usm.data.text.problem import MAX_CHARACTERS, Problem
from usm.data.text.reading_options import ReadingOptions
from usm.data.text.unread import unread_number
from usm.equations.answer import Compound, as_number
from usm.errors import DataError


def id_of(record: RawRow, layout: Layout, place: int) -> str:
    return (cell_text(record.fields[layout.id]) if layout.id else "") or str(place)


def has_options(record: RawRow, layout: Layout, reading: ReadingOptions) -> bool:
    if layout.options or layout.option_columns:
        return True
    text = text_of(record, layout)[:MAX_CHARACTERS]
    try:
        return ("<" in text or may_have_options(text)) and bool(undecorated(text, reading)[1])
    except DataError:
        return False


def read_row(
    record: RawRow, layout: Layout, place: int, reading: ReadingOptions, conventions: Conventions
) -> Row:
    row = Row(record, id_of(record, layout, place), text_of(record, layout), reason=record.fault)
    if not record.fault:
        _read_cells(row, layout, reading, conventions)
    if record.tolerance and row.answer is not None and (key := as_number(row.answer)) is not None:
        row.answer = Compound("within", (key, record.tolerance))
    is_question = record.question is not None and (row.reason is None or record.fault)
    if is_question and (cause := record.fault or _why_skipped(row)):
        reason = f"the question {quoted(record.question or row.text)} is skipped: {cause}"
        return Row(record, row.id, row.text, reason=reason, is_skipped=True)
    return row


def _why_skipped(row: Row) -> str | None:
    if not (row.problem and row.problem.quantities):
        return "its text has no quantity"
    if row.answer is None:
        return "its answer is not a number"
    for option in (AnswerOption("", text) for text in row.record.other_answers):
        value = value_of(option.text)
        if value is not None and not (row.accepts(value) or matching_option((option,), row.answer)):
            return NO_SINGLE_ANSWER
    return None


def _read_cells(
    row: Row, layout: Layout, reading: ReadingOptions, conventions: Conventions
) -> None:
    def cell(column: str | None) -> Any:
        return row.record.fields[column] if column else None

    mark = conventions.decimal
    placeholders, answer, has_dates = NO_PLACEHOLDERS, cell(layout.answer), False
    if layout.answer and not cell_text(answer):
        answer = row.record.fields.get(ANSWER_TEXT, answer)
    try:
        if isinstance(cell(layout.text), list | dict | bool):
            raise DataError("the text is not a string")
        if has_placeholders(text := row.text):
            text, placeholders = with_numbers(text, cell(layout.numbers), mark)
            mark = None  # those numbers have decimal points already
        if mark != reading.decimal_mark:
            reading = replace(reading, decimal_mark=mark)
        problem = Problem.from_text(text, row.id, reading)
        if layout.options or layout.option_columns:
            listed = cell(layout.options) or list(map(cell, layout.option_columns))
            options, marked = read_options(listed, conventions.decimal)
            has_dates = any(is_date(option.text) for option in options)
            problem = replace(problem, options=() if has_dates else options or problem.options)
            if marked and not cell_text(answer):
                answer = marked
        row.problem, row.text = problem, problem.text
        if unread := unread_number(problem):
            row.warn(unread)
        if conventions.in_doubt and (either := EITHER_WAY.search(row.text)):
            row.warn(f"{either[0]!r} was read with a decimal point; if it has none, set {SETTING}")
    except DataError as error:
        row.reason = str(error)
    key, chosen = cell_text(answer), None
    try:
        if has_dates and re.match(r"(?i)\W*(?:[a-h]\b|[0-9](?:\.0)?\W*$|option|choice)", key):
            raise DataError(f"an option cannot be read, since {BECAME_DATE}")
        if row.problem and row.problem.options:
            chosen = keyed_option(key, row.problem.options, conventions.keys_are)
        elif cell_text(cell(layout.options)).strip("[]{}") and SMALL_KEY.fullmatch(key):
            raise DataError("it may be an option's place, and the options cannot be told apart")
    except DataError as error:
        row.pass_over_answer(repr(key), error)
        answer = None
    equation, solution = cell(layout.equation), cell(layout.solution)
    read_labels(row, conventions, equation, answer, solution, placeholders, chosen)


def text_of(record: RawRow, layout: Layout) -> str:
    parts = (cell_text(record.fields[name]) for name in (layout.body, layout.text) if name)
    text = " ".join(parts).strip()
    return with_table(text, record.fields[layout.table]) if layout.table and text else text
