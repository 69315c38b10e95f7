"""A quiz question as a row, and the text formats of quizzes: GIFT, Aiken, starred, Blackboard."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import dropwhile, pairwise
from string import ascii_uppercase
from typing import Any, NamedTuple

from usm.data.files.formats.records import NumberedCells, RawRow, RawTable

NO_SINGLE_ANSWER = "it has no single right answer"

_NUMBER = re.compile(r"-?(?:[0-9]{1,30}\.?|[0-9]{0,30}\.[0-9]{1,30})(?:[eE]-?[0-9]{1,2})?")
_MOST_SEARCHED = 100_000  # characters, to recognise a format
_GIFT = re.compile(r"(?<![\\A-Za-z_^}])\{\s*(?:[=~#]\s*[^}\s]|(?:T|F|TRUE|FALSE)\s*[}#])")
_AIKEN_OPTION = re.compile(
    r"(?P<star>\* ?)?\(?(?P<letter>[A-Za-z])(?:\)\s*|\.\s+)(?P<inner>\*(?!.*\*))?"
    r"(?P<text>.*?)(?P<tick>\s*(?:[✓✔]|\((?i:correct)\))|\s*\*)?"
)
_HEADING = re.compile(r"(?![0-9]+[.)] ).*(?<![.?!:。．？：])")  # above a numbered question
_AIKEN_KEY = re.compile(r"(?i)ANSWER\s*:\s*([A-Z])")
_AIKEN = re.compile(r"(?m)^[B-Zb-z][.)] .*\n+(?i:ANSWER) *: *[A-Za-z] *$")
# GIFT's escaped signs are moved to private-use code points while a question is parsed.
_ESCAPED, _ASIDE = re.compile(r"\\([~=#{}:n\\])"), 0xF0000
_GIFT_QUESTION = re.compile(
    r"(?s)(?:::(?P<name>.*?)::)?\s*(?:\[(?:html|moodle|plain|markdown)\])?"
    r"(?P<before>[^{]*)(?:\{(?P<answers>[^}]*)(?P<closed>\})?(?P<after>.*))?"
)
_GIFT_ANSWER = re.compile(r"([=~])\s*(?:%(-?[0-9.]+)%)?(?:\[[a-z]+\])?([^=~#]*)(?:#[^=~]*)?")
# Blackboard's types of question, by Moodle's names for those that can be read.
_BLACKBOARD = {"MC": "multichoice", "NUM": "numerical", "FIB": "shortanswer"}
_OTHER_BLACKBOARD = "MA TF ESS ORD MAT FIB_PLUS FIL SR OP JUMBLED_SENTENCE QUIZ_BOWL"


class QuizAnswer(NamedTuple):
    text: str
    is_right: bool = True  # it earns full credit
    tolerance: Fraction = Fraction(0)


def question_row(
    number: int, name: str, text: str, kind: str, answers: Sequence[QuizAnswer]
) -> RawRow:
    """`kind` is the question's type, by Moodle's name for it."""
    fields: dict[str, Any] = {"name": name.strip(), "text": text.strip()}
    right = [answer for answer in answers if answer.is_right]
    right.sort(key=lambda answer: "%" in answer.text)  # prefer 50 to 50%
    is_known = kind in ("multichoice", "numerical", "shortanswer")
    if not (is_known and right):
        fault = NO_SINGLE_ANSWER if is_known else f"its type is {kind}"
        return RawRow(number, fields, fault=fault, question=fields["name"])
    if kind == "multichoice":
        texts = [answer.text for answer in answers]
        fields["options"] = dict(zip(ascii_uppercase, texts, strict=False))
        fields["answer"] = chr(ord("A") + answers.index(right[0]))
    else:
        fields["answer"] = right[0].text
    return RawRow(
        number,
        fields,
        question=fields["name"],
        tolerance=abs(right[0].tolerance),
        other_answers=tuple(answer.text for answer in right[1:]),
    )


def number_or_zero(text: str) -> Fraction:
    return Fraction(text if _NUMBER.fullmatch(text.strip()) else 0)


def is_gift(text: str) -> bool:
    return bool(_GIFT.search(text, 0, _MOST_SEARCHED))


def read_gift(text: str) -> RawTable:
    rows = []
    text = _ESCAPED.sub(lambda match: chr(_ASIDE + ord(match[1])), text)
    for number, block in _gift_blocks(text):
        parts = _GIFT_QUESTION.fullmatch(block)
        assert parts
        after = (parts["after"] or "").strip()
        stem = _unescaped(f"{parts['before'].strip()} _____ {after}" if after else parts["before"])
        kind, answers = _gift_answers(parts["answers"])
        if "{" in after:
            kind = "cloze"
        if parts["answers"] is not None and not parts["closed"]:
            rows.append(RawRow(number, {}, fault="its { is never closed", raw=_unescaped(block)))
        else:
            rows.append(question_row(number, _unescaped(parts["name"] or ""), stem, kind, answers))
    return RawTable(rows)


def _gift_blocks(text: str) -> Iterator[tuple[int, str]]:
    """Yield each question with the number of its first line. Blank lines separate them."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate([*map(str.strip, text.split("\n")), ""], start=1):
        if line and not line.startswith(("//", "$CATEGORY:")):
            lines.append((number, line))
        elif lines and not line:
            yield lines[0][0], "\n".join(line for _, line in lines)
            lines = []


