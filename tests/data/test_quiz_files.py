"""A known bank reads back the same from each format that teachers keep it in."""

import json
import random
import shlex
from fractions import Fraction
from typing import NamedTuple

import pytest

from tests.data.test_layouts import zipped
from tests.support import as_lines
from usm.data.rows.dataset import Dataset
from usm.equations.answer import as_number
from usm.errors import DataError


class Question(NamedTuple):
    text: str
    values: tuple[int, int]
    answer: int
    options: dict[str, int]

    @property
    def key(self):
        return next(letter for letter, value in self.options.items() if value == self.answer)


def bank(seed):
    draw = random.Random(seed)
    for _ in range(4):
        size, count = draw.sample(range(5, 40), 2)
        offered = draw.sample([size * count, size + count, size * count + 10, size], 4)
        text = f"A crate holds {size} figs. How many are in {count} crates?"
        yield Question(text, (size, count), size * count, dict(zip("ABCD", offered, strict=True)))


def starred(right, wrong):
    def write(question):
        lines = (
            (right if letter == question.key else wrong).format(letter.lower(), value)
            for letter, value in question.options.items()
        )
        return f"Quiz 3\n\n7. {question.text}\n" + "\n".join(lines) + "\n"

    return write


def blackboard_choice(question):
    marks = (
        f"{value}\t{'correct' if value == question.answer else 'incorrect'}"
        for value in question.options.values()
    )
    return "\t".join(["MC", question.text, *marks])


def offered(question):
    return ",".join(map(str, question.options.values()))


def lettered_records(question):
    records = [
        [{"aoVal": key, "content": f"$${value}$$ "}] for key, value in question.options.items()
    ]
    row = {"problem": question.text, "answer_option_list": records, "answer_value": question.key}
    return json.dumps(row)


def marked_records(question):
    records = [
        {"id": 9, "text": value, "isCorrect": value == question.answer}
        for value in question.options.values()
    ]
    return json.dumps({"question": question.text, "choices": records})


LINES = {
    "star": starred("*{}) {}", "{}) {}"),
    "spaced star": starred("* {}. {}", "{}. {}"),
    "last star": starred("{}) {} *", "{}) {}"),
    "remark": starred("({}) {} (correct)", "({}) {}"),
    "Blackboard's choices": blackboard_choice,
    "Blackboard's numbers": lambda question: f"NUM\t{question.text}\t{question.answer}\t0.5",
    "Blackboard's blanks": lambda question: f"FIB,{question.text},{question.answer},,",
    "key last": lambda question: f"{question.text},{offered(question)},{question.key}",
    "key first": lambda question: f"q1,{question.text},{question.key.lower()},{offered(question)}",
    "lettered records": lettered_records,
    "marked records": marked_records,
    "Anki's ids": lambda question: f"k{{=j{{~]{{#1\t{question.text}\t{question.answer}",
    "Anki's sounds": lambda question: f"{question.text}[sound:12.mp3]\t{question.answer}",
    "Anki's cloze": lambda question: f"{question.text} {{{{c1::{question.answer}::hint}}}}\tmaths",
}


def assert_reads_back(dataset, questions):
    read = [(row.problem.values, as_number(row.answer), row.warning) for row in dataset]
    assert read == [(question.values, question.answer, None) for question in questions]


@pytest.mark.parametrize("name", LINES)
def test_a_bank_reads_back(name):
    questions = list(bank(name))
    content = "\n".join(map(LINES[name], questions)).encode()
    assert_reads_back(Dataset(content, "f", suffix=".txt"), questions)


def qti_item(kind, text, response, condition):
    return (
        "<item title='Question'><itemmetadata><qtimetadata><qtimetadatafield><fieldlabel>"
        f"question_type</fieldlabel><fieldentry>{kind}_question</fieldentry></qtimetadatafield>"
        f"</qtimetadata></itemmetadata><presentation><material><mattext>&lt;p&gt;{text}&lt;/p&gt;"
        f"</mattext></material>{response}</presentation><resprocessing><respcondition>"
        "<conditionvar><varequal>A</varequal></conditionvar><displayfeedback/></respcondition>"
        f"<respcondition><conditionvar>{condition}</conditionvar><setvar>100</setvar>"
        "</respcondition></resprocessing></item>"
    )


def test_a_canvas_export_reads_back():
    choice, number, essay, _ = bank(0)
    labels = "".join(
        f"<response_label ident='{letter}'><material><mattext>{value}</mattext></material>"
        "</response_label>"
        for letter, value in choice.options.items()
    )
    bounds = f"<vargte>{number.answer - 2}</vargte><varlte>{number.answer + 2}</varlte>"
    exact = f"<varequal>{number.answer}</varequal>"
    response = f"<response_lid><render_choice>{labels}</render_choice></response_lid>"
    items = (
        qti_item("multiple_choice", choice.text, response, f"<varequal>{choice.key}</varequal>")
        + qti_item("numerical", number.text, "", f"<or>{exact}<and>{bounds}</and></or>")
        + qti_item("essay", essay.text, "", "<other/>")
    )
    files = {
        "imsmanifest.xml": "<manifest><resources/></manifest>",
        "a/assessment_meta.xml": "<quiz xmlns='urn:canvas'><title>Quiz 3</title></quiz>",
        "a/a.xml": f"<questestinterop xmlns='urn:qti'><section>{items}</section></questestinterop>",
    }
    *rows, skipped = Dataset(zipped(files), "f", suffix=".zip")
    assert_reads_back(rows, [choice, number])
    assert rows[1].answer.values[1] == 2 and skipped.is_skipped


