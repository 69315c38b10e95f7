"""A file saved another way gives the same rows, or a message that names the row and the cause."""

import csv
import datetime
import io
import json
import zipfile

import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from tests.support import as_lines
from usm.data.rows.audit import audit
from usm.data.rows.dataset import Dataset, read_dataset
from usm.data.rows.writing import canonical
from usm.data.text.reading_options import ReadingOptions
from usm.errors import DataError, UsmError

HEADER = ["id", "text", "equation", "answer"]
ROWS = [
    ["a", "Zoë has 8 pens, and buys 5. How many has she?", "8+5", 13],
    ["b", 'The "café" sold ½ of 7 kg; how much is that?', "7×½", 3.5],
    ["c", "Bo’s 9 cats each eat 2 fish. How many fish?", None, 18],
    ["d", "Ada has 3 hats and 4 caps. How many in all?", None, None],
]
EXPECTED = [
    {"id": "a", "text": ROWS[0][1], "quantities": [8, 5], "equation": "8 + 5", "answer": 13},
    {"id": "b", "text": ROWS[1][1], "quantities": [0.5, 7], "equation": "7 * 0.5", "answer": 3.5},
    {"id": "c", "text": ROWS[2][1], "quantities": [9, 2], "equation": None, "answer": 18},
    {"id": "d", "text": ROWS[3][1], "quantities": [3, 4], "equation": None, "answer": None},
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def as_parquet(records):
    sink = pyarrow.BufferOutputStream()
    parquet.write_table(pyarrow.Table.from_pylist(records), sink)
    return bytes(sink.getvalue())


def rows_of(content, mapping=None):
    return Dataset(content.encode() if isinstance(content, str) else content, "f", mapping).rows


CLEAN = table([HEADER, *ROWS])
UNTIDY = [
    ["Problems", ""],
    [],
    [" ID ", "Problem ", "EQUATION", "Answer", ""],
    *ROWS[:2],
    ["", ""],
    *ROWS[2:],
]
SAVINGS = {
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "gb18030")
    },
    "old Mac lines": table([HEADER, *ROWS], lineterminator="\r"),
    "semicolons": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "tabs": table([HEADER, *ROWS], delimiter="\t"),
    "all quoted": table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "a line break in a cell": CLEAN.replace("pens, and", "pens,\nand"),
    "title, blank rows, padded header": table(UNTIDY),
    "json lines": as_lines(RECORDS),
    "json array": json.dumps(RECORDS),
    "json wrapped": json.dumps({"version": 1, "data": RECORDS}),
    "json one after another": "\n".join(json.dumps(record, indent=4) for record in RECORDS),
    "workbook": workbook(Sheet=UNTIDY),
    "two sheets": workbook(labeled=[HEADER, *ROWS[:2]], pool=[HEADER, *ROWS[2:]]),
    "parquet": as_parquet(RECORDS),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_same_rows(saving):
    assert [canonical(row) for row in rows_of(SAVINGS[saving])] == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_chinese_in_any_encoding(encoding):
    (row,) = rows_of(
        "题目,算式,答案\n小明有３５个苹果，吃了20%，还剩多少？,x=35*(1-20%),28\n".encode(encoding)
    )
    assert (row.problem.language, canonical(row)["equation"]) == ("zh", "35 * (1 - 0.2)")


ASDIV = """<ProblemSet><Problem ID='n'><Body>Bo has 8 pens.</Body><Question>And 5 more?</Question>
<Answer>13 (pens)</Answer><Formula>8+5=13</Formula></Problem></ProblemSet>"""


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(
            {
                "id": "n",
                "original_text": "Bo has 8 pens. And 5 more?",
                "segmented_text": "1 / 2",
                "equation": "x=8+5",
                "ans": "13",
            }
        ),
        json.dumps(
            [
                {
                    "iIndex": "n",
                    "sQuestion": " Bo has 8 pens. And 5 more? ",
                    "lEquations": ["X=(8.0+5.0)"],
                    "lSolutions": [13.0],
                }
            ]
        ),
        json.dumps(
            [
                {
                    "ID": "n",
                    "Body": "Bo has 8 pens.",
                    "Question": "And 5 more?",
                    "Equation": "( 8.0 + 5.0 )",
                    "Answer": 13.0,
                }
            ]
        ),
        json.dumps(
            [
                {
                    "@ID": "n",
                    "Body": "Bo has 8 pens.",
                    "Question": "And 5 more?",
                    "Formula": "8+5=13",
                    "Answer": "13 (pens)",
                }
            ]
        ),
        "id,Question,Numbers,Equation,Answer,Body\nn,Bo has number0 pens. And "
        "number1 more?,8.0 5.0,+ number0 number1,13,Bo has",
        f"<?xml version='1.0'?><Corpus>{ASDIV}</Corpus>",
    ],
)
def test_published_layouts(content):
    expected = {
        "id": "n",
        "text": "Bo has 8 pens. And 5 more?",
        "quantities": [8, 5],
        "equation": "8 + 5",
        "answer": 13,
    }
    assert [canonical(row) for row in rows_of(content)] == [expected]


def test_placeholders_tell_equal_values_apart():
    (row,) = rows_of("Question,Numbers,Equation\nOne has number0 or number1 .,4 4,number1")
    assert row.equation.index == 2


def test_plain_text_and_one_column_keep_their_commas():
    texts = ["A problem, with 3 cats, asks what?", "Is 4, less 1, enough?"]
    assert [row.text for row in rows_of("\n\n".join(texts))] == texts
    assert [row.text for row in rows_of("\n".join(["text", *texts]))] == texts


