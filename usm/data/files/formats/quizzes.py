"""Moodle's formats for question banks (Moodle XML, GIFT, Aiken), and starred text quizzes."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import dropwhile, pairwise
from string import ascii_uppercase
from typing import Any, NamedTuple

from usm.data.files.formats.records import RawRow, RawTable

NO_SINGLE_ANSWER = "it has no single right answer"
FULL_CREDIT = Fraction(100)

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


class QuizAnswer(NamedTuple):
    text: str
    credit: Fraction  # in percent
    tolerance: Fraction = Fraction(0)


def is_gift(text: str) -> bool:
    return bool(_GIFT.search(text, 0, _MOST_SEARCHED))


def is_aiken(text: str) -> bool:
    """A star marks the right option only beside options that have none: bullets are stars too."""
    lines = filter(None, map(str.strip, text[:_MOST_SEARCHED].split("\n")))
    return bool(_AIKEN.search(text, 0, _MOST_SEARCHED)) or any(
        first and second and _is_starred(first) != _is_starred(second)
        for first, second in pairwise(map(_AIKEN_OPTION.fullmatch, lines))
    )


def _is_starred(option: re.Match[str]) -> bool:
    return bool(option["star"] or option["inner"] or option["tick"])


def read_moodle(quiz: Any) -> RawTable:
    """Read the root element of Moodle XML. A question of type `category` is only a heading."""
    questions = [node for node in quiz.iter("question") if node.get("type") != "category"]
    rows = []
    for number, question in enumerate(questions, start=1):
        answers = [
            QuizAnswer(
                answer.findtext("text", "").strip(),
                number_or_zero(answer.get("fraction", "0")),
                number_or_zero(answer.findtext("tolerance", "0")),
            )
            for answer in question.findall("answer")
        ]
        name, text = (question.findtext(f"{tag}/text", "") for tag in ("name", "questiontext"))
        rows.append(question_row(number, name, text, question.get("type", "unknown"), answers))
    return RawTable(rows)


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
        credit = weight or ("100" if sign == "=" else "0")
        answers.append(
            QuizAnswer(_unescaped(value), number_or_zero(credit), number_or_zero(tolerance))
        )
    if is_numerical:
        is_range = any(".." in answer.text for answer in _right(answers))
        return "range" if is_range else "numerical", answers
    if any(sign == "~" for sign, *_ in found):
        return "multichoice", answers
    return "matching" if "->" in listed else "shortanswer", answers


def question_row(
    number: int, name: str, text: str, kind: str, answers: Sequence[QuizAnswer]
) -> RawRow:
    fields: dict[str, Any] = {"name": name.strip(), "text": text.strip()}
    right = sorted(_right(answers), key=lambda answer: "%" in answer.text)  # prefer 50 to 50%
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


def _right(answers: Sequence[QuizAnswer]) -> list[QuizAnswer]:
    return [answer for answer in answers if answer.credit >= FULL_CREDIT]


def number_or_zero(text: str) -> Fraction:
    return Fraction(text if _NUMBER.fullmatch(text.strip()) else 0)


def _unescaped(text: str) -> str:
    signs = {_ASIDE + ord(sign): sign for sign in "~=#{}:\\"} | {_ASIDE + ord("n"): "\n"}
    return text.translate(signs).strip()
