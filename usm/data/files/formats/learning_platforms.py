"""Question banks of Canvas and others (QTI 1.2 and 2), and of Blackboard (its upload format)."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any
from xml.etree.ElementTree import tostring

from usm.data.files.formats.quizzes import FULL_CREDIT, QuizAnswer, number_or_zero, question_row
from usm.data.files.formats.records import RawRow, RawTable

# Each platform's types of question, by Moodle's names for those that can be read.
_BLACKBOARD = {"MC": "multichoice", "NUM": "numerical", "FIB": "shortanswer"}
_OTHER_BLACKBOARD = "MA TF ESS ORD MAT FIB_PLUS FIL SR OP JUMBLED_SENTENCE QUIZ_BOWL"
_CANVAS = {
    "multiple_choice_question": "multichoice",
    "numerical_question": "numerical",
    "short_answer_question": "shortanswer",
}
_INTERACTIONS = {"choiceInteraction": "multichoice", "textEntryInteraction": "shortanswer"}
_HIDDEN = re.compile(r"(?s)<(simpleChoice|feedback\w+|rubricBlock)\b.*?</\1>")
_QTI_TAG = re.compile(r"</?(?:itemBody|simpleChoice|prompt|\w+Interaction)\b[^>]*>")


def is_blackboard(rows: Sequence[Sequence[str]]) -> bool:
    """Other tables start with a column of types too, but do not mark each option."""
    types = {*_BLACKBOARD, *_OTHER_BLACKBOARD.split()}
    filled = [[cell.strip().upper() for cell in row] for row in rows if "".join(row).strip()]
    typed = [row for row in filled if len(row) > 1 and row[0] in types]
    choices = [row for row in typed if row[0] == "MC"]
    is_marked = not choices or any("CORRECT" in row for row in choices)
    return is_marked and len(typed) >= len(filled) / 2 > 0


def read_blackboard(rows: Iterable[tuple[int, list[str] | str]]) -> RawTable:
    """Read numbered rows of cells: the type, the question, and then its answers."""
    questions = []
    for number, cells in rows:
        if isinstance(cells, str):
            questions.append(RawRow(number, {}, fault="it has a stray quote", raw=cells))
        elif any(map(str.strip, cells)):
            code, text, *rest = map(str.strip, [*cells, "", ""])
            kind = _BLACKBOARD.get(code.upper(), code)
            if kind == "multichoice":
                answers = [
                    QuizAnswer(option, FULL_CREDIT if mark.lower() == "correct" else Fraction(0))
                    for option, mark in zip(rest[::2], rest[1::2], strict=False)
                    if option
                ]
            elif kind == "numerical":
                answers = [QuizAnswer(rest[0], FULL_CREDIT, number_or_zero(rest[1]))]
            else:
                answers = [QuizAnswer(answer, FULL_CREDIT) for answer in rest if answer]
            questions.append(question_row(number, "", text, kind, answers))
    return RawTable(questions)


def read_qti(root: Any) -> RawTable:
    """Read the root element, `questestinterop`."""
    items = enumerate(root.iterfind(".//{*}item"), start=1)
    return RawTable([_qti_row(number, item) for number, item in items])


def read_qti_item(item: Any) -> RawTable:
    """Read `assessmentItem`, the root element of QTI 2, which has a file for each question."""
    for element in item.iter():
        element.tag = element.tag.rpartition("}")[2]  # so that HTML and MathML are recognised
    right = [(value.text or "").strip() for value in item.iterfind(".//correctResponse/value")]
    answers = [
        QuizAnswer(_html(option), FULL_CREDIT * (option.get("identifier") in right))
        for option in item.iter("simpleChoice")
    ] or [QuizAnswer(value, FULL_CREDIT) for value in right]
    kinds = [element.tag for element in item.iter() if element.tag.endswith("Interaction")]
    kind = _INTERACTIONS.get(kinds[0], kinds[0]) if len(kinds) == 1 else "not one question"
    text = "".join(map(_html, item.iter("itemBody")))
    return RawTable([question_row(1, item.get("title", ""), text, kind, answers)])


def _html(element: Any) -> str:
    """Return what the element shows, without the options and the feedback within it."""
    html = _HIDDEN.sub("", tostring(element, encoding="unicode").partition(">")[2])
    return f"<div>{_QTI_TAG.sub(' ', html)}</div>"


def _qti_row(number: int, item: Any) -> RawRow:
    stated = {
        field.findtext("{*}fieldlabel"): field.findtext("{*}fieldentry", "")
        for field in item.iterfind(".//{*}qtimetadatafield")
    }
    options = item.findall(".//{*}render_choice//{*}response_label")
    kind = stated.get("question_type") or ("multichoice" if options else "shortanswer")
    kind = _CANVAS.get(kind, kind)
    rules = [(_score(rule), rule) for rule in item.iterfind(".//{*}respcondition")]
    best = max((score for score, _ in rules), default=0)
    answers = []
    for rule in (rule for score, rule in rules if score == best > 0):
        low, high = (rule.findtext(f".//{{*}}{bound}", "") for bound in ("vargte", "varlte"))
        margin = (number_or_zero(high) - number_or_zero(low)) / 2 if low and high else Fraction(0)
        refused = rule.findall(".//{*}not//{*}varequal")
        answers += [
            QuizAnswer((value.text or "").strip(), FULL_CREDIT, margin)
            for value in rule.iterfind(".//{*}varequal")
            if value not in refused
        ]
    if options:
        right = {answer.text for answer in answers}
        answers = [
            QuizAnswer(
                _text([option]), FULL_CREDIT if option.get("ident") in right else Fraction(0)
            )
            for option in options
        ]
    text = _text(
        item.findall("{*}presentation/{*}material") + item.findall(".//{*}flow/{*}material")
    )
    return question_row(number, item.get("title", ""), text, kind, answers)


def _score(rule: Any) -> Fraction:
    return number_or_zero(rule.findtext("{*}setvar", ""))


def _text(elements: Iterable[Any]) -> str:
    pieces = (piece for element in elements for piece in element.iterfind(".//{*}mattext"))
    return "\n".join(piece.text or "" for piece in pieces).strip()