def test_a_problem_above_the_header_is_not_passed_over_in_silence():
    for content in (
        b"Is 4 enough?\nProblem\nIs 5?",
        workbook(Sheet=[["Is 4 enough?"], HEADER, *ROWS]),
    ):
        assert "'Is 4 enough?' stands above the header" in Dataset(content, "f").notes[0]


def test_columns_can_be_mapped():
    (row,) = rows_of(
        "Aufgabe;Rechnung\nAdd 2 to 3.;2+3", {"text": "aufgabe", "equation": "Rechnung"}
    )
    assert row.answer == 5


@pytest.mark.parametrize(
    ("line", "reason"),
    {
        "x,Add 2 to 3.,2+,5": "ends where a number",
        "x,Add 2, then 3.,2+3,5": "more cells",
        'x,"Add 2 to 3.,2+3,5': "stray quote",
        "x,,2+3,5": "text is empty",
        "x,Share 3 among 4.,04-Mar,0.75": "date",
        "x,Share 3 among 4.,2024-03-04,0.75": "date",
        "x,Add 2 to 3.,#NAME?,5": "spreadsheet's error",
        "id,text,equation,answer": "repeats the header",
    }.items(),
)
def test_a_bad_row_is_named_and_costs_no_other(line, reason):
    first, second, *rest = CLEAN.splitlines()
    dataset = Dataset("\n".join([first, second, line, *rest]).encode(), "f")
    (rejected,) = audit([dataset])["rejected"]
    assert rejected["row"] == 3
    assert reason in rejected["reason"]
    assert [canonical(row) for row in dataset.rows if not row.reason] == EXPECTED


def test_bad_json_lines_and_bytes_cost_only_their_rows():
    lines = as_lines(RECORDS).encode().splitlines()
    system = json.dumps({"text": "Find 2.", "equation": ["x+y=3", "x+y=1"]}).encode()
    content = b"\n".join([lines[0], b'{"text": "cut', b'{"text": "3 \xff"}', system, *lines[1:]])
    rows = Dataset(content, "f", reading=ReadingOptions(encoding="utf-8")).rows
    reasons = {row.record.number: row.reason for row in rows if row.reason}
    assert list(reasons) == [2, 3, 4]
    assert ("JSON" in reasons[2], "damaged" in reasons[3], "no solution" in reasons[4]) == (
        True,
    ) * 3
    assert len(rows) == 7


def test_what_a_workbook_did_to_its_cells():
    rows = [
        ["text", "equation", "answer"],
        ["Add 8 to 5.", "=8+5", 13],
        ["Share 3 among 4.", "3/4", datetime.date(2024, 3, 4)],
    ]
    dataset = Dataset(workbook(notes=[["Read me"]], data=rows), "f")
    assert [canonical(row)["equation"] for row in dataset.rows] == ["8 + 5", "3 / 4"]
    (warning,) = audit([dataset])["warnings"]
    assert (warning["place"], "date" in warning["reason"]) == ("sheet 'data', row 3", True)
    assert "'notes'" in dataset.notes[0]


def zipped(name, content):
    """A sound workbook with one member replaced."""
    packed, sound = io.BytesIO(), zipfile.ZipFile(io.BytesIO(workbook(Sheet=[HEADER])))
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in sound.namelist():
            archive.writestr(member, content if member == name else sound.read(member))
    return packed.getvalue()


ENTITIES = '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "no rows"),
        (b"name,size\na,1", "--column text=NAME"),
        (b'[{"name": "a"}]', "--column text=NAME"),
        (b'[{"text": "a"},', "not valid JSON"),
        (b"[" * 100_000, "no column|not valid JSON"),
        (ENTITIES.encode(), "entities"),
        (zipped("xl/worksheets/sheet1.xml", ENTITIES), "entities"),
        (zipped("xl/worksheets/sheet1.xml", " " * 40_000_000), "over the limit"),
        (b"PK\x03\x04 and no more", "not a readable XLSX"),
        (b"\xd0\xcf\x11\xe0", "Save it as XLSX"),
        (bytes(range(256)), "not text"),
    ],
    ids=range(11),
)
def test_an_unreadable_file_is_refused_with_its_name(content, reason):
    with pytest.raises(DataError, match=rf"^bad\.csv: .*({reason})"):
        Dataset(content, "bad.csv", suffix=".csv")


@given(
    st.sampled_from(list(SAVINGS.values())),
    st.integers(0, 400),
    st.binary(max_size=6),
    st.integers(0, 9),
)
def test_any_damage_gives_rows_or_our_own_error(content, place, inserted, removed):
    content = content.encode() if isinstance(content, str) else content
    try:
        report = audit([Dataset(content[:place] + inserted + content[place + removed :], "f")])
        assert report["read"] == report["usable"] + len(report["rejected"])
    except UsmError as error:
        assert str(error).startswith("f: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "count", "ceiling"),
    [
        ("math23k/*.jsonl", 23_159, 0.9997),
        ("math23k/*.json", 1_000, 0.9997),
        ("mawps-single/*", 1_987, 0.9925),
        ("svamp/*", 1_000, 0.9990),
        *((f"mawps/fold{fold}/*", 1_921, 0.9925) for fold in range(5)),
    ],
)
def test_the_public_data_sets_read(public_data, pattern, count, ceiling):
    datasets = [read_dataset(path) for path in public_data.glob(pattern)]
    report = audit(datasets)
    assert report["read"] == count
    assert round(report["ceiling"], 4) >= ceiling
    usable = [canonical(row) for row in datasets[0].rows[:500] if not row.reason]
    assert [canonical(row)["answer"] for row in rows_of(as_lines(usable))] == [
        row["answer"] for row in usable
    ]