def qti_2_item(body, right):
    return (
        "<assessmentItem xmlns='urn:qti2' title='Figs'><responseDeclaration><correctResponse>"
        f"<value>{right}</value></correctResponse></responseDeclaration><itemBody>{body}"
        "<feedbackBlock>See page 12.</feedbackBlock></itemBody></assessmentItem>"
    )


def test_a_qti_2_package_reads_back():
    choice, number, essay, _ = bank(0)
    options = "".join(
        f"<simpleChoice identifier='{letter}'><p>{value}</p></simpleChoice>"
        for letter, value in choice.options.items()
    )
    asked = f"<choiceInteraction><prompt>{choice.text}</prompt>{options}</choiceInteraction>"
    files = {
        "imsmanifest.xml": "<manifest><resources/></manifest>",
        "a.xml": qti_2_item(asked, choice.key),
        "b.xml": qti_2_item(f"<p>{number.text} <textEntryInteraction/></p>", number.answer),
        "c.xml": qti_2_item(f"{essay.text}<extendedTextInteraction/>", 5),
    }
    *rows, skipped = Dataset(zipped(files), "f", suffix=".zip")
    assert_reads_back(rows, [choice, number])
    assert [row.text for row in rows] == [choice.text, number.text] and skipped.is_skipped


@pytest.mark.parametrize("name", LINES)
def test_a_changed_number_changes_its_own_row_alone(name):
    draw, questions = random.Random(name), list(bank(name))
    for _ in range(5):
        place, size = draw.randrange(4), draw.randrange(41, 900)
        text = questions[place].text.replace(str(questions[place].values[0]), str(size), 1)
        values = (size, questions[place].values[1])
        questions[place] = questions[place]._replace(text=text, values=values)
        lines = list(map(LINES[name], questions))
        lines.insert(draw.randrange(5), "")
        content = draw.choice(["\n", "\r\n"]).join(lines).encode(draw.choice(["utf-8", "utf-16"]))
        assert_reads_back(Dataset(content, "f", suffix=".txt"), questions)


@pytest.mark.parametrize("cell", ['["a"]', '{""x', "<quiz>", "{=5 ~6}"])
def test_the_suffix_decides_the_format_before_the_first_cell_does(cell):
    content = f"{cell}\tAdd 2 to 3 in your head.\t5\nb\tAdd 4 to 3 in your head.\t7\n"
    assert [row.answer for row in Dataset(content.encode(), "f", suffix=".tsv")] == [5, 7]


def test_two_stars_give_no_key():
    (row,) = Dataset(b"Add 2 to 3. What is it?\n*a) 5\n*b) 6\nc) 7\n", "f")
    assert "no single right answer" in row.reason


@pytest.mark.parametrize(
    "table",
    [
        "3\n1/2\n500",
        "<table><tr><td>3</td><td>1/2</td><td>500</td></tr></table>",
        "| a | b | c |\n|---|---|---|\n| 3 | 1/2 | 500 |",
        [["kite", 3], ["1/2", 500]],
        {"kite": [3], "drum": ["1/2"], "bat": [500]},
        [{"price": 3}, {"price": "1/2"}, {"price": 500}],
    ],
)
def test_a_table_beside_the_question_gives_its_quantities(table):
    rows = [{"question": "2 of each cost how much?", "table": cell} for cell in (table, 7, None)]
    read = [row.problem.values for row in Dataset(as_lines(rows).encode(), "f")]
    assert read == [(3, Fraction(1, 2), 500, 2), (2,), (2,)]


@pytest.mark.parametrize("date", ["4-Mar", "Mar-04", "2026-03-04 00:00:00", "3月4日"])
def test_an_option_that_became_a_date_gives_no_key(date):
    (row,) = Dataset(f"question,A,B,C,answer\nShare 3 among 4.,1,{date},2,B".encode(), "f")
    assert row.answer is None and "date" in row.warning and not row.problem.options


@pytest.mark.parametrize(
    ("opening", "suffix"),
    [("id,text,answer\n", ".txt"), ("#separator:comma\n#guid column:1\n", "")],
)
def test_a_header_decides_the_format_before_the_cells_do(opening, suffix):
    (row,) = Dataset(f"{opening}a&{{=b}},Add 2 to 3.,5\n".encode(), "f", suffix=suffix)
    assert (row.problem.values, row.answer) == ((2, 3), 5)


def test_the_printed_cure_for_a_table_without_a_header_works():
    content = b"Add 2 to 3 in your head.,8,5\nAdd 4 to 3 in your head.,9,7\n"
    words = shlex.split(Dataset(content, "f").notes[-1].partition("To use it: ")[2])
    role, name = words[1].removesuffix(",").split("=")
    assert [row.answer for row in Dataset(content, "f", {role: name})] == [5, 7]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "Word"),
        (b"{\\rtf1 Add 2 to 3.}", "RTF"),
        (b"%PDF-1.7", "PDF"),
        (b"\x89PNG\r\n", "picture"),
    ],
    ids=["docx", "doc", "rtf", "pdf", "png"],
)
def test_a_document_is_named_for_what_it_is(content, name):
    with pytest.raises(DataError, match=name):
        Dataset(content, "f")
