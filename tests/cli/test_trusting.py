"""Confidence from every label, its limits, and the labels that are likely to be wrong."""

import json
import re

import openpyxl
import pytest

import usm
from tests.support import LEARNING, ROOT, as_lines, read_lines, split_of, usm_command
from usm.config.loading import load_config
from usm.data.augmentation.generated import generated_examples
from usm.data.label_subsets import folds
from usm.equations.notation import to_text
from usm.equations.tree import fill
from usm.inference.model_files import read_model

SLIPS = range(0, 200, 25)


def written(path, rows):
    path.write_text(as_lines(rows))
    return path


@pytest.fixture(scope="module")
def settings(tiny, tmp_path_factory):
    """Eight labels have the wrong operation, and the text is in a column of the user's own."""
    rows = [
        {"Task": row["text"], "equation": row["equation"]} for row in read_lines(tiny["data.train"])
    ]
    for place in SLIPS:
        rows[place]["equation"] = rows[place]["equation"].translate(str.maketrans("+-*/", "**++"))
    train = written(tmp_path_factory.mktemp("labels") / "train.jsonl", rows)
    own = {"data.train": train, "data.columns.text": "Task", "data.label_ratio": 1}
    return tiny | LEARNING | own | {"calibration_folds": 3, "training.epochs": 14, "rounds": 0}


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    usm.run(settings, out=folder)
    return folder


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """Two files of problems that are worded otherwise."""
    rows = [
        {"text": each.problem.text, "equation": to_text(fill(each.equation, each.problem.values))}
        for each in generated_examples(300, "en")
    ]
    folder = tmp_path_factory.mktemp("unlike")
    return written(folder / "few.jsonl", rows[:120]), written(folder / "rest.jsonl", rows[120:])


def test_every_label_is_calibrated_on(run):
    assert len(read_model(run).calibration.outcomes) == 230


def test_a_fold_knows_nothing_of_the_labels_that_it_is_tried_on(tiny):
    rows = read_lines(tiny["data.train"])[:40]
    config = load_config({"data.train": "unread", "data.variants": 2})
    data = split_of(config.data, train=rows * 2).training
    tried = []
    for fold in folds(data, 3, config):
        held_out = {row.text for row in fold.valid}
        assert not held_out & {each.problem.text for each in fold.labeled}
        assert 0 < len(fold.streams["variant"]) < len(data.streams["variant"])
        tried += [row.text for row in fold.valid]
    assert sorted(tried) == sorted(row.text for row in data.rows)


def test_an_unlike_file_gets_a_warning_in_place_of_the_promise(run, tiny, unlike, tmp_path):
    asked = ("--min-precision", read_model(run).calibration.most_precision())
    for file, is_unlike in ((tiny["data.test"], False), (unlike[1], True)):
        said = usm_command("predict", run, file, "--out", tmp_path / "out.csv", *asked).errors
        assert ("unlike the training data" in said, "No precision" in said) == (is_unlike,) * 2
        assert ("expect answers" in said) != is_unlike
        scores = usm_command("evaluate", run, file, "--json", *asked).json()
        assert scores["unlike_training_data"] == is_unlike
        assert scores["promised_precision"] == (None if is_unlike else asked[1])


@pytest.mark.parametrize("model", [None, "format-1/run", "format-2/english"])
def test_calibrating_mends_the_confidence_and_keeps_the_answers(run, unlike, tmp_path, model):
    model = ROOT / "tests" / "stored" / model if model else run
    assert usm_command("calibrate", model, unlike[0], "--out", tmp_path / "new").code == 0
    before, after = (
        usm_command("evaluate", each, unlike[1], "--json").json()
        for each in (model, tmp_path / "new")
    )
    assert after["calibration_error"] < min(0.15, before["calibration_error"])
    assert after["unlike_training_data"] is False
    texts = [row["text"] for row in read_lines(unlike[1])[:20]] + ["12. Add <b>2</b> to 3."]
    old, new = (usm.load(each).solve_many(texts) for each in (model, tmp_path / "new"))
    assert [each.equation for each in old] == [each.equation for each in new]


