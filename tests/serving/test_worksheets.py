"""Dividing what a teacher pastes or uploads into problems and keys."""

import gzip
import io
import re
import textwrap
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import generated
from usm.data.rows.writing import write_table
from usm.data.text.reading_options import DEFAULT_READING
from usm.errors import DataError
from usm.serving.worksheets.dividing import divide
from usm.serving.worksheets.reading import read_worksheet
from usm.storage.location import Location

PLUMS = "Lena has 41 plums. She sells 6. How many are left?"
PENS = "A box, which is red, holds 12 pens. Mr. Wu buys 3 boxes. How many pens does he get?"
APPLES, ROAD = "小明有9个苹果，卖了6个，还剩多少个？", "一条路长80米，修了25%，还剩多少米？"
TEXTS = [row["text"] for row in generated(12, seed=5)]


def read(text, name=None):
    return read_worksheet(text.encode() if isinstance(text, str) else text, name, DEFAULT_READING)


def spaced(text):
    return " ".join(text.split())


@pytest.mark.parametrize("between", ["\n", "\n\n", " "])
@pytest.mark.parametrize("number", ["", "{}. ", "{}) ", "({}) ", "Q{}: ", "Problem {}\n", "{}.\t"])
@pytest.mark.parametrize("key", ["", "\nAnswer: {}.", " (Answer: {})", " ({})"])
def test_every_layout_gives_the_same_problems_and_keys(between, number, key):
    written = (number.format(at) + text + key.format(at + 20) for at, text in enumerate(TEXTS, 1))
    if between == " " and key and not number:
        between = "\n"  # nothing would show where a key ends
    elif between == " " and key.endswith("."):
        between = "  "
    sheet = read(between.join(written))
    assert [(row.id, row.text) for row in sheet.rows] == [
        (str(at), text) for at, text in enumerate(TEXTS, 1)
    ]
    assert [row.answer for row in sheet.rows] == ([*range(21, 33)] if key else [None] * 12)
    assert sheet.left_out == []


@pytest.mark.parametrize("number", ["", "{}. ", "{} "])
@pytest.mark.parametrize("width", [24, 37, 60])
def test_lines_that_a_pdf_has_broken_are_joined(number, width):
    text = "\n".join(textwrap.fill(number.format(at) + t, width) for at, t in enumerate(TEXTS, 1))
    assert [row.text for row in read(text).rows] == TEXTS


@pytest.mark.parametrize(
    "text",
    [
        PLUMS.replace(". ", ".\n"),
        PLUMS.replace(". How", ".\n\nHow"),
        "Lena has 41 plums and sells\n6. How many are left?",
        "How much do 5 kg cost? One kg costs $2.",
        f"{PLUMS} How many did she sell?",
        f"{PLUMS} If she sells 3 more, how many are left then?",
        f"{PLUMS}\nRound to 2 decimal places.",
        f"{PLUMS} (2 marks)",
        f"{PLUMS}\nA) 35\nB) 47\nC) 30",
        f"{PLUMS}\n1) 35\n2) 47\n3) 30",
        f"{PLUMS}\nSelect one:\n35\n47\n30",
        "Bo buys these:\n1. a pen for $2\n2. a pad for $3\nHow much does he pay?",
        "Solve for x: x + 3 = 7",
        "Grade 3 has 25 pupils.\nGrade 4 has 30 pupils.\nHow many pupils are there?",
        "Hello",
    ],
)
def test_one_problem_stays_whole(text):
    (entry,), left_out = divide(text)
    assert (spaced(entry.text), entry.key, left_out) == (spaced(text), "", [])


