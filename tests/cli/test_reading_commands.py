"""Runs, the commands and served models all read as `usm data check` does."""

import csv
import json
import sys
from dataclasses import replace

import openpyxl
import pytest

import usm
from tests.support import ROOT, TINY, as_lines, generated, read_lines, usm_command
from usm.data.rows.dataset import read_dataset
from usm.data.text.problem import Problem
from usm.errors import ModelError
from usm.inference.model import Model
from usm.inference.model_files import pack_model, read_model
from usm.inference.predictor import Predictor
from usm.storage.location import Location

STORED = ROOT / "tests" / "stored" / "format-1"
MODEL = STORED / "run" / "model"
TEXT = "There are 27 coins in Bo's room. Bo throws away 15. How many coins does Bo end up with?"
WITH_OPTIONS = f"{TEXT} A) 42 B) 12 C) 405"
WITH_COMMA = TEXT.replace("27", "27,0")
FOREIGN = {
    "German": "Anna hat 5 Äpfel und kauft noch 3 dazu. Wie viele Äpfel hat sie jetzt?",
    "Spanish": "Ana tiene 5 manzanas y compra 3 más. ¿Cuántas manzanas tiene ahora?",
    "Russian": "У Анны 5 яблок, и она покупает ещё 3. Сколько яблок у неё теперь?",
}


def saved(path, rows):
    path.write_text(as_lines(rows))
    return path


def test_solve_names_the_option_and_takes_the_decimal_mark():
    assert "That is option B." in usm_command("solve", MODEL, WITH_OPTIONS).out
    assert "None of the options matches." in usm_command("solve", MODEL, f"{TEXT} A) 1 B) 2").out
    assert "option" not in usm_command("solve", MODEL, TEXT, "--json").json()
    assert "--decimal-mark" in usm_command("solve", MODEL, WITH_COMMA).errors
    assert "27 - 15 = 12" in usm_command("solve", MODEL, WITH_COMMA, "--decimal-mark", "comma").out


def test_predict_has_an_option_column_only_for_a_file_with_options(tmp_path):
    for texts, options in {(TEXT, WITH_OPTIONS): ["", "B"], (TEXT,): [None]}.items():
        file = saved(tmp_path / "in.jsonl", [{"text": text} for text in texts])
        said = usm_command("predict", MODEL, file, "--out", tmp_path / "out.csv")
        assert "text from 'text'; encoding ascii" in said.errors
        rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
        assert [(row["answer"], row.get("option")) for row in rows] == [
            ("12", each) for each in options
        ]


def test_suggest_takes_the_encoding_and_the_mark(tmp_path):
    (tmp_path / "in.txt").write_bytes(f"Łucja asks: {WITH_COMMA}".encode("cp1250"))
    flags = ("--encoding", "cp1250", "--decimal-mark", "comma", "--out", tmp_path / "out.jsonl")
    assert usm_command("suggest", MODEL, tmp_path / "in.txt", *flags).code == 0
    assert read_lines(tmp_path / "out.jsonl")[0]["text"].startswith("Łucja asks: There are 27.0")


def test_evaluate_gives_the_rounded_score_beside_the_strict_one(tmp_path):
    text = "一条路长167米，修了13%，还剩多少米？"
    rows = [{"text": text, "answer": each} for each in (145.29, 145.3, 145.2, 145)]
    file = saved(tmp_path / "in.jsonl", rows)
    scores = usm_command("evaluate", STORED / "chinese", file, "--json").json()
    assert (scores["answer_accuracy"], scores["rounded_answer_accuracy"]) == (0.25, 0.5)


@pytest.mark.parametrize("model", ["run", pytest.param("bert", marks=pytest.mark.slow)])
def test_an_english_model_abstains_on_other_languages(model):
    solutions = usm.load(STORED / model).solve_many([*FOREIGN.values(), "Zoë, José: add 2 to 3."])
    for name, solution in zip(FOREIGN, solutions, strict=False):
        assert (solution.answer, name in solution.reason) == (None, True)
    assert solutions[-1].reason is None


def with_words(parts, words):
    vocabulary = replace(parts.spec.vocabulary, words=tuple(words))
    return parts._replace(spec=replace(parts.spec, vocabulary=vocabulary, weights=None))


def test_a_model_that_learned_another_language_goes_on_reading_it():
    problem, parts = Problem.from_text(FOREIGN["German"]), read_model(MODEL)
    for words in (["wie", "viele"], [*parts.spec.vocabulary.words, *problem.words]):
        assert Predictor(with_words(parts, words)).obstacle(problem) is None


