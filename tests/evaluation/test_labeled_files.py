"""What `evaluate`, `review`, `predict` and `suggest` make of a user's columns and labels."""

import re

import pytest
from bs4 import BeautifulSoup

import usm
from tests.served import ENGLISH
from tests.support import as_lines, dataset_of, generated, read_lines, usm_command
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import write_table
from usm.inference.model_files import read_model
from usm.report import review
from usm.storage.location import Location

GRADES = ["10", "9", "K", ""]
ROWS = [row | {"Grade": GRADES[place % 4]} for place, row in enumerate(generated(40, seed=3))]


@pytest.fixture
def file(tmp_path):
    unscored = [{"text": "How many?", "equation": "1+2"}, {"text": ROWS[0]["text"]}]
    (tmp_path / "in.jsonl").write_text(as_lines([*ROWS, *unscored]))
    return tmp_path / "in.jsonl"


def predicted(file, *options):
    out = file.with_name("out.jsonl")
    assert usm_command("predict", ENGLISH, file, "--out", out, *options).code == 0
    return read_lines(out)


def cells(page, selector):
    rows = BeautifulSoup(page, "html.parser").select(f"{selector} tbody tr")
    return [[cell.get_text() for cell in row.select("td")] for row in rows]


def test_predict_marks_the_rows_that_have_a_label_and_are_not_withheld(file):
    *rows, _, unlabeled = predicted(file)
    answers = [row.answer for row in dataset_of(ROWS)]
    expected = [abs(row["answer"] - value) < 1e-6 for row, value in zip(rows, answers, strict=True)]
    assert [row["right"] for row in rows] == expected and len(set(expected)) == 2
    assert unlabeled["right"] is None
    sure = predicted(file, "--min-precision", 0.9)[:40]
    assert {row["right"] for row in sure if row["reason"]} == {None}
    file.write_text(as_lines([{"text": ROWS[0]["text"], "equation": None, "right": "mine"}]))
    assert predicted(file)[0]["right"] == "mine"


def test_evaluate_review_and_predict_agree_on_each_group(file):
    rows, page = predicted(file)[:-1], file.with_name("review.html")  # the last has no label
    scores = usm_command("evaluate", ENGLISH, file, "--by", "grade", "--json").json()
    groups = scores["by"]["Grade"]
    assert list(groups) == ["9", "10", "K", ""]
    for value, group in groups.items():
        marks = [bool(row["right"]) for row in rows if row.get("Grade", "") == value]
        low, high = group["answer_interval"]
        assert group["count"] == len(marks)
        assert low <= group["answer_accuracy"] == sum(marks) / len(marks) <= high

    assert usm_command("review", ENGLISH, file, "--out", page, "--by", "grade").code == 0
    said = usm_command("evaluate", ENGLISH, file, "--by", "grade").out
    shown = cells(page.read_text(), ".groups")
    assert [row[2] for row in shown] == [
        f"{100 * group['answer_accuracy']:.1f}" for group in groups.values()
    ]
    assert all(re.search(" +".join(map(re.escape, row[:4])), said) for row in shown)
    listed = {int(row[0]): row for row in cells(page.read_text(), ".listing")}
    assert set(listed) == {place for place, row in enumerate(rows, 1) if not row["right"]}
    _, text, gold, found, *_ = listed[first := min(listed)]
    assert (text, found.split(" =")[0]) == (rows[first - 1]["text"], rows[first - 1]["equation"])
    assert gold.replace(" ", "").startswith(rows[first - 1]["given_equation"].replace(" ", ""))
    reached = [
        f"{100 * cut['coverage']:.1f}" if cut else "not reached"
        for cut in scores["coverage_at_precision"].values()
    ]
    assert [row[1] for row in cells(page.read_text(), "#coverage")] == reached


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, ["--by", "level"], "no such column. Name one of: text, equation, Grade"),
        ([ROWS[0] | {"key": place} for place in range(1001)], ["--by", "key"], "over the limit"),
        ([{"text": "Add 2 to 3."}], [], "no answer or equation"),
        (ROWS, ["--out", "review.csv"], "must end in .html"),
    ],
)
def test_a_review_that_cannot_be_made_is_refused_before_solving(file, rows, options, message):
    file.write_text(as_lines(rows))
    outcome = usm_command("review", ENGLISH, file, "--out", file.with_name("it.html"), *options)
    assert (outcome.code, message in outcome.errors) == (2, True)
    assert "solving" not in outcome.errors and list(file.parent.iterdir()) == [file]


