"""The shipped model: it answers without training, and a run starts from it."""

import json
import shutil

import pytest
import yaml

import usm
from benchmarks.gpu import tiny_model
from tests.served import served
from tests.support import (
    STORED,
    as_lines,
    generated,
    generated_in_chinese,
    overrides,
    read_lines,
    usm_command,
)
from usm.config.loading import load_config, to_yaml
from usm.config.settings import SolverSettings
from usm.config.start_model import shape_of, start_shape
from usm.config.students import student_config
from usm.data.corpora.story_corpus import questions
from usm.data.text.problem import Problem
from usm.data.text.reading_options import REVISION
from usm.experiment.preparation import prepare, read_sources, reader
from usm.inference.model_files import STARTERS, read_model
from usm.nn.pretrained.checkpoint import fetch_pretrained
from usm.nn.pretrained.word_vectors import with_word_vectors
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary
from usm.observer import Observer
from usm.serving.app import create_app

ANSWERS = {
    "Lena has 41 plums. Lena sells 6 plums. How many plums does Lena have now?": 35,
    "每盒有12支铅笔，5盒一共有多少支？": 60,
    "A farmer packs 84 eggs equally into 7 boxes. How many eggs are in each box?": 12,
    "一本书有120页，小明看了25%，还剩多少页？": 90,
}
BRIEF = {"compute.backend": "inline", "calibration_folds": 0, "data.generated": 100}
BRIEF |= {"training.epochs": 2, "training.least_steps": 10, "data.valid_share": 0.2}


def written(path, rows):
    path.write_text(as_lines(rows))
    return path


def held_out(language, count):
    return [question for question in questions(language) if question.is_held_out][:count]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_is_small_and_of_the_shape_and_the_corpus_that_the_code_has(language):
    folder = STARTERS / language
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 10e6
    model = read_model(folder)
    assert (model.language, model.reader_revision) == (language, REVISION)
    assert shape_of(model.spec.settings) == start_shape("starter")
    for question in questions(language)[::100]:
        assert model.has_learned(Problem.from_plain(question.text)) != question.is_held_out


def test_it_answers_each_text_in_its_language_through_every_way_in(tmp_path):
    texts, expected = list(ANSWERS), list(ANSWERS.values())
    assert [it.answer for it in usm.load("starter").solve_many(texts)] == expected
    assert usm_command("solve", "starter", texts[1], "--json").json()["answer"] == 60
    with served(create_app(read_model("starter"))) as client:
        assert [solution["answer"] for solution in client.solve(*texts)] == expected
        assert client.get("/health").json()["language"] == "en, zh"
    for count in (3, 4):
        rows = [{"text": text, "answer": ANSWERS[text]} for text in texts[-count:]]
        file, out = written(tmp_path / f"{count}.jsonl", rows), tmp_path / f"out{count}.jsonl"
        assert usm_command("predict", "starter", file, "--out", out).code == 0
        assert [row["answer"] for row in read_lines(out)] == expected[-count:]
        assert usm_command("evaluate", "starter", file, "--json").json()["answer_accuracy"] == 1


def test_it_finds_wrong_keys_in_both_languages_without_training(tmp_path):
    rows = [{"text": text, "answer": answer} for text, answer in ANSWERS.items()]
    rows[0]["answer"], rows[1]["answer"] = 47, 17
    file, out = written(tmp_path / "keys.jsonl", rows), tmp_path / "doubts.jsonl"
    assert usm_command("doubts", "starter", file, "--out", out).code == 0
    assert {row["guess_answer"] for row in read_lines(out)} == {35, 60}
    assert "as FILE" in usm_command("doubts", "starter", "--out", tmp_path / "own.csv").errors


def test_word_vectors_put_words_that_are_alike_to_the_encoder_together(encoder):
    pretrained = fetch_pretrained(encoder, "en")
    spec = SolverSpec(SolverSettings(), Vocabulary().with_words([["plums", "N0", "N1"]], 1))
    solver = with_word_vectors(spec, pretrained, seed=0).build()
    ids = solver.vocabulary.word_ids(["N0", "N1", "plums"])
    first, second, plums = solver.encoder.embedding.weight[ids, :32].tolist()
    assert first == pytest.approx(second, abs=1e-4) and first != pytest.approx(plums, abs=0.1)


def test_a_users_own_model_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "format-4" / "school" / "model", "starter")
    assert read_model("starter").sibling is None
    assert load_config({"training.start_from": "starter"}).training.start_from == str(
        tmp_path / "starter"
    )
    assert load_config().training.start_from == "starter"


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ([], "starter"),
        (["preset=best", "solver.dropout=0.2"], "starter"),
        (["solver.name=deductive", "solver.cues=true"], "starter"),
        (["preset=paper", "training.start_from=starter"], "starter"),
        (["training.start_from=null"], None),
        (["preset=paper"], None),
        (["solver.name=gts"], None),
        (["solver.hidden_size=64"], None),
        (["solver.features=auto"], None),
        (["training.word_vectors=auto"], None),
    ],
)
def test_a_run_starts_from_it_unless_the_settings_want_another_network(given, start, tmp_path):
    config = load_config(None, given)
    assert config.training.start_from == start
    if not start:
        assert config == load_config(None, [*given, "training.start_from=null"])
    for first in ([], ["training.start_from=null"] * (start is None)):
        (saved := tmp_path / "config.yaml").write_text(to_yaml(load_config(None, first)))
        assert load_config(saved, given) == config


def test_random_weights_that_were_asked_for_outlast_another_preset(tmp_path):
    (saved := tmp_path / "config.yaml").write_text(
        to_yaml(load_config({"training.start_from": None}))
    )
    assert load_config(saved, ["preset=best"]).training.start_from is None