def test_a_model_reads_with_the_revision_that_it_was_trained_with(tmp_path):
    first, text = read_model(MODEL), TEXT.replace("27", "27k")
    assert Model(first).solve(text).equation == "27 - 15"
    Location.of(tmp_path).write_files(pack_model(first._replace(reader_revision=2)))
    assert usm.load(tmp_path).solve(text).equation == "27000 - 15"
    Location.of(tmp_path).write_files(pack_model(first._replace(reader_revision=99)))
    with pytest.raises(ModelError, match="newer usm"):
        usm.load(tmp_path)


def test_a_first_model_keeps_the_decorations_that_it_learned_from():
    parts = read_model(MODEL)

    def values(parts):
        return Problem.from_text("7. Add 2? a) 3 b) 4 c) 5", reading=parts.reading).values

    assert values(parts) == (7, 2)
    assert values(with_words(parts, "bcd)")) == (7, 2, 3, 4, 5)
    assert values(with_words(parts, [])) == (7, 2, 3, 4, 5)
    assert values(parts._replace(reader_revision=2)) == (2,)


@pytest.mark.slow
def test_a_served_model_names_options_and_takes_the_decimal_mark(tmp_path, monkeypatch):
    from mlflow import pyfunc

    from usm.tracking.pyfunc import save_pyfunc

    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow puts the model's copy of usm first
    save_pyfunc(Location.of(MODEL), tmp_path / "model")
    table = pyfunc.load_model(str(tmp_path / "model")).predict(
        [WITH_COMMA, WITH_OPTIONS, FOREIGN["German"]], params={"decimal_mark": "comma"}
    )
    assert table["answer"].tolist() == [12, 12, None]
    assert table["option"].tolist() == [None, "B", None]


def test_rejected_rows_are_grouped_mended_and_read_back(tmp_path):
    file, sheet = tmp_path / "in.csv", tmp_path / "rejected.xlsx"
    file.write_text(
        "Task;equation\nAdd 2,5 and 1.250.;2,5+\nAdd 4 and 6.;int(4/6)\nAdd 8 and 6.;log(8/6)\n"
        "=Add 1 and 2.;1+2+\nAdd 3 and 4.;3+4\n"
    )
    flags = ("--column", "text=Task", "--rejected", sheet, "--json")
    report = usm_command("data", "check", file, *flags).json()
    assert list(report["causes"].values()) == [2, 2]
    assert report["files"][0]["columns"] == {"Task": "text", "equation": "equation"}
    book = openpyxl.load_workbook(sheet)
    mended = {"1": "2.5+1250", "2": "4+6", "3": "8+6", "4": "1+2"}
    for id, text, equation, *_ in book.active.iter_rows(min_row=2):
        assert text.data_type == "s"
        equation.value = mended[id.value]
    book.save(sheet)
    rows = {row.id: row.problem.values for row in read_dataset(sheet) if row.equation}
    assert rows == {"1": (2.5, 1250), "2": (4, 6), "3": (8, 6), "4": (1, 2)}


@pytest.mark.slow
def test_a_run_reads_its_files_and_its_pool_with_their_settings(tmp_path):
    rows = [row | {"text": f"{place}. {row['text']}"} for place, row in enumerate(generated(60))]
    files = {
        "train": rows,
        "unlabeled": [{"text": "Łucja has 1,125 kg and 1.250 kg. How many? A) 3 B) 4"}] * 9,
        "test": [{"text": TEXT, "answer": "2,55"}],
    }
    settings = TINY | {"data.label_ratio": 1, "training.epochs": 1, "selection.strategy": "all"}
    settings |= {"data.encoding": "cp1250", "data.decimal_mark": "comma"}
    for role, each in files.items():
        settings[f"data.{role}"] = tmp_path / f"{role}.jsonl"
        settings[f"data.{role}"].write_bytes(as_lines(each).encode("cp1250"))
    result = usm.run(settings, out=tmp_path / "run")
    assert "equation from 'equation'; encoding cp1250" in "".join(result["notes"])
    assert result["final"]["rounded_answer_accuracy"] == 0
    label, *_ = read_lines(tmp_path / "run" / "rounds" / "1.jsonl")
    assert label["text"] == "Łucja has 1.1250 kg and 1250 kg. How many?"
    description = json.loads((tmp_path / "run" / "model" / "model.json").read_text())
    assert description["reader_revision"] == 4


def test_a_sheet_of_rejected_rows_keeps_every_column_when_it_is_rejected_again(tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(3)]
    good = "Bo has 9 figs and eats 2. How many are left?,9-2,x"
    files[0].write_text(f"text,equation,source\n{good}\nAl has 9 figs. How many?,9/,Book 3\n")
    usm_command("data", "check", files[0], "--rejected", files[1])
    usm_command("data", "check", files[1], "--rejected", files[2])
    (row,) = csv.DictReader(files[2].read_text("utf-8-sig").splitlines())
    assert row["given_source"] == "Book 3"
    assert row["given_given_source"] == str(files[0])
