"""The names under which work is stored. A change to one orphans what users have."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import usm
from tests.support import ROOT, stage_times, usm_command
from usm.config.loading import load_config
from usm.data.problem import Problem
from usm.method.pretraining.stage import pretraining_stage
from usm.nn.pretrained import FILES, Pretrained
from usm.observer import Observer
from usm.stages.keys import keyed
from usm.storage.sweep_state import SweepState, Trial
from usm.sweeps.cells import enter_cells, read_cells
from usm.sweeps.plan import load_plan

STORED = ROOT / "tests" / "stored" / "format-1"
# Selecting the whole pool keeps every key free of arithmetic, which differs between machines.
EVERY_KIND = {
    "rounds": 2,
    "control": True,
    "data.label_ratio": 0.1,
    "data.phrases": "neighbours",
    "solver.hidden_size": 8,
    "solver.embedding_size": 8,
    "solver.max_length": 9,
    "training.epochs": 1,
    "paraphraser.epochs": 1,
    "selection.strategy": "all",
    "reward.alpha": 0.5,
    "compute.backend": "inline",
}
FIRST_RELEASE = """
    control-a2eabacfec4caa2c paraphraser-8e321c0b4c148334 phrases-2d649aaafe848276
    phrases-e72b4a51be20a75e prior-0d3c8fb252a9af04 scores-b93514f85d46574d
    scores-dcbac394c06e022e student-8687ef19081fa3d0 student-95cc2cdc2de0f132
    teacher-365fa6c6531863d1 test-00abbb5a268a03c0 test-34a546260ce24853 test-d44c000dbc52b9ad
    valid_scores-4600c1268305ea27 valid_scores-cc48187e4389abcc validation-12d9262fd272cf50
    validation-46ef8deeb623201e validation-47e45699c0209c1d validation-851736b705051154
"""


@pytest.mark.slow
def test_a_run_and_its_stages_have_the_keys_of_the_first_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usm.run(EVERY_KIND)
    folder = Path("runs/166a9dfeb9da8962")
    # The others are its calibration folds'.
    assert {each.name for each in folder.glob("stages/*-*")} > set(FIRST_RELEASE.split())

    # The run's own key hashed the version and the resources too. Such a record goes on.
    record = json.loads((folder / "tracking.json").read_text())
    del record["params"]["compute.wait_minutes"], record["tags"]["usm.compute"]
    (folder / "tracking.json").write_text(json.dumps(record | {"identity": "d61eac5b8ce4d7f9"}))
    usm.run(EVERY_KIND)
    assert json.loads((folder / "tracking.json").read_text())["key"] == record["key"]


def test_pretraining_has_the_key_of_the_first_release():
    start, problems = Pretrained("x", dict.fromkeys(FILES, b"")), [Problem.from_text("Add 2 to 3.")]
    assert pretraining_stage(start, problems, load_config()) == "pretraining-42544f3cca6b243f"


def test_a_later_setting_enters_a_key_only_where_it_departs_from_the_first_release():
    first = yaml.safe_load((STORED / "run" / "config.yaml").read_text())
    assert keyed(load_config(first)) == first
    assert keyed(load_config(first, ["compute.wait_minutes=1"]))["compute"]["wait_minutes"] == 1


@pytest.mark.slow
def test_a_stored_run_goes_on_as_the_same_mlflow_run(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    before = json.loads((run / "tracking.json").read_text())["key"]
    usm.run(run / "config.yaml", out=run)
    assert json.loads((run / "tracking.json").read_text())["key"] == before


@pytest.mark.slow
def test_a_stored_sweep_keeps_its_trials_and_stages(tmp_path):
    out = shutil.copytree(STORED / "sweep", tmp_path / "sweep")
    assert "Trials: 4 done" in usm_command("status", out).out
    for changes, trials in {(): 4, ("seed=1",): 2, ("sweep.grid.seed=[1,0]",): 4}.items():
        said = usm_command("sweep", STORED / "sweep.yaml", *changes, "--out", out)
        assert f"{trials} trials, of which 0 failed" in said.out
        assert "starting Ray" not in said.errors
    best = [yaml.safe_load((each / "best.yaml").read_text()) for each in (out, STORED / "sweep")]
    assert load_config(best[0]) == load_config(best[1])

    # Its teachers were stored under names that cover their beam size.
    shutil.copytree(out / "stages", tmp_path / "run" / "stages")
    stored = stage_times(tmp_path / "run")
    as_a_trial = ("compute.backend=inline", "calibration_folds=0")
    assert usm_command("run", out / "best.yaml", *as_a_trial, "--out", tmp_path / "run").code == 0
    assert stage_times(tmp_path / "run") == stored


@pytest.fixture
def cells_of(tiny, tmp_path):
    """Enter a grid in one sweep's state, and give each new cell a trial, as a sweep does."""
    state = SweepState()

    def enter(grid, **settings):
        (tmp_path / "sweep.yaml").write_text(
            yaml.dump(tiny | settings | {"sweep": {"grid": grid}}, sort_keys=False)
        )
        cells = enter_cells(read_cells(load_plan(tmp_path / "sweep.yaml"), Observer()), state)
        state.trials += [
            Trial(cell=key, number=0, conditions=each.cell.conditions, params={})
            for key, each in cells.items()
            if not state.of_cell(key)
        ]
        return [(trial.cell, trial.conditions) for trial in state.current()]

    return enter


def test_widening_or_adding_an_axis_keeps_the_finished_cells(cells_of):
    ((first, _),) = cells_of({"seed": [0]})
    kept, (second, _) = cells_of({"seed": [0, 1]})
    assert kept == (first, {"seed": 0})
    wider = cells_of({"seed": [0, 1], "label": {"same": {}, "also": {}, "other": {"rounds": 0}}})
    assert [key for key, _ in wider][::3] == [first, second]
    assert len({key for key, _ in wider}) == 6


def test_a_cell_is_new_when_its_encoder_changes_under_the_same_name(cells_of, encoder, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(encoder, tmp_path / "encoder")
    settings = {"solver.name": "bert", "solver.pretrained": str(folder)}
    before = cells_of({}, **settings)
    assert cells_of({}, **settings) == before
    weights = {name: each + 1 for name, each in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    assert cells_of({}, **settings) != before
