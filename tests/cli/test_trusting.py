"""Confidence from every label, its limits, and the labels that are likely to be wrong."""

import json
import re

import openpyxl
import pytest

import usm
from tests.served import served
from tests.support import LEARNING, STORED, as_lines, read_lines, split_of, usm_command
from usm.config.loading import load_config
from usm.data.corpora.demo import demo_datasets
from usm.data.corpora.story_corpus import questions
from usm.data.splits.folds import folds
from usm.inference.calibration import Calibration
from usm.inference.model_files import read_model
from usm.inference.promises import Threshold
from usm.serving.app import create_app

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
    one_of_each_story = {question.story: question for question in questions("en")[:2000]}
    rows = [{"text": it.text, "equation": it.equation} for it in one_of_each_story.values()][:300]
    folder = tmp_path_factory.mktemp("unlike")
    return written(folder / "few.jsonl", rows[:120]), written(folder / "rest.jsonl", rows[120:])


def test_every_label_is_calibrated_on(run):
    calibration = read_model(run).calibration
    assert len(calibration.outcomes) == 230
    # The final model has more labels than the folds' had. That changes no promise.
    folds_own, most = Calibration.fit(calibration.outcomes), calibration.most_precision()
    assert 0 < calibration(0.5) - folds_own(0.5) < 0.05
    assert most == folds_own.most_precision()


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


def test_a_promise_holds_on_an_unlike_file_or_hardly_anything_is_answered(
    run, tiny, unlike, tmp_path
):
    asked = ("--min-precision", min(0.9, read_model(run).calibration.most_precision()))
    alike, other = (
        usm_command("evaluate", run, file, "--json", *asked).json()
        for file in (tiny["data.test"], unlike[1])
    )
    assert (alike["unlike_training_data"], other["unlike_training_data"]) == (False, True)
    assert alike["coverage"] > 0.3 and other["calibration_error"] < 0.15
    assert other["coverage"] < 0.05 or other["precision"] > asked[1] - 0.1
    predict = ("predict", run, tiny["data.test"], "--out", out := tmp_path / "out.jsonl")
    assert "expect answers" in usm_command(*predict, *asked).errors
    assert "expect answers" not in usm_command(*predict, "--min-confidence", 0.8).errors
    sure = [(row["confidence"] >= 0.8, row["answer"] is not None) for row in read_lines(out)]
    assert set(sure) == {(True, True), (False, False)}


def test_a_model_whose_confidence_ignores_the_text_promises_nothing_on_new_wordings(unlike):
    model = STORED / "format-3" / "english"
    asked = ("--min-precision", read_model(model).calibration.most_precision())
    said = usm_command("evaluate", model, unlike[1], "--json", *asked)
    assert said.json()["coverage"] < 0.05 and "usm calibrate" in said.errors


@pytest.mark.parametrize("model", [None, "format-1/run", "format-2/english"])
def test_calibrating_mends_the_confidence_and_keeps_the_answers(run, unlike, tmp_path, model):
    model = STORED / model if model else run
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
    assert "has been changed" in usm_command(*command).errors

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


def test_one_clients_problems_change_nothing_for_another(run, tiny, unlike):
    parts = read_model(run)
    promise = Threshold.of(parts, min(0.9, parts.calibration.most_precision()), None)
    alike, other = (
        [row["text"] for row in read_lines(it)] for it in (tiny["data.test"], unlike[0])
    )
    with served(create_app(parts, promise)) as client:
        before = client.solve(*alike)
        client.solve(*other)
        assert client.solve(*alike) == before and any(it["answer"] for it in before)
        (sure,) = client.solve(alike[0], min_confidence=1)
        assert sure["reason"] == "the model is not sure enough"


def test_the_result_the_review_and_evaluate_agree_on_a_test_file_with_copies(tiny, tmp_path):
    rows = [*read_lines(tiny["data.train"])[:20], *read_lines(tiny["data.test"])]
    own = {"data.test": written(tmp_path / "test", rows), "data.label_ratio": 1, "rounds": 0}
    final = usm.run(tiny | own | {"training.epochs": 2}, out=(out := tmp_path / "run"))["final"]
    scores = usm_command("evaluate", out, own["data.test"], "--json").json()
    for name in ("count", "answer_accuracy", "with_learned", "macro_f1"):
        assert final[name] == scores[name]
    assert (final["count"], final["with_learned"]["count"]) == (30, 50)
    assert "of 30 labeled" in (out / "review.html").read_text()
    assert "with copies of training problems" in (out / "report.html").read_text()


