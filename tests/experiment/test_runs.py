"""Whole runs in this process, with real MLflow on SQLite."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from markupsafe import escape
from mlflow import MlflowClient

import usm
from tests.support import (
    EVERY_STAGE,
    LEARNING,
    as_lines,
    generated,
    overrides,
    read_lines,
    stage_times,
    usm_command,
)
from usm.data.text import phrases
from usm.tracking.address import tracking_uri

pytestmark = pytest.mark.slow


def weights_in(folder):
    return {
        path.parent.name.split("-")[0]: path.read_bytes()
        for path in folder.glob("stages/*/weights.safetensors")
    }


@pytest.fixture(scope="module")
def finished(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, usm.run(tiny | LEARNING | EVERY_STAGE, out=folder)


def test_a_run_leaves_its_files(finished):
    folder, result = finished
    assert result == json.loads((folder / "result.json").read_text())
    assert result["counts"] == {"labeled": 150, "unlabeled": 50, "valid": 30, "test": 30}
    pseudo_labels = read_lines(folder / "rounds" / "1.jsonl")
    assert len(pseudo_labels) == 50
    assert sum(row["selected"] for row in pseudo_labels) == result["rounds"][0]["selected"] == 30
    assert "precision against coverage" in (folder / "report.html").read_text()


def test_the_report_shows_paraphrases_of_validation_problems(finished, tiny):
    folder, result = finished
    samples = result["paraphraser"]["samples"]
    for sample, row in zip(samples, read_lines(tiny["data.valid"])[:5], strict=True):
        assert sample["equation"].replace(" ", "") == row["equation"]
        assert sample["paraphrase"] and "<" not in sample["paraphrase"]
        assert f">{escape(sample['paraphrase'])}<" in (folder / "report.html").read_text()


def test_the_ceiling_has_every_label_and_changes_nothing_else(tiny, tmp_path):
    settings = tiny | {"data.label_ratio": 0.1}
    plain = usm.run(settings, out=tmp_path / "plain")
    result = usm.run(settings | {"ceiling": True}, out=tmp_path / "with")
    models = (tmp_path / each / "model" / "model.json" for each in ("plain", "with"))
    assert len({each.read_bytes() for each in models}) == 1 and result["final"] == plain["final"]
    whole = usm.run(settings | {"data.label_ratio": 1}, out=tmp_path / "with")
    assert sum(name.startswith("teacher") for name in stage_times(tmp_path / "with")) == 2
    teacher, final, ceiling = (
        result[name]["answer_accuracy"] for name in ("teacher", "final", "ceiling")
    )
    assert ceiling == whole["teacher"]["answer_accuracy"] > teacher
    assert result["gap_closed"] == pytest.approx((final - teacher) / (ceiling - teacher))


def test_pseudo_label_accuracy_is_that_of_the_selected_rows(finished, tiny):
    folder, result = finished
    assert (
        usm_command("data", "convert", tiny["data.train"], "--out", folder / "gold.jsonl").code == 0
    )
    gold = {row["id"]: row["answer"] for row in read_lines(folder / "gold.jsonl")}
    right = [
        row["answer"] == gold[row["id"]]
        for row in read_lines(folder / "rounds" / "1.jsonl")
        if row["selected"]
    ]
    assert 0 < result["rounds"][0]["pseudo_label_accuracy"] == sum(right) / len(right)


def test_mlflow_holds_settings_fingerprints_curves_and_rounds(finished, monkeypatch):
    folder, result = finished
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(None))  # where the registry looks
    client = MlflowClient(tracking_uri(None))
    run = client.get_run(result["mlflow_run_id"])
    assert (run.info.status, run.data.params["solver.hidden_size"]) == ("FINISHED", "32")
    assert run.data.tags["data.train.sha256"] == result["fingerprints"]["train"]
    for name in ("teacher/loss", "teacher/valid_loss", "student_1/unlabeled_loss"):
        assert sorted(each.step for each in client.get_metric_history(run.info.run_id, name)) == [
            *range(1, 7)
        ]
    for name in ("selected", "pseudo_label_accuracy", "pool_accuracy", "valid_answer_accuracy"):
        assert run.data.metrics[name] == result["rounds"][0][name]
    gain = run.data.metrics["gain"], run.data.metrics["gain_margin"]
    assert gain == (result["gain"]["mean"], result["gain"]["margin"])
    curve = client.get_metric_history(run.info.run_id, "round_1/pool_precision")
    assert sorted((point.step, point.value) for point in curve) == [
        (round(100 * coverage), precision)
        for coverage, precision in result["rounds"][0]["precision_curve"]
    ]
    selection = client.download_artifacts(run.info.run_id, "rounds/1.jsonl")
    assert read_lines(selection) == read_lines(folder / "rounds" / "1.jsonl")
    assert {each.path for each in client.list_artifacts(run.info.run_id)} == {
        "config.yaml",
        "result.json",
        "report.html",
        "review.html",
        "rounds",
    }
    logged = {each.tags[0].value: each.dataset.digest for each in run.inputs.dataset_inputs}
    assert logged == {role: each[:32] for role, each in result["fingerprints"].items()}
    assert run.data.tags["mlflow.source.name"] == "usm run"
    (output,) = run.outputs.model_outputs
    client.create_registered_model("solver")
    version = client.create_model_version("solver", f"models:/{output.model_id}")
    assert (client.get_logged_model(output.model_id).status, version.status) == ("READY", "READY")


def test_the_saved_settings_and_seed_give_the_same_result_and_another_seed_does_not(
    finished, tmp_path
):
    folder, result = finished
    again = usm.run(folder / "config.yaml", out=tmp_path / "again")
    assert again | {"mlflow_run_id": None} == result | {"mlflow_run_id": None}
    assert weights_in(tmp_path / "again") == weights_in(folder)
    assert (
        usm_command(
            "run", folder / "config.yaml", "seed=1", "rounds=0", "--out", tmp_path / "other"
        ).code
        == 0
    )
    assert weights_in(tmp_path / "other")["teacher"] != weights_in(folder)["teacher"]


def test_falsifying_the_hidden_and_test_labels_changes_nothing(finished, tiny, tmp_path):
    folder, result = finished
    pool = {int(row["id"]) for row in read_lines(folder / "rounds" / "1.jsonl")}
    false = {"equation": "777*777"}
    rows = [
        row | false if number in pool else row
        for number, row in enumerate(read_lines(tiny["data.train"]), 1)
    ]
    (tmp_path / "train").write_text(as_lines(rows))
    (tmp_path / "test").write_text(as_lines(row | false for row in read_lines(tiny["data.test"])))
    falsified = usm.run(
        tiny
        | LEARNING
        | EVERY_STAGE
        | {"data.train": tmp_path / "train", "data.test": tmp_path / "test"},
        out=tmp_path / "run",
    )
    assert weights_in(tmp_path / "run") == weights_in(folder)
    assert (tmp_path / "run/model/model.json").read_text() == (
        folder / "model/model.json"
    ).read_text()
    assert (
        falsified["rounds"][0]["pseudo_label_accuracy"]
        == 0
        < result["rounds"][0]["pseudo_label_accuracy"]
    )


def test_an_empty_selection_ends_cleanly(tiny, tmp_path):
    settings = tiny | {"selection.strategy": "uncertainty", "selection.beta_scale": 0, "rounds": 3}
    outcome = usm_command("run", *overrides(settings), "--out", tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (outcome.code, "Nothing was selected" in outcome.out) == (0, True)
    assert [(each["beta"], each["selected"]) for each in result["rounds"]] == [(0, 0)]
    assert result["final"] == result["teacher"]


def test_stages_are_reused_just_while_nothing_that_affects_them_changes(tiny, tmp_path):
    def built_by(**changes):
        before = stage_times(tmp_path / "run")
        settings = tiny | EVERY_STAGE | {"data.test": None, "training.epochs": 2}
        result = usm.run(settings | changes, out=tmp_path / "run")
        new = [
            name for name, time in stage_times(tmp_path / "run").items() if before.get(name) != time
        ]
        kinds = {name.split("-")[0] for name in new} - {"validation", "valid_scores"}
        return kinds, result["mlflow_run_id"]

    _, run_id = built_by()
    (tmp_path / "run" / "report.html").unlink()  # or the run is finished, and nothing is asked for
    assert built_by() == (set(), run_id)
    (tmp_path / "run" / "report.html").unlink()
    next((tmp_path / "run").glob("stages/student-*/weights.safetensors")).write_bytes(b"damaged")
    assert built_by() == ({"student"}, run_id)
    kinds, other_id = built_by(**{"reward.alpha": 0.9, "selection.share": 0.3})
    assert (kinds, other_id != run_id) == ({"student"}, True)
    assert built_by(**{"selection.passes": 4, "selection.share": 0.3})[0] == {"scores", "student"}
    early = {"selection.strategy": "uncertainty", "selection.approximate": True}
    early["selection.measure"] = "variance"
    assert "scores" not in built_by(**early | {"selection.approximate": False})[0]
    assert "scores" in built_by(**early)[0] & built_by(**early, **{"selection.beta_scale": 1})[0]
    assert built_by(**{"decoding.plausibility": 3})[0] == {"prior", "scores", "student"}
    assert built_by(**{"solver.beam_size": 2})[0] == {"scores", "student"}
    assert built_by(**{"training.epochs": 1})[0] == {"teacher", "scores", "student"}
    (tmp_path / "train").write_text(as_lines(generated(200, seed=5)))
    assert built_by(**{"data.train": tmp_path / "train"})[0] >= {
        "teacher",
        "paraphraser",
        "scores",
        "student",
    }


@pytest.mark.parametrize(("fresh", "trainings"), [(True, [2]), (False, [1, 2])])
def test_the_control_has_its_students_updates_and_sees_no_pool(tiny, tmp_path, fresh, trainings):
    def run(name, seed):
        (tmp_path / name).write_text(as_lines({"text": row["text"]} for row in generated(20, seed)))
        settings = tiny | {"rounds": 2, "control": True, "data.unlabeled": tmp_path / name}
        settings |= {"training.student_epochs": 7, "training.fresh_student": fresh}
        outcome = usm_command("run", *overrides(settings), "--out", tmp_path / f"{name} run")
        controls = (tmp_path / f"{name} run").glob("stages/control-*/weights.safetensors")
        return outcome.out, {path.read_bytes() for path in controls}

    said, controls = run("a", seed=2)
    assert len(controls) == len(trainings)
    assert run("b", seed=3)[1] == controls
    result = json.loads((tmp_path / "a run/result.json").read_text())
    curves = json.loads((tmp_path / "a run/tracking.json").read_text())["metrics"]
    assert [len(curves[f"control_{number}/loss"]) for number in trainings] == [7] * len(trainings)
    difference = result["final"]["answer_accuracy"] - result["control"]["answer_accuracy"]
    assert result["gain_over_control"]["mean"] == pytest.approx(difference)
    assert "The unlabeled data" in said


def test_a_large_pool_is_scored_whole_each_round_and_parsed_once(tiny, tmp_path):
    (tmp_path / "pool").write_text(
        as_lines({"text": row["text"]} for row in generated(600, seed=6))
    )
    settings = {"data.unlabeled": tmp_path / "pool", "rounds": 2, "training.student_epochs": 1}
    result = usm.run(tiny | EVERY_STAGE | settings, out=tmp_path / "run")
    assert len(read_lines(tmp_path / "run/rounds/2.jsonl")) == result["counts"]["unlabeled"] > 700
    kinds = [name.split("-")[0] for name in stage_times(tmp_path / "run")]
    assert (kinds.count("scores"), kinds.count("phrases")) == (2, 2)  # the labeled and the pool


def test_graph2tree_parses_no_labeled_or_pool_problem_twice(tiny, tmp_path, monkeypatch):
    parsed = Counter()

    def pipe(texts, batch_size):
        for text in texts:
            parsed[text] += 1
            yield SimpleNamespace(char_span=lambda start, end, alignment_mode: None)

    # The stand-in pipeline needs the name of an installed package.
    monkeypatch.setitem(phrases.PIPELINES, "en", "pytest")
    monkeypatch.setattr("spacy.load", lambda name, exclude: SimpleNamespace(pipe=pipe))
    settings = {"solver.name": "graph2tree", "data.phrases": "spacy", "training.epochs": 1}
    result = usm.run(tiny | settings | {"rounds": 2}, out=tmp_path)
    trained_on = {row["text"] for row in read_lines(tiny["data.train"])}
    assert len(result["rounds"]) == 2
    assert {parsed[text] for text in trained_on} == {1}


def test_a_users_messy_files_are_audited_and_nothing_stops_the_run(tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(phrases.PIPELINES, "en", "a_pipeline_that_is_not_installed")
    train, test = generated(40), generated(8, seed=7)
    twin = {key: value.replace("1", "3") for key, value in train[0].items()}
    files = {
        "train": [*train, {"text": "Add 1 to 2.", "equation": "1+"}],
        "test": [*test, twin, {"text": "", "answer": 3}],
        "unlabeled": [
            *({"text": row["text"]} for row in [*generated(20, seed=8), test[0]]),
            {"text": "No number."},
        ],
    }
    for role, rows in files.items():
        (tmp_path / role).write_text(as_lines(rows))
    settings = (
        tiny
        | {f"data.{role}": tmp_path / role for role in files}
        | {"data.label_ratio": 1, "data.phrases": "auto", "reward.alpha": 0.5}
    )
    outcome = usm_command("run", *overrides(settings), "--out", tmp_path / "run")
    for said in (
        "row 41: the equation '1+'",
        "row 10: the text is empty",
        "1 copies",
        "neighbouring words",
    ):
        assert said in outcome.errors
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert result["counts"] == {"labeled": 40, "unlabeled": 22, "valid": 30, "test": 10}
    assert result["final"]["twin_free"]["count"] == 9
    assert result["rounds"][0]["pseudo_label_accuracy"] is None
    assert result["paraphraser"]["phrases"] == "neighbouring words"


@pytest.mark.parametrize(
    ("argument", "message"),
    {
        "solver.hiden_size=8": "Did you mean 'solver.hidden_size'?",
        "epochs=3": "Did you mean 'training.epochs'?",
        "solver=gts": "such as 'solver.name'",
        "solver.name=tree": "use one of dns",
        "solver.ensemble=true": "needs solver.name=math_en",
        "data.label_ratio=25": "less than or equal to 1",
        "solver.dropout=0 selection.strategy=confidence": "no uncertainty",
        "data.train=/nowhere/a.csv": "/nowhere/a.csv does not exist",
        "tracking.uri=./mlruns": "sqlite:///FILE",
        "missing.yaml": "missing.yaml does not exist",
    }.items(),
)
def test_a_mistake_gets_a_short_error_and_leaves_nothing(argument, message, tmp_path):
    outcome = usm_command("run", *argument.split(), "--out", tmp_path / "run")
    assert (outcome.code, len(outcome.errors.splitlines())) == (2, 1)
    assert message in outcome.errors
    assert not (tmp_path / "run").exists()


def test_a_run_can_live_behind_an_fsspec_uri(tiny):
    result = usm.run(tiny | {"rounds": 0}, out="memory://runs/a")
    assert result["mlflow_run_id"]
    assert usm.load("memory://runs/a").solve("Add 2 to 3.").equation


def test_a_run_never_overwrites_a_users_own_files(tiny, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.json").write_text("mine")
    with pytest.raises(usm.UsmError, match="no record of writing it"):
        usm.run(tiny, out=tmp_path)


def test_a_model_answers_without_importing_ray_or_mlflow(finished):
    program = """import sys, usm
print(usm.load(sys.argv[1]).solve('Add 2 to 3.').reason, {'ray', 'mlflow'} & set(sys.modules))"""
    output = subprocess.check_output(
        [sys.executable, "-c", program, Path(finished[0], "model")], text=True
    )
    assert output.split() == ["None", "set()"]