def _gift_answers(written: str | None) -> tuple[str, list[QuizAnswer]]:
    """Return the question's type, by Moodle's name for it, and its answers."""
    if written is None:
        return "description", []
    written = written.partition("####")[0].strip()  # the general feedback
    is_numerical, listed = written.startswith("#"), written.removeprefix("#").strip()
    if not listed or re.match(r"(?:T|F|TRUE|FALSE)\s*(?:#|$)", listed):
        return "truefalse" if listed else "essay", []
    found = _GIFT_ANSWER.findall(listed if listed[0] in "=~" else f"={listed}")
    answers = []
    for sign, weight, text in found:
        value, _, tolerance = text.partition(":") if is_numerical else (text, "", "")
        is_right = number_or_zero(weight) >= 100 if weight else sign == "="
        answers.append(QuizAnswer(_unescaped(value), is_right, number_or_zero(tolerance)))
    if is_numerical:
        is_range = any(".." in answer.text for answer in answers if answer.is_right)
        return "range" if is_range else "numerical", answers
    if any(sign == "~" for sign, *_ in found):
        return "multichoice", answers
    return "matching" if "->" in listed else "shortanswer", answers


def _unescaped(text: str) -> str:
    signs = {_ASIDE + ord(sign): sign for sign in "~=#{}:\\"} | {_ASIDE + ord("n"): "\n"}
    return text.translate(signs).strip()


def is_aiken(text: str) -> bool:
    """A star marks the right option only beside options that have none: bullets are stars too."""
    lines = filter(None, map(str.strip, text[:_MOST_SEARCHED].split("\n")))
    return bool(_AIKEN.search(text, 0, _MOST_SEARCHED)) or any(
        first and second and _is_starred(first) != _is_starred(second)
        for first, second in pairwise(map(_AIKEN_OPTION.fullmatch, lines))
    )


def _is_starred(option: re.Match[str]) -> bool:
    return bool(option["star"] or option["inner"] or option["tick"])


def read_aiken(text: str) -> RawTable:
    """Read questions whose options are followed by `ANSWER: B`, or have a star on the right one."""
    rows: list[RawRow] = []
    stem: list[tuple[int, str]] = []
    options: dict[str, str] = {}
    starred: list[str] = []

    def close(key: str | None, number: int) -> None:
        fields = {"text": "\n".join(line for _, line in stem), "options": dict(options)}
        number = stem[0][0] if stem else number
        fault = NO_SINGLE_ANSWER if len(starred) > 1 and not key else None
        key = key or next(iter(starred), None)
        question = "" if key else None
        rows.append(RawRow(number, fields | {"answer": key}, fault=fault, question=question))
        starred.clear()
        stem.clear()
        options.clear()

    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if key := _AIKEN_KEY.fullmatch(line):
            close(key[1], number)
        elif stem and (option := _AIKEN_OPTION.fullmatch(line)):
            options[option["letter"]] = option["text"]
            if _is_starred(option):
                starred.append(option["letter"])
        elif line:
            if options:  # the question before has no line with its key
                close(None, number)
            if re.match(r"(?i)(?:q|question )?[0-9]+[.):] .*[.?。？]", line):
                stem[:] = dropwhile(lambda above: _HEADING.fullmatch(above[1]), stem)
            stem.append((number, line))
    if stem:
        close(None, 0)
    return RawTable(rows)


def is_blackboard(rows: Sequence[Sequence[str]]) -> bool:
    """Other tables start with a column of types too, but do not mark each option."""
    types = {*_BLACKBOARD, *_OTHER_BLACKBOARD.split()}
    filled = [[cell.strip().upper() for cell in row] for row in rows if "".join(row).strip()]
    typed = [row for row in filled if len(row) > 1 and row[0] in types]
    choices = [row for row in typed if row[0] == "MC"]
    is_marked = not choices or any("CORRECT" in row for row in choices)
    return is_marked and len(typed) >= len(filled) / 2 > 0


def read_blackboard(rows: Iterable[NumberedCells]) -> RawTable:
    """Each row of its upload format has the type, the question, and then its answers."""
    questions = []
    for number, cells in rows:
        if isinstance(cells, str):
            questions.append(RawRow(number, {}, fault="it has a stray quote", raw=cells))
        elif any(map(str.strip, cells)):
            code, text, *rest = map(str.strip, [*cells, "", ""])
            kind = _BLACKBOARD.get(code.upper(), code)
            questions.append(question_row(number, "", text, kind, _blackboard_answers(kind, rest)))
    return RawTable(questions)


def _blackboard_answers(kind: str, cells: list[str]) -> list[QuizAnswer]:
    if kind == "multichoice":
        marked = zip(cells[::2], cells[1::2], strict=False)
        return [QuizAnswer(text, mark.lower() == "correct") for text, mark in marked if text]
    if kind == "numerical":
        return [QuizAnswer(cells[0], tolerance=number_or_zero(cells[1]))]
    return [QuizAnswer(text) for text in cells if text]
