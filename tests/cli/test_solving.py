"""The commands that use a saved model."""

import csv
import json
import re
import shutil
from fractions import Fraction

import openpyxl
import pytest
from scipy.stats import binomtest

import usm
from tests.support import (
    LEARNING,
    as_lines,
    dataset_of,
    generated,
    overrides,
    read_lines,
    usm_command,
)
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.evaluation.analysis import analyse
from usm.evaluation.intervals import mean_interval, paired_interval
from usm.inference.decoding import Solution
from usm.inference.predictor import Predictor
from usm.inference.suggestion import suggest

TEXT = "Bo has 41 plums. Bo sells 6.5 plums. How many plums does Bo have now?"


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    usm.run(tiny | LEARNING | {"rounds": 0}, out=folder)
    return folder


def test_evaluate_gives_the_runs_own_score(run, tiny):
    scores = usm_command("evaluate", run / "model", tiny["data.test"], "--json").json()
    final = json.loads((run / "result.json").read_text())["final"]
    assert scores["count"] == 30
    assert scores["answer_accuracy"] == final["answer_accuracy"] > 0
    assert scores["by_operator_count"] == final["by_operator_count"]
    assert "macro F1" in usm_command("evaluate", run, tiny["data.test"]).out


def test_solve_gives_an_equation_whose_value_is_the_answer(run):
    solution = usm_command("solve", run / "model", TEXT, "--json").json()
    assert float(evaluate(parse_equation(solution["equation"]).expression)) == solution["answer"]
    assert 0 < solution["confidence"] <= 1


@pytest.mark.parametrize(
    ("text", "reason"),
    {
        "How many?": "no quantity",
        "小明有5个苹果": "reads English",
        "Add 2,5.": "decimal comma",
    }.items(),
)
def test_what_cannot_be_solved_gets_a_reason_not_a_guess(run, text, reason):
    outcome = usm_command("solve", run, text)
    assert (outcome.code, reason in outcome.errors) == (2, True)


def read_back(path):
    if path.suffix == ".jsonl":
        return read_lines(path)
    if path.suffix == ".csv":
        return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    header, *rows = openpyxl.load_workbook(path, data_only=True).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx"])
def test_predict_writes_a_row_for_each_row_with_the_users_columns(run, tmp_path, suffix):
    (tmp_path / "in.csv").write_text(
        f"note,text,Answer\n=1+1,{TEXT},mine\nb,No number.,\nc,,\nd,Add 2 to 3.,\n"
    )
    assert (
        usm_command("predict", run, tmp_path / "in.csv", "--out", tmp_path / f"out{suffix}").code
        == 0
    )
    rows = read_back(tmp_path / f"out{suffix}")
    assert [row["note"] for row in rows] == ["'=1+1" if suffix == ".csv" else "=1+1", "b", "c", "d"]
    assert [bool(row["reason"]) for row in rows] == [False, True, True, False]
    assert (rows[0]["given_Answer"], rows[0]["equation"]) == (
        "mine",
        usm.load(run).solve(TEXT).equation,
    )
    assert rows[0]["equation"] in str(rows[0]["steps"])


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx"])
def test_an_interrupted_prediction_leaves_the_earlier_file(run, tmp_path, monkeypatch, suffix):
    (tmp_path / "in.txt").write_text("Add 2 to 3.\n" * 300)
    (out := tmp_path / f"out{suffix}").write_text("earlier")
    solve = Predictor.solve

    def until_the_last_shard(self, problems):
        if len(problems) < 100:
            raise KeyboardInterrupt
        return solve(self, problems)

    monkeypatch.setattr(Predictor, "solve", until_the_last_shard)
    assert usm_command("predict", run, tmp_path / "in.txt", "--out", out, "--force").code == 130
    assert ({path.name for path in tmp_path.iterdir()}, out.read_text()) == (
        {"in.txt", out.name},
        "earlier",
    )


def test_min_precision_withholds_the_doubtful_answers_or_says_that_it_cannot(run, tiny, tmp_path):
    predict = (
        "predict",
        run,
        tiny["data.valid"],
        "--out",
        tmp_path / "out.jsonl",
        "--min-precision",
    )
    refused = usm_command(*predict, 0.95)
    assert (refused.code, "too small" in refused.errors, list(tmp_path.iterdir())) == (2, True, [])
    most = float(re.search(r"can promise is (0\.\d+)", refused.errors)[1])
    said = usm_command(*predict, most).errors
    rows = read_lines(tmp_path / "out.jsonl")
    answered = [row["confidence"] for row in rows if row["equation"]]
    withheld = [
        row["confidence"] for row in rows if row["reason"] == "the model is not sure enough"
    ]
    assert len(answered) + len(withheld) == 30
    assert max(withheld) < min(answered)
    assert f"expect answers to {len(answered) / 30:.0%}" in said
    scores = usm_command(
        "evaluate", run, tiny["data.valid"], "--json", "--min-precision", most
    ).json()
    assert (scores["coverage"], scores["precision"] > most) == (len(answered) / 30, True)


