"""Stored work is found again just while all that decides it stays the same."""

import shutil

import pytest
import yaml
from pydantic import create_model

import usm
from tests.support import STORED, usm_command
from usm.config.settings import TrainingSettings
from usm.experiment.preparation import prepare
from usm.experiment.request import Request
from usm.method.stages.keys import key
from usm.observer import Observer
from usm.storage.location import Location
from usm.storage.sweep_state import SweepState, Trial
from usm.sweeps.cells import enter_cells, read_cells
from usm.sweeps.plan import load_plan
from usm.tracking.run_log import RunLog, read_record

RELEASES = ["format-1", "format-3"]


def test_a_new_setting_changes_no_key_until_it_is_set():
    later = create_model("Later", __base__=TrainingSettings, momentum=(float, 0.9))
    now = key("teacher", TrainingSettings(epochs=3))
    assert key("teacher", later(epochs=3)) == now != key("teacher", later(epochs=3, momentum=0.5))


@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_run_is_found_without_its_folders_name(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(STORED / release / "run", tmp_path / "runs" / "166a9dfeb9da8962")
    usm.run(run / "config.yaml")
    assert list((tmp_path / "runs").iterdir()) == [run] and not (run / "stages").exists()


@pytest.mark.slow
def test_an_unfinished_stored_run_goes_on_as_the_same_mlflow_run(tmp_path):
    run = shutil.copytree(STORED / "format-1" / "run", tmp_path / "run")
    (run / "result.json").unlink()
    usm.run(run / "config.yaml", out=run)
    now, then = (read_record(Location.of(each)) for each in (run, STORED / "format-1" / "run"))
    assert (now.key, now.status) == (then.key, "FINISHED")


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_no_finished_trial_of_a_stored_sweep_runs_again(release, tmp_path):
    stored = STORED / release
    out = shutil.copytree(stored / "sweep", tmp_path / "sweep")
    assert "Trials: 4 done" in usm_command("status", out).out
    for changes, trials in {("seed=1",): 2, ("sweep.grid.seed=[0,1]",): 4}.items():
        said = usm_command("sweep", stored / "sweep.yaml", *changes, "--out", out)
        assert f"{trials} trials, of which 0 failed" in said.out
        assert "starting Ray" not in said.errors
    now, then = (SweepState.read(Location.of(each)) for each in (out, stored / "sweep"))
    assert now.current() == then.current()


@pytest.mark.parametrize("change", ["training.epochs=9", "sweep.search.selection.share.high=0.31"])
def test_a_stored_sweeps_trials_stand_for_no_other_settings(change):
    stored = Location.of(STORED / "format-3" / "sweep")
    plan, state = load_plan(STORED / "format-3" / "sweep.yaml", [change]), SweepState.read(stored)
    enter_cells(read_cells(plan, Observer()), state, stored)
    assert state.current() == []


@pytest.fixture
def cells_of(tiny, tmp_path):
    """Enter a grid in one sweep's state, and give each new cell a finished trial."""
    state, out = SweepState(), Location.of(tmp_path)

    def enter(grid, search=None, **settings):
        section = {"sweep": {"grid": grid, "search": search or {}}}
        (tmp_path / "sweep.yaml").write_text(yaml.dump(tiny | settings | section, sort_keys=False))
        cells = enter_cells(read_cells(load_plan(tmp_path / "sweep.yaml"), Observer()), state, out)
        for name, each in cells.items():
            if not state.of_cell(name):
                params = {setting: space.extremes[0] for setting, space in each.search.items()}
                place = {"cell": name, "number": 0, "conditions": each.cell.conditions}
                state.trials.append(trial := Trial(**place, params=params, status="complete"))
                request = Request.of(prepare(each.cell.config(params), each.sources), [*tiny])
                described = {"name": "", "uri": None, "experiment": "", "given": [*tiny, *grid]}
                RunLog(
                    out / trial.folder, None, params=request.params, tags=request.tags, **described
                )
        return [(trial.cell, trial.conditions) for trial in state.current()]

    return enter


def test_widening_or_adding_an_axis_keeps_the_finished_cells(cells_of):
    ((first, _),) = cells_of({"seed": [0]})
    kept, (second, _) = cells_of({"seed": [0, 1]})
    assert kept == (first, {"seed": 0})
    wider = cells_of({"seed": [0, 1], "label": {"same": {}, "also": {}, "other": {"rounds": 0}}})
    assert [name for name, _ in wider][::3] == [first, second]
    assert len({name for name, _ in wider}) == 6


def test_a_cell_is_new_when_its_search_is_widened(cells_of):
    narrow, wide = ({"selection.share": {"low": 0.3, "high": high}} for high in (0.5, 0.9))
    before = cells_of({}, narrow)
    assert cells_of({}, wide) != before == cells_of({}, narrow)


def test_a_cell_is_new_when_its_encoder_changes_under_the_same_name(cells_of, encoder, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(encoder, tmp_path / "encoder")
    settings = {"solver.name": "bert", "solver.pretrained": str(folder)}
    before = cells_of({}, **settings)
    assert cells_of({}, **settings) == before
    weights = {name: each + 1 for name, each in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    assert cells_of({}, **settings) != before