def test_a_shape_that_contradicts_it_is_refused_where_it_was_asked_for():
    with pytest.raises(usm.UsmError, match=r"Leave solver\.hidden_size unset"):
        load_config({"training.start_from": "starter", "solver.hidden_size": 64})


def test_a_student_of_another_shape_trains_as_from_random_weights():
    student = student_config(load_config({"student.name": "gts", "training.warmup": 0.3}))
    alone = load_config({"solver.name": "gts", "training.warmup": 0.3})
    assert (student.solver, student.training) == (alone.solver, alone.training)
    assert student_config(load_config({"student.dropout": 0.2})).training.start_from == "starter"


def test_a_bank_in_a_third_language_starts_from_random_weights_and_says_so(tmp_path):
    story = "Ana tiene {} manzanas y compra {} más en el mercado. ¿Cuántas manzanas tiene ahora?"
    rows = [{"text": story.format(n, n + 1), "equation": f"{n}+{n + 1}"} for n in range(2, 30)]
    said = usm_command("run", f"data.train={written(tmp_path / 'es.jsonl', rows)}", "--dry-run").out
    assert said.count("The starter reads English and Chinese alone") == 1
    own = load_config({"data.train": tmp_path / "es.jsonl", "training.start_from": None})
    assert load_config(yaml.safe_load(said)) == own


def test_a_bank_in_a_third_language_gets_no_english_text_unless_it_is_asked_for(tmp_path):
    story = "Ana tiene {} manzanas y compra {} más en el mercado. ¿Cuántas manzanas tiene ahora?"
    rows = [{"text": story.format(n, n + 1), "equation": f"{n}+{n + 1}"} for n in range(2, 30)]
    best = {"data.train": written(tmp_path / "es.jsonl", rows), "preset": "best"}

    def streams(settings):
        config = load_config(best | settings)
        return prepare(config, read_sources(config.data, reader(Observer()))).split.training.streams

    assert streams({}) == streams({"training.start_from": None}) == {}
    assert streams({"data.variants": 3}).keys() == {"variant"}


@pytest.mark.slow
@pytest.mark.parametrize("rows", [generated(30), generated_in_chinese(30)], ids=["en", "zh"])
def test_a_run_on_a_few_labels_keeps_what_it_knew_and_its_report_names_it(rows, tmp_path):
    (folder := tmp_path / "mawps" / "fold0").mkdir(parents=True)  # a name that the paper has
    language = Problem.from_text(rows[0]["text"]).language
    test = [{"text": it.text, "equation": it.equation} for it in held_out(language, 150)]
    files = {"data.train": written(folder / "train.jsonl", rows), "data.label_ratio": 0.5}
    files["data.test"] = written(folder / "test.jsonl", test)
    result = usm.run(BRIEF | files, out=(out := tmp_path / "run"))
    before = usm_command("evaluate", "starter", files["data.test"], "--json").json()
    assert result["final"]["answer_accuracy"] > before["answer_accuracy"] - 0.1 > 0.5
    assert result["counts"]["generated"] == 100 and read_model(out).sibling is None
    assert usm_command("report", out, "--out", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.md").read_text()
    assert "MAWPS + the starter" in page and "published" not in page


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "fast"])
def test_a_finished_run_from_before_the_starter_stays_as_it_is(preset, tmp_path):
    """Its command named no shape, so the same words now ask for the starter."""
    run = shutil.copytree(STORED / "format-4" / f"{preset}-run", tmp_path / "run")
    given = json.loads((run / "command.json").read_text()) | {"data.train": run / "train.jsonl"}
    for name in ("report.html", "model/model.json"):  # the sample has only the run's records
        (run / name).parent.mkdir(exist_ok=True)
        (run / name).touch()
    before = (run / "result.json").read_bytes()
    said = usm_command("run", *overrides(given), "--out", run)
    assert "stays as it is" in said.errors and (run / "result.json").read_bytes() == before


@pytest.mark.slow
def test_the_command_trains_one_on_the_corpus_with_an_encoders_words(tmp_path):
    signs = {sign for question in questions("zh") for sign in question.text}
    encoder = tiny_model(tmp_path / "encoder", signs="".join(signs))
    small = {"solver.hidden_size": 16, "solver.embedding_size": 8, "training.epochs": 1}
    small |= {"data.label_ratio": 0.02, "training.word_vectors": encoder}
    said = usm_command("starter", "--language", "zh", *overrides(small), "--out", tmp_path)
    assert said.code == 0, said.errors
    counts = json.loads((tmp_path / "result.json").read_text())["counts"]
    assert counts["valid"] == len(held_out("zh", None))
    whole, half = (usm.load(tmp_path / name).solve(list(ANSWERS)[1]) for name in ("model", "half"))
    assert half.confidence == pytest.approx(whole.confidence, abs=0.01)


@pytest.mark.slow
def test_the_numbers_of_sums_with_keys_do_not_become_constants(tmp_path):
    """Each constant slows every step, and a bank's sums have hundreds of recurring numbers."""
    pairs = [(a, b) for a in range(41, 48) for b in range(71, 78)]
    rows = [{"text": f"What is {a} + {b}?", "answer": a + b} for a, b in pairs]
    bank = written(tmp_path / "bank.jsonl", rows)
    usm.run(BRIEF | {"data.train": bank, "data.generated": 0}, out=tmp_path / "run")
    trained, starter = read_model(tmp_path / "run" / "model"), read_model(STARTERS / "en")
    assert trained.spec.vocabulary.constants == starter.spec.vocabulary.constants