def test_suggestions_are_doubtful_and_unlike_each_other():
    texts = {
        "Bo has 3 red plums and 2 pears.": 0.1,
        "Bo has 4 red plums and 9 pears.": 0.1,  # a twin
        "Bo has 3 red plums and 2 big pears.": 0.1,  # all but one
        "A train goes 60 miles in 2 hours.": 0.4,
        "Every box holds 12 eggs, so what do 5 hold?": 0.99,
    }
    rows = dataset_of({"text": text} for text in texts)
    solutions = [Solution("1 + 1", 2, confidence) for confidence in texts.values()]
    sheet = suggest(zip(rows, solutions, strict=True), 10, {})
    assert [row["text"].split()[0] for row in sheet] == ["Bo", "A", "Bo", "Every"]


def test_a_suggested_sheet_once_filled_goes_back_into_training(run, tiny, tmp_path):
    equations = {row["text"]: row["equation"] for row in generated(40, seed=11)}
    (tmp_path / "pool").write_text(as_lines({"Task": text} for text in equations))
    command = (
        "suggest",
        run,
        tmp_path / "pool",
        "-n",
        5,
        "--column",
        "text=Task",
        "--out",
        tmp_path / "next.xlsx",
    )
    assert usm_command(*command).code == 0
    book = openpyxl.load_workbook(tmp_path / "next.xlsx")
    assert [cell.value for cell in book.active[1]][:4] == ["id", "Task", "equation", "guess"]
    for _, text, equation, guess, *_ in book.active[2:5]:
        assert (equation.value, guess.value) == (None, usm.load(run).solve(text.value).equation)
        equation.value = equations[text.value]
    book.save(tmp_path / "next.xlsx")
    assert "has been changed" in usm_command(*command).errors
    files = {"data.unlabeled": tmp_path / "pool", "data.added": tmp_path / "next.xlsx"}
    settings = tiny | files | {"data.label_ratio": 1, "data.columns.text": "Task"}
    plan = usm_command("run", *overrides(settings), "--dry-run").out
    assert "204 labeled, 36 unlabeled, 30 valid" in plan


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.safetensors", lambda content: content[:-1] + b"!", "damaged"),
        ("model.json", lambda content: content[:50], "damaged"),
        (
            "model.json",
            lambda content: content.replace(b'"hidden_size":32', b'"hidden_size":8'),
            "damaged",
        ),
        (
            "model.json",
            lambda content: content.replace(b'version":5', b'version":99'),
            "newer usm",
        ),
    ],
)
def test_a_damaged_or_newer_model_is_refused(run, tmp_path, name, change, message):
    model = shutil.copytree(run / "model", tmp_path / "model")
    (model / name).write_bytes(change((model / name).read_bytes()))
    with pytest.raises(usm.UsmError, match=message):
        usm.load(model)


def test_the_error_analysis():
    rows = dataset_of(
        [{"text": "Take 8, 2 and 3.", "equation": each} for each in ("8-2", "8-2", "8-2", "8-2+3")]
    ).rows
    found = [parse_equation(each).expression for each in ("8-2", "2-8", "8*2", "8-2")]
    analysis = analyse(rows, [Solution(exact=(each, Fraction(evaluate(each)))) for each in found])
    assert analysis["macro_precision"] == pytest.approx((1 + 1 + 2 / 3 + 1) / 4)
    assert analysis["macro_recall"] == pytest.approx((1 + 1 + 2 / 3 + 3 / 5) / 4)
    assert analysis["macro_f1"] == pytest.approx((1 + 1 + 2 / 3 + 3 / 4) / 4)
    assert analysis["order_errors"] == {"same_length": 2, "same_tokens": 1}
    assert analysis["by_operator_count"] == {
        "1": {"count": 3, "answer_accuracy": 1 / 3},
        "2": {"count": 1, "answer_accuracy": 0},
    }
    assert analysis["by_text_length"] == {"0-14": {"count": 4, "answer_accuracy": 0.25}}


@pytest.mark.parametrize("alike", [0, 50, 2000])
def test_a_paired_interval_leaves_out_zero_only_where_the_exact_test_does(alike):
    for fixed, broken in [(4, 0), (6, 0), (8, 1), (8, 2), (30, 15), (30, 17), (1, 9)]:
        new = [True] * fixed + [False] * broken + [True] * alike
        gain = paired_interval(new, [False] * fixed + [True] * (broken + alike))
        assert (abs(gain.mean) > gain.margin) == (binomtest(fixed, fixed + broken).pvalue < 0.05)


def test_an_interval_is_students():
    assert mean_interval([1, 2, 3]) == pytest.approx((2, 4.3027 / 3**0.5, 3), abs=1e-4)


@pytest.mark.parametrize(
    ("equation", "shown"),
    [("10/3", "3 1/3, about 3.33333"), ("10/4", "2.5"), ("2^0.5", "about 1.414213562")],
)
def test_an_answer_is_shown_in_one_form(equation, shown):
    from usm.equations.tree import evaluate
    from usm.equations.written import parse_equation
    from usm.inference.decoding import Solution
    from usm.inference.wording import worded

    tree = parse_equation(equation).expression
    solution = Solution.of(tree, evaluate(tree), 0.5)
    assert worded(solution).answer == f"{solution.equation} = {shown}"
