"""Question banks in XML (Moodle's, and QTI 1.2 and 2), and tables in XML such as ASDiv's."""

import re
from collections.abc import Iterable
from fractions import Fraction
from itertools import starmap
from xml.etree.ElementTree import Element, ParseError, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from usm.data.files.formats.quizzes import QuizAnswer, number_or_zero, question_row
from usm.data.files.formats.records import RawRow, RawTable
from usm.errors import DataError

# The types of question that can be read, by Moodle's names for them.
_CANVAS = {
    "multiple_choice_question": "multichoice",
    "numerical_question": "numerical",
    "short_answer_question": "shortanswer",
}
_INTERACTIONS = {"choiceInteraction": "multichoice", "textEntryInteraction": "shortanswer"}
_HIDDEN = re.compile(r"(?s)<(simpleChoice|feedback\w+|rubricBlock)\b.*?</\1>")
_QTI_TAG = re.compile(r"</?(?:itemBody|simpleChoice|prompt|\w+Interaction)\b[^>]*>")


def read_xml(text: str) -> RawTable:
    root = _parse(text)
    if root.tag == "quiz" and root.find("question[@type]") is not None:
        # A question of type `category` is only a heading.
        elements = [node for node in root.iter("question") if node.get("type") != "category"]
        read = _moodle_row
    elif root.tag == "questestinterop":
        elements, read = root.findall(".//item"), _qti_1_row
    elif root.tag == "assessmentItem":  # QTI 2 has a file for each question
        elements, read = [root], _qti_2_row
    else:
        problems = [node for node in root.iter() if node.tag.lower() == "problem" and len(node)]
        elements, read = problems or list(root), _table_row
    return RawTable(list(starmap(read, enumerate(elements, start=1))))


def _parse(text: str) -> Element:
    """Return the root element. All tags lose their namespace."""
    try:
        root: Element = fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise DataError("it declares XML entities, which are refused. Write them out") from error
    except ParseError as error:
        raise DataError(f"it is not valid XML ({error}). Mend it there") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _table_row(number: int, item: Element) -> RawRow:
    """The attributes and the children are the cells."""
    try:
        fields = {child.tag: "".join(child.itertext()) for child in item}
    except RecursionError:
        return RawRow(number, {}, fault="its elements nest too deeply")
    return RawRow(number, item.attrib | fields)


def _moodle_row(number: int, item: Element) -> RawRow:
    answers = [
        QuizAnswer(
            answer.findtext("text", "").strip(),
            number_or_zero(answer.get("fraction", "0")) >= 100,
            number_or_zero(answer.findtext("tolerance", "0")),
        )
        for answer in item.findall("answer")
    ]
    name, text = item.findtext("name/text", ""), item.findtext("questiontext/text", "")
    return question_row(number, name, text, item.get("type", "unknown"), answers)


def _qti_1_row(number: int, item: Element) -> RawRow:
    stated = {
        field.findtext("fieldlabel"): field.findtext("fieldentry", "")
        for field in item.iter("qtimetadatafield")
    }
    options = item.findall(".//render_choice//response_label")
    kind = stated.get("question_type") or ("multichoice" if options else "shortanswer")
    answers = _best_scored(item)
    if options:
        right = {answer.text for answer in answers}
        answers = [QuizAnswer(_text([option]), option.get("ident") in right) for option in options]
    text = _text(item.findall("presentation/material") + item.findall(".//flow/material"))
    return question_row(number, item.get("title", ""), text, _CANVAS.get(kind, kind), answers)


def _best_scored(item: Element) -> list[QuizAnswer]:
    """Return the values, or the options' ids, that the rules with the highest score accept."""
    rules = item.iter("respcondition")
    scores = {rule: number_or_zero(rule.findtext("setvar", "")) for rule in rules}
    best = max(scores.values(), default=0)
    answers = []
    for rule in (rule for rule, score in scores.items() if score == best > 0):
        low, high = rule.findtext(".//vargte"), rule.findtext(".//varlte")
        margin = (number_or_zero(high) - number_or_zero(low)) / 2 if low and high else Fraction(0)
        refused = rule.findall(".//not//varequal")
        accepted = [value.text or "" for value in rule.iter("varequal") if value not in refused]
        answers += [QuizAnswer(text.strip(), tolerance=margin) for text in accepted]
    return answers


def _text(elements: Iterable[Element]) -> str:
    pieces = (piece for element in elements for piece in element.iter("mattext"))
    return "\n".join(piece.text or "" for piece in pieces).strip()


def _qti_2_row(number: int, item: Element) -> RawRow:
    right = [(value.text or "").strip() for value in item.iterfind(".//correctResponse/value")]
    answers = [
        QuizAnswer(_html(option), option.get("identifier") in right)
        for option in item.iter("simpleChoice")
    ] or [QuizAnswer(value) for value in right]
    kinds = [element.tag for element in item.iter() if element.tag.endswith("Interaction")]
    kind = _INTERACTIONS.get(kinds[0], kinds[0]) if len(kinds) == 1 else "not one question"
    text = "".join(map(_html, item.iter("itemBody")))
    return question_row(number, item.get("title", ""), text, kind, answers)


def _html(element: Element) -> str:
    """Return what the element shows, without the options and the feedback within it."""
    html = _HIDDEN.sub("", tostring(element, encoding="unicode").partition(">")[2])
    return f"<div>{_QTI_TAG.sub(' ', html)}</div>"