def test_a_review_of_all_right_and_of_none_read():
    def page(rows):
        rows = dataset_of(rows).rows
        solutions = usm.load(ENGLISH).solve_many([row.text for row in rows])
        return review.review_page(rows, solutions, read_model(ENGLISH), title="it")

    text = ROWS[0]["text"]
    assert "No answer is wrong" in page(
        [{"text": text, "answer": usm.load(ENGLISH).solve(text).answer}]
    )
    assert b"damaged" in page([{"text": "Add \ud800", "answer": 1}]).encode()


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".jsonl"])
def test_a_suggested_sheet_keeps_the_users_columns_and_reads_back(tmp_path, suffix):
    story = "Bo has number0 plums and {} number1 . How many does he have ?"
    rows = [
        {"original_text": story.format(verb), "Numbers": "9 4", "Formula": formula}
        | {"grade": grade, "Confidence": "high"}
        for verb, formula, grade in [("sells", "9 -* 4", "K"), ("buys", None, "pre-K")]
    ]
    (pool := tmp_path / "pool.jsonl").write_text(as_lines(rows))
    said = usm_command("suggest", ENGLISH, pool, "--out", sheet := tmp_path / f"next{suffix}").out
    assert "1 of them had a label that could not be used" in said
    rejected, fresh = sorted(
        (row.record.fields for row in read_dataset(sheet)), key=lambda cells: cells["grade"]
    )
    assert list(fresh)[6:] == [
        *("rejected because", "given_original_text", "given_Numbers", "given_Formula"),
        *("grade", "given_Confidence"),
    ]
    assert "cannot be read" in rejected["rejected because"] and not fresh["rejected because"]
    assert (rejected["given_Formula"], rejected["given_Confidence"]) == ("9 -* 4", "high")

    write_table(Location.of(sheet), [rejected | {"equation": "9-4"}, fresh])
    assert [(row.text, row.answer, row.reason) for row in read_dataset(sheet)] == [
        (row.text, answer, None) for row, answer in zip(read_dataset(pool), [5, None], strict=True)
    ]


def test_evaluate_predict_and_the_ceiling_have_one_denominator(file):
    odd = [
        {"text": "Who has more, Bo with 4 or Jo with 3?", "answer": "Bo"},
        {"text": "Round a third of 20.", "equation": "int(22/3)", "answer": 7},
        {"text": "Add 2 to 3."},
    ]
    file.write_text(as_lines([*ROWS, *odd]))
    scores = usm_command("evaluate", ENGLISH, file, "--json").json()
    assert (scores["count"], scores["unlabeled"]) == (42, 1)
    said = usm_command("predict", ENGLISH, file, "--out", file.with_name("out.csv")).out
    assert f"Of 42 labeled rows, {round(42 * scores['answer_accuracy'])} are right" in said
    assert usm_command("data", "check", file, "--json").json()["ceiling"] == 40 / 42


def test_a_file_without_equations_has_no_equation_accuracy(file):
    file.write_text(as_lines([{"text": "Add 2 to 3.", "answer": 5}]))
    assert usm_command("evaluate", ENGLISH, file, "--json").json()["equation_accuracy"] is None
    assert "equation accuracy" not in usm_command("evaluate", ENGLISH, file).out
