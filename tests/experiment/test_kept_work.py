"""Whatever ends a command, and whatever the next one changes, finished work stays."""

import json
import shutil
from contextlib import nullcontext

import pytest
import yaml
from mlflow import MlflowClient

import usm
from tests.support import STORED, overrides, usm_command
from usm.config.loading import load_config, to_yaml
from usm.config.presets import PRESETS
from usm.experiment.launch import launch_run
from usm.observer import Observer
from usm.storage.output import Output
from usm.tracking.address import tracking_uri

pytestmark = pytest.mark.slow


class Stopping(Observer):
    """Calls `act` at a step of a stage, and keeps the steps that it saw there."""

    def __init__(self, stage, step=1, act=None):
        self.stage, self.step, self.act, self.steps = stage, step, act, []

    def task(self, name, total=None):
        def advance(done):
            self.steps.append(done)
            if self.act and done == self.step:
                self.act()

        return nullcontext(advance) if name == self.stage else super().task(name, total)


def interrupt():
    raise KeyboardInterrupt


def outputs(folder):
    names = ("config.yaml", "audit.json", "result.json", "report.html", "model/*", "rounds/*")
    files = (path for name in names for path in folder.glob(name))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def original(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept") / "run"
    usm.run(tiny, out=folder)
    return folder


@pytest.fixture
def finished(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def test_a_result_stays_whole_until_its_replacement_is(finished, tiny):
    before, other = outputs(finished), tiny | {"seed": 1}
    for stage in ("teacher", "testing: teacher"):  # before its first round, and after its last
        with pytest.raises(KeyboardInterrupt):
            launch_run(other, finished, Stopping(stage, 30, interrupt))
        assert outputs(finished) == before
    usm.run(other | {"rounds": 0}, out=finished)
    assert outputs(finished).keys() == before.keys() - {"rounds/1.jsonl"}
    assert yaml.safe_load((finished / "config.yaml").read_text())["seed"] == 1
    assert not (finished / ".usm" / "next").exists()


def test_a_replacement_that_was_cut_short_is_completed(finished, tiny, monkeypatch):
    other, write = tiny | {"seed": 1, "rounds": 0}, Output.write
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            Output,
            "write",
            lambda file, content: interrupt() if "weights" in file.name else write(file, content),
        )
        launch_run(other, finished)
    with pytest.raises(KeyboardInterrupt):
        launch_run(tiny | {"seed": 2}, finished, Stopping("teacher", 1, interrupt))
    assert json.loads((finished / "result.json").read_text())["rounds"] == []
    assert usm.load(finished).solve("Add 2 to 3.").equation


def test_other_resources_go_on_with_the_same_run(finished, tiny):
    before = json.loads((finished / "result.json").read_text())
    (finished / "report.html").unlink()
    assert usm.run(tiny | {"compute.max_failures": 7}, out=finished) == before
    run = MlflowClient(tracking_uri(None)).get_run(before["mlflow_run_id"])
    assert json.loads(run.data.tags["usm.compute"])["max_failures"] == 7


@pytest.mark.parametrize("stored", sorted(STORED.glob("*/run")), ids=lambda path: path.parent.name)
def test_a_finished_run_of_any_release_stays_as_it_is(stored, tmp_path):
    run = shutil.copytree(stored, tmp_path / "run")
    said = usm_command("run", run / "config.yaml", "--out", run)
    assert (said.code, "stays as it is" in said.errors) == (0, True)
    assert outputs(run) == outputs(stored) and not (run / "stages").exists()


def test_a_finished_run_stays_when_a_default_changes_and_not_when_a_setting_does(
    finished, tiny, monkeypatch
):
    before = outputs(finished)
    monkeypatch.setitem(PRESETS, "default", {"decoding.plausibility": 3})
    usm.run(tiny, out=finished)
    assert outputs(finished) == before
    usm.run(tiny | {"decoding.plausibility": 3}, out=finished)
    assert outputs(finished)["model/model.json"] != before["model/model.json"]


def test_a_run_leaves_alone_what_it_did_not_write_or_what_was_changed(finished, tiny):
    theirs = [finished / ".next" / "page.js", finished / "rounds" / "notes.txt"]
    for file in (*theirs, config := finished / "config.yaml"):
        file.parent.mkdir(exist_ok=True)
        file.write_text("# mine")
    with pytest.raises(usm.UsmError, match=r"config.yaml has been changed"):
        usm.run(tiny | {"rounds": 0}, out=finished)
    assert config.read_text() == "# mine"
    usm.run(tiny | {"rounds": 0}, out=finished, force=True)
    assert {file.read_text() for file in theirs} == {"# mine"} != {config.read_text()}


def test_a_training_in_this_process_goes_on_from_its_checkpoint(original, tiny, tmp_path):
    resumed = Stopping("student 1")
    with pytest.raises(KeyboardInterrupt):
        launch_run(tiny, tmp_path, Stopping("student 1", 30, interrupt))
    launch_run(tiny, tmp_path, resumed)
    assert resumed.steps[0] == 25  # three epochs of eight steps were kept
    weights = "model/weights.safetensors"
    assert outputs(tmp_path)[weights] == outputs(original)[weights]
    assert not list(tmp_path.glob("checkpoints/*"))


def test_status_follows_a_run_from_running_to_failed_to_finished(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("usm.tracking.run_log._SECONDS_BETWEEN_WRITES", 0)
    seen = []

    def look_and_fail():
        seen.append(usm_command("status", tmp_path, "--json").json())
        raise KeyError("a bug")

    with pytest.raises(KeyError):
        launch_run(tiny, tmp_path, Stopping("student 1", 20, look_and_fail))
    (running,) = seen
    stages = {each["name"]: each for each in running["stages"]}
    assert [stages[name]["state"] for name in ("teacher", "student 1")] == ["done", "running"]
    assert (stages["student 1"]["done"], stages["student 1"]["total"]) == (20, 48)
    assert (running["state"], running["best"]["round"]) == ("running", 0)
    assert running["seconds_left"] > 0

    assert "It failed: KeyError('a bug')" in usm_command("status", tmp_path).out
    assert "in look_and_fail" in (tmp_path / "traceback.txt").read_text()

    result = usm.run(tiny, out=tmp_path)
    status = usm_command("status", tmp_path, "--json").json()
    assert (status["state"], status["traceback"], status["error"]) == ("finished", None, None)
    assert {each["state"] for each in status["stages"]} == {"done"}
    accuracies = [result[name]["valid"]["answer_accuracy"] for name in ("teacher", "final")]
    assert status["best"]["valid_answer_accuracy"] >= max(accuracies)


def test_status_knows_a_killed_command_and_a_folder_that_is_no_run(finished, tmp_path):
    record = json.loads((finished / "tracking.json").read_text())
    (finished / "tracking.json").write_text(json.dumps(record | {"status": "RUNNING"}))
    assert "Run: interrupted" in usm_command("status", finished).out
    assert usm_command("status", tmp_path).code == 2


@pytest.mark.parametrize(
    ("chosen", "change", "solver"),
    [
        ({}, {"preset": "paper"}, "gts"),
        ({}, {"solver.name": "dns"}, "dns"),
        ({}, {"preset": "best"}, "deductive"),
        ({"preset": "best"}, {"preset": "default"}, "gts"),
        ({"solver.name": "dns"}, {"preset": "best"}, "dns"),
    ],
)
def test_a_preset_or_solver_over_saved_settings_is_applied(chosen, change, solver, tmp_path):
    own = {"solver.hidden_size": 24, "seed": 3} | chosen
    assert load_config(own | change).solver.name == solver
    (tmp_path / "config.yaml").write_text(to_yaml(load_config(own)))
    assert load_config(tmp_path / "config.yaml", overrides(change)) == load_config(own | change)
    # In a file that someone wrote, every value is a choice.
    (tmp_path / "own.yaml").write_text("training.epochs: 40")
    assert load_config(tmp_path / "own.yaml", overrides(change)).training.epochs == 40


def test_the_demos_saved_settings_hide_none_of_a_users_labels(tmp_path):
    (tmp_path / "config.yaml").write_text(to_yaml(load_config()))
    assert load_config(tmp_path / "config.yaml") == load_config()
    (tmp_path / "old.yaml").write_text(yaml.dump(load_config().model_dump()))
    for name in ("config.yaml", "old.yaml"):
        assert load_config(tmp_path / name, ["data.train=mine.csv"]).data.label_ratio == 1
    edited = (tmp_path / "config.yaml").read_text().replace("train: null", "train: mine.csv")
    assert load_config(yaml.safe_load(edited)).data.label_ratio == 1