def test_labels_that_the_model_cannot_write_are_calibrated_on_as_wrong(tiny, tmp_path):
    rows = read_lines(tiny["data.train"])[:60]
    odd = [{"text": f"Who has more, Bo with {n} or Jo with 3?", "answer": "Bo"} for n in range(10)]
    odd += [{"text": f"Round {n} over 707.", "equation": f"round({n}/707)"} for n in range(10)]
    own = {"data.train": written(tmp_path / "train", [*rows, *odd]), "data.valid": None}
    own |= {"data.label_ratio": 1, "calibration_folds": None, "rounds": 0, "training.epochs": 1}
    result = usm.run(tiny | own, out=tmp_path / "run")
    outcomes = read_model(tmp_path / "run").calibration.outcomes
    assert (result["counts"]["valid"], len(outcomes)) == (8, 80)
    assert sum(right for _, right in outcomes) <= 60


def test_learned_rows_are_counted_apart_by_every_command(run, settings, tiny, tmp_path):
    rows = [*read_lines(tiny["data.train"])[1:21], *read_lines(tiny["data.test"]), {"text": "1?"}]
    file = written(tmp_path / "mixed.jsonl", rows)
    scores, unseen = (
        usm_command("evaluate", run, each, "--json").json() for each in (file, tiny["data.test"])
    )
    assert (scores["count"], scores["learned"], scores["with_learned"]["count"]) == (30, 20, 50)
    assert scores["answer_accuracy"] == unseen["answer_accuracy"]
    share = f"{100 * scores['answer_accuracy']:.1f}"
    assert re.match(f"Scores on 30 .*\n.* {share}%", usm_command("evaluate", run, file).out)
    said = usm_command("predict", run, file, "--out", tmp_path / "out.csv").out
    assert re.search(rf"Of 30 labeled rows, .*\({share}%\).\n.* 20 rows", said)
    assert "of 30 labeled" in usm_command("review", run, file, "--out", tmp_path / "it.html").out
    assert "20 rows that the model has learned" in (tmp_path / "it.html").read_text()


def test_what_a_parent_learned_neither_validates_nor_calibrates_nor_tests(run, tiny, tmp_path):
    old, new = read_lines(tiny["data.train"]), read_lines(tiny["data.valid"])
    files = {
        "data.train": written(tmp_path / "train", [*old[1:20], *new]),
        "data.test": written(tmp_path / "test", [*old[30:40], *read_lines(tiny["data.test"])]),
    }
    own = {"training.start_from": run, "training.epochs": 1, "compute.backend": "inline"}
    counts = usm.run(files | own | {"rounds": 0}, out=tmp_path / "child")["counts"]
    assert (counts["valid"], counts["test"], counts["learned"]) == (3, 30, 10)
    assert len(read_model(tmp_path / "child").calibration.outcomes) == len(new)
    scores = usm_command("evaluate", tmp_path / "child", tiny["data.train"], "--json").json()
    assert (scores["count"], scores["learned"], scores["answer_accuracy"]) == (0, 200, None)


def test_an_auxiliary_copy_of_a_label_reaches_no_fold(tiny):
    rows = read_lines(tiny["data.train"])
    config = load_config({"data.train": "unread"})
    data = split_of(config.data, train=rows[:40], **{"auxiliary.1": rows[:80]}).training
    assert data.streams["auxiliary"]
    for fold in folds(data, 3, config):
        taught = {each.problem.text for each in fold.streams["auxiliary"]}
        assert taught.isdisjoint(row.text for row in fold.valid)


def test_a_model_of_format_3_still_knows_what_it_learned():
    learned = read_model(STORED / "format-3" / "run").origin.has_learned
    sets = demo_datasets()
    assert sum(learned(row.problem) for row in sets["train"].rows) == 1164
    assert not any(learned(row.problem) for row in sets["test"].rows)