@pytest.mark.parametrize(
    ("text", "expected", "left_out"),
    [
        (
            f"Grade 3 Word Problems\nName: ____ Date: ____\nEach problem is worth 2 points.\n"
            f"1. {PLUMS}\nAnswer: ______\n\nPart B\n1. {PENS}\n\n"
            "Answer Key\n1. 35\n1. 36 pens\n7. 2",
            [("1", PLUMS, "35"), ("1", PENS, "36 pens")],
            ["Grade 3 W", "Name:", "Each problem", "Part B", "the key 2 of number 7"],
        ),
        (
            f"Homework\nSolve each problem.\n{PLUMS}\n{PENS}\nAnswers: 35, 36",
            [("1", PLUMS, "35"), ("2", PENS, "36")],
            ["Homework", "Solve each"],
        ),
        (f"{PLUMS}\n{PENS}\nAnswers\n35", [("1", PLUMS, ""), ("2", PENS, "")], ["the key 35"]),
        (f"{PLUMS}\n35\n{PENS}\n36", [("1", PLUMS, "35"), ("2", PENS, "36")], []),
        (f"{PLUMS} 6 r 2\n{PENS} = 4:15", [("1", PLUMS, "6 r 2"), ("2", PENS, "4:15")], []),
        (f"{PLUMS}\nA: 35\n{PENS}\nA: 36", [("1", PLUMS, "35"), ("2", PENS, "36")], []),
        (f"7. {PLUMS}\n8) {PENS}\nKey: 7. 35 8. 36", [("7", PLUMS, "35"), ("8", PENS, "36")], []),
        (
            f"1. {PLUMS}\n1. 35\n2. 47\n2. {PENS}\nA. 36\nB. 15\nAnswer: A",
            [("1", f"{PLUMS} 1. 35 2. 47", ""), ("2", f"{PENS} A. 36 B. 15", "A")],
            [],
        ),
        (
            f"1. Bo has 9 figs and 6 pears.\na) How many fruits?\nb) How many more figs?\n"
            f"2. {PLUMS}\nAnswers\n1a. 15\n1b. 3\n2. 35",
            [
                ("1a", "Bo has 9 figs and 6 pears. How many fruits?", "15"),
                ("1b", "Bo has 9 figs and 6 pears. How many more figs?", "3"),
                ("2", PLUMS, "35"),
            ],
            [],
        ),
        ("45 + 38 = 83\n7 × 6 =", [("1", "45 + 38 =", "83"), ("2", "7 × 6 =", "")], []),
        ("1) 4 + 3 = __    2) 9 - 5 = __", [("1", "4 + 3 = __", ""), ("2", "9 - 5 = __", "")], []),
        (
            "Add 2 to 3.\nTake 4 from 9.",
            [("1", "Add 2 to 3.", ""), ("2", "Take 4 from 9.", "")],
            [],
        ),
        (
            f"一、应用题\n1、{APPLES}\n答：3个\n2、{ROAD}（60米）",
            [("1", APPLES, "3个"), ("2", ROAD, "60米")],
            ["一、应用题"],
        ),
        (f"{APPLES}{ROAD}\n答案：1、3 2、60", [("1", APPLES, "3"), ("2", ROAD, "60")], []),
    ],
)
def test_keys_find_their_problems_and_the_rest_is_listed(text, expected, left_out):
    division = divide(text)
    assert [(number, spaced(text), key) for number, text, key in division.entries] == expected
    assert len(division.left_out) == len(left_out)
    assert all(map(str.startswith, division.left_out, left_out))


PIECES = ["Zed has 4 and 5.", "How many zeds?", "Zed", "Answer: zed", "Answers", "1.", "2)", "①"]
PIECES += [
    "a)",
    "b)",
    "12",
    "3 + 4 =",
    "(7)",
    "\n",
    "\n\n",
    "\t",
    "第二题：",
    "？",
    "Q1",
    "⒈",
    "__",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map(" ".join).filter(str.strip))
def test_no_word_is_lost(text):
    entries, left_out = divide(text)
    shown = " ".join([*(entry.text + entry.key for entry in entries), *left_out])
    assert len(re.findall("[Zz]ed", shown)) >= len(re.findall("[Zz]ed", text))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_a_file_is_read_as_by_any_command(suffix, tmp_path):
    rows = [{"id": "a", "Question": PLUMS, "Answer": 35}, {"id": "b", "Question": APPLES}]
    write_table(Location.of(file := tmp_path / f"sheet{suffix}"), rows)
    sheet = read(file.read_bytes(), file.name.upper())
    assert [(row.id, row.text) for row in sheet.rows] == [("a", PLUMS), ("b", APPLES)]
    assert sheet.keys == ["35", ""]


def test_cells_from_a_spreadsheet_and_text_in_another_encoding():
    for header in ("", "Question\tAnswer\n"):
        sheet = read(f"{header}{PLUMS}\t35\n{PENS}\t36\n")
        assert ([row.text for row in sheet.rows], sheet.keys) == ([PLUMS, PENS], ["35", "36"])
    notepad = f"1. {PLUMS}\r\n2. {PENS}\r\n".encode("utf-16")
    assert [row.text for row in read(notepad, "sheet.txt").rows] == [PLUMS, PENS]


def packed(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"%PDF-1.7", "sheet.pdf", "copy its text"),
        (b" \n", None, "is empty"),
        (gzip.compress(PLUMS.encode() * 99, mtime=0), "sheet.csv", "not plain text"),
        (packed("inner.csv", PLUMS), "sheet.xlsx", "no workbook"),
        (packed("[Content_Types].xml", b" " * 2**25), "sheet.xlsx", "too large"),
        (b"What is 1 + 2?\n" * 1001, None, "over 1,000 problems"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_a_cure(content, name, message):
    with pytest.raises(DataError, match=message):
        read(content, name)