def test_calibrating_refuses_what_would_mislead_or_overwrite(run, settings, unlike, tmp_path):
    def refusal(file, out=tmp_path / "new"):
        outcome = usm_command("calibrate", run, file, "--out", out)
        assert outcome.code == 2 and not (tmp_path / "new").exists()
        return " ".join(outcome.errors.split())

    assert "that the model learned from" in refusal(settings["data.train"])
    rows = read_lines(unlike[0])
    assert "45 that repeat another" in refusal(written(tmp_path / "copies", rows[:5] * 10))
    marked = [row | {"label_source": "model-labelled"} for row in rows]
    assert "cannot count as gold" in refusal(written(tmp_path / "marked", marked))
    assert "holds a model" in refusal(unlike[0], run)


def test_a_model_remembers_its_columns_where_a_file_has_them(run, tmp_path):
    file = written(tmp_path / "in", [{"Task": "Add 2 to 3.", "question": "No.", "Other": "Add 4."}])
    (tmp_path / "in.txt").write_text("Add 2 to 3, please.\n")
    for source, more, numbers in (
        (file, (), {"2", "3"}),
        (file, ("--column", "text=Other"), {"4"}),
        (tmp_path / "in.txt", (), {"2", "3"}),
    ):
        said = usm_command("predict", run, source, "--out", tmp_path / "out.jsonl", *more)
        (row,) = read_lines(tmp_path / "out.jsonl")
        assert set(re.findall(r"\d", row["equation"])) <= numbers
        assert "no column" not in said.errors


def test_the_report_links_to_the_wrong_answers(run):
    assert 'href="review.html"' in (run / "report.html").read_text()
    accuracy = json.loads((run / "result.json").read_text())["final"]["answer_accuracy"]
    assert f"{100 * accuracy:.1f}" in (run / "review.html").read_text()


def test_wrong_labels_come_first_in_a_sheet_that_corrects_them(run, settings, tiny, tmp_path):
    command = ("doubts", run, "-n", 24, "--out", tmp_path / "check.xlsx")
    assert usm_command(*command).code == 0
    train = read_lines(tiny["data.train"])
    truth = {train[at]["text"]: (train[at]["equation"], f"row {at + 1}") for at in SLIPS}
    book, found = openpyxl.load_workbook(tmp_path / "check.xlsx"), 0
    for _, text, equation, *_, place in book.active[2:25]:
        assert equation.value is None
        if text.value in truth:
            (equation.value, row), found = truth[text.value], found + 1
            assert place.value == row
    assert found >= 4  # by chance, one
    book.save(tmp_path / "check.xlsx")
    assert "may hold your labels" in usm_command(*command).errors

    again = settings | {"data.added": tmp_path / "check.xlsx", "calibration_folds": 0}
    result = usm.run(again | {"training.epochs": 1}, out=tmp_path / "again")
    assert f"data.added corrects {found} labels." in result["notes"]
    assert result["counts"] == json.loads((run / "result.json").read_text())["counts"]
    refused = usm_command("doubts", tmp_path / "again", "--out", tmp_path / "none.csv")
    assert (refused.code, "calibration_folds=3" in refused.errors) == (2, True)


def test_a_correction_reaches_every_copy_and_validation_but_never_the_test():
    rows = [{"text": f"Take {n} and 2.", "equation": f"{n}+2"} for n in range(10, 14)]
    mended = [row | {"equation": row["equation"].replace("+", "*")} for row in rows]
    files = {"train": rows[:2] + rows[:1], "valid": rows[2:3], "test": rows[3:]}
    parts = split_of(
        load_config().data.model_copy(update={"label_ratio": 1}),
        **files,
        **{"added.1": [mended[0], rows[1], *mended[2:]]},
    )
    assert sorted(row.answer for row in parts.training.rows) == [13, 20, 20]
    assert (parts.training.valid[0].answer, parts.test[0].answer, parts.added) == (24, 15, 0)


def test_the_report_says_what_added_labels_gained(tiny, tmp_path):
    rows = read_lines(tiny["data.train"])
    files = {
        "data.train": written(tmp_path / "few", rows[:8]),
        "data.added": written(tmp_path / "more", rows[8:]),
    }
    settings = tiny | LEARNING | files | {"rounds": 0, "data.label_ratio": 1}
    result = usm.run(settings, out=tmp_path / "run")
    alone = usm.run(settings | {"data.added": []}, out=tmp_path / "alone")
    gain = result["teacher"]["answer_accuracy"] - alone["teacher"]["answer_accuracy"]
    assert result["gain_from_added"]["mean"] == pytest.approx(gain) and gain > 0
    assert (
        f"data.added gave the teacher {100 * gain:+.1f}"
        in (tmp_path / "run/report.html").read_text()
    )
