"""The example plug-in, installed by pip as a package of its own."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import safetensors.torch
import yaml

import usm
from tests.processes import start_usm
from tests.support import ROOT, overrides, read_lines, small_job, stage_times, usm_command
from tests.training.test_training import Keeping
from usm.config import registry
from usm.config.loading import load_config, to_yaml
from usm.config.settings import LossSettings
from usm.sweeps.plan import load_plan
from usm.training.loop import train

EXAMPLE = ROOT / "examples" / "plugin"
BOTH = {"solver.name": "window", "solver.options.reach": 2, "selection.strategy": "margin"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")
    offline = ("-qq", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile")
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", source]
    subprocess.run(pip, check=True)
    return folder / "site"


def as_in_a_new_process():
    sys.modules.pop("usm_example", None)
    registry._entry_points.cache_clear()
    registry._load.cache_clear()


@pytest.fixture
def installed(site, tmp_path, monkeypatch):
    """A copy that the test may edit or uninstall."""
    copy = shutil.copytree(site, tmp_path / "site")
    monkeypatch.syspath_prepend(copy)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    as_in_a_new_process()
    yield copy
    monkeypatch.undo()
    as_in_a_new_process()


def edit(installed, old, new):
    source = installed / "usm_example.py"
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    as_in_a_new_process()


def test_the_example_stays_short_and_its_sweep_loads(installed):
    assert sum(len(each.read_text().splitlines()) for each in EXAMPLE.glob("*.*[lmy]")) < 115
    assert load_plan(EXAMPLE / "sweep.yaml").baseline == {"selection.strategy": "agreement"}


@pytest.mark.slow
def test_a_run_uses_both_and_its_model_names_the_package_that_it_needs(installed, tiny, tmp_path):
    out = tmp_path / "run"
    usm.run(tiny | BOTH, out=out)
    assert usm.load(out).solve("Add 2 to 3.").equation
    saved = json.loads((out / "model" / "model.json").read_text())
    assert saved["solver"]["options"] == {"reach": 2}
    by_margin = [row["selected"] for row in read_lines(out / "rounds" / "1.jsonl")]

    usm.run(tiny | BOTH | {"selection.strategy": "agreement"}, out=out)
    assert [row["selected"] for row in read_lines(out / "rounds" / "1.jsonl")] != by_margin
    assert sum(name.startswith("teacher") for name in stage_times(out)) == 1

    edit(installed, ".tanh()", ".sigmoid()")
    usm.run(tiny | BOTH | {"rounds": 0}, out=out)
    assert sum(name.startswith("teacher") for name in stage_times(out)) == 2

    shutil.rmtree(installed)
    as_in_a_new_process()
    with pytest.raises(usm.UsmError, match=r"Install the package usm-example .* 0\.1\.0"):
        usm.load(out)
    assert usm_command("report", out, "--out", tmp_path / "page.html").code == 0


@pytest.mark.slow
def test_a_reward_shapes_the_student_and_a_strategy_sees_round_and_passes(
    installed, tiny, tmp_path
):
    edit(installed, "    def risks(", "    needs_dropout = True\n\n    def risks(")
    check = "assert pool.round == 1 and np.allclose(pool.passes.mean(axis=1), pool.mean)"
    edit(installed, "        rival = self", f"        {check}\n        rival = self")
    settings = tiny | {"selection.strategy": "margin", "reward.name": "whole", "reward.alpha": 1}
    assert usm.run(settings, out=tmp_path)["paraphraser"] is None
    edit(installed, "denominator == 1", "denominator == 1 and beam.value > 30")
    usm.run(settings, out=tmp_path)
    assert len({it.read_bytes() for it in tmp_path.glob("stages/student-*/weights.*")}) == 2
    edit(installed, "return 1.0 if", "return -1.0 if")
    with pytest.raises(usm.UsmError, match=r"reward\.name=whole gave -1"):
        usm.run(settings, out=tmp_path)


REMEMBERING = """
class Margin(Strategy):
    uses_beta = needs_beam_passes = True
    seen = ()

    def risks(self, pool, generator):
        self.seen += ((pool.round, pool.is_validation, len(pool)),)
        CALLS.append(self.seen)
        for beams, passes, best in zip(pool.beams(), pool.beam_passes(), pool.passes):
            assert passes.shape == (len(beams), 3) and (passes.std(axis=1) > 0).all()
            assert any(np.allclose(row, best) for row in passes)
        return -pool.uncertainty

CALLS = []
class Whole("""


@pytest.mark.slow
def test_a_strategy_keeps_state_takes_betas_budget_and_sees_validation_and_every_beam(
    installed, tiny, tmp_path
):
    edit(installed, "class Whole(", REMEMBERING)
    settings = tiny | {"selection.strategy": "margin", "selection.beta_scale": 1}
    settings |= {"rounds": 2, "promotion": "always", "training.epochs": 2}
    result = usm.run(settings, out=tmp_path)
    pool, valid = result["counts"]["unlabeled"], result["counts"]["valid"]
    calls = ((1, False, pool), (1, True, valid), (2, False, pool), (2, True, valid))
    assert sys.modules["usm_example"].CALLS[-1] == calls
    rows, first = read_lines(tmp_path / "rounds" / "1.jsonl"), result["rounds"][0]
    is_sure = [row["variance"] / row["mean_probability"] ** 2 <= first["beta"] for row in rows]
    assert 0 < first["selected"] == sum(is_sure) < pool
    assert [row["selected"] for row in rows] != is_sure

    stages = stage_times(tmp_path)
    (tmp_path / "result.json").unlink()
    as_in_a_new_process()
    assert usm.run(settings, out=tmp_path)["rounds"] == result["rounds"]
    assert (sys.modules["usm_example"].CALLS[-1], stage_times(tmp_path)) == (calls, stages)

    edit(installed, "uses_beta = needs_beam_passes", "uses_beta")
    with pytest.raises(usm.UsmError, match="Set `needs_beam_passes = True`"):
        usm.run(settings, out=tmp_path)


@pytest.mark.slow
def test_a_loss_trains_the_student_alone_and_its_faults_are_named(installed, tiny, tmp_path):
    settings = tiny | {"loss.name": "harder", "training.epochs": 2, "promotion": "always"}
    usm.run(settings, out=tmp_path)
    metrics = json.loads((tmp_path / "tracking.json").read_text())["metrics"]
    assert 0 < metrics["student_1/unlabeled/hard"]["2"] < 1
    assert "GTS with harder" in (tmp_path / "report.html").read_text()
    edit(installed, "perturbed(0.1)", "perturbed(0.2)")
    usm.run(settings, out=tmp_path)
    assert len({file.read_bytes() for file in tmp_path.glob("stages/student-*/weights.*")}) == 2
    assert len(list(tmp_path.glob("stages/teacher-*"))) == 1

    edit(installed, "losses * is_hard", "losses.mean()")
    with pytest.raises(usm.UsmError, match=r"Harder\.forward.* one number for each problem"):
        usm.run(settings, out=tmp_path)
    edit(
        installed,
        "        self.register_buffer",
        "        self.model = model\n        self.register_buffer",
    )
    with pytest.raises(usm.UsmError, match="harder keeps the model as an attribute"):
        usm.run(settings, out=tmp_path)


def test_a_loss_resumes_with_its_buffer_and_trains_its_own_weights(installed):
    edit(
        installed,
        "        self.register_buffer",
        "        self.scale = nn.Parameter(torch.ones(()))\n        self.register_buffer",
    )
    edit(installed, "losses * is_hard", "losses * is_hard * self.scale")
    job, first = replace(small_job(0.3, 3), loss=LossSettings(name="harder")), Keeping()
    whole = train(job, first)
    assert train(job, Keeping(first.saved[0])) == whole
    state = safetensors.torch.load(first.saved[0]["loss.safetensors"])
    assert state["usual"] > 0 and state["scale"] < 1


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("solver.options.reech=1", "Did you mean 'solver.options.reach'"),
        ("solver.options.reach=-1", "solver.options.reach='-1': Input should be greater"),
        ("selection.options.rival=x", "selection.options.rival='x'"),
        ("solver.name=gts", "solver.name=gts has no options. Remove solver.options.reach"),
        ("selection.strategy=margins", "random, all, margin"),
    ],
)
def test_options_are_checked_before_anything_starts(installed, setting, message):
    with pytest.raises(usm.UsmError, match=message):
        load_config(None, [*overrides(BOTH), setting])


def test_saved_options_spell_out_the_defaults_and_go_with_their_plugin(installed):
    saved = yaml.safe_load(to_yaml(load_config(BOTH)))
    assert saved["selection"]["options"] == {"rival": 2}
    other = load_config(saved, ["solver.name=gts"])
    assert (other.solver.options, other.selection.options) == ({}, {"rival": 2})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import math", "import maths", "cannot be imported .*'maths'"),
        ("Margin(Strategy)", "Margin", "must be a subclass of usm.plugins.Strategy"),
        ("def risks", "def risk", "must define risks"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_no_other_run(installed, old, new, message):
    edit(installed, old, new)
    with pytest.raises(usm.UsmError, match=f"usm_example:Margin.* {message}"):
        load_config({"selection.strategy": "margin"})
    assert load_config({}).selection.strategy == "agreement"


@pytest.mark.slow
@pytest.mark.long
def test_a_sweep_on_ray_compares_it_with_the_baseline_over_seeds(site, tiny, tmp_path):
    grid = {"selection.strategy": ["all", "margin"], "seed": [0, 1]}
    sweep = {"grid": grid, "baseline": "all", "search": {"solver.options.reach": [1, 2, 3, 4]}}
    sweep["objective"] = "valid_accuracy"
    settings = tiny | {"solver.name": "window", "compute.backend": "ray"}
    (tmp_path / "sweep.yaml").write_text(yaml.dump(settings | {"sweep": sweep | {"trials": 1}}))
    out, environment = tmp_path / "sweep", {"PYTHONPATH": str(site)}
    command = ("sweep", tmp_path / "sweep.yaml", "--out", out)
    with start_usm(tmp_path, *command, environment=environment) as started:
        assert "of which 0 failed" in started.finish()

    trials = list(csv.DictReader((out / "trials.csv").read_text().splitlines()))
    assert len({(each["selection.strategy"], each["solver.options.reach"]) for each in trials}) == 2
    means = {
        name: sum(
            float(each["best_valid_answer_accuracy"]) / 2
            for each in trials
            if each["selection.strategy"] == name
        )
        for name in grid["selection.strategy"]
    }
    ranked = list(csv.DictReader((out / "ranking.csv").read_text().splitlines()))
    (margin,) = (row for row in ranked if "margin" in row["setting"])
    assert float(margin["validation_difference"]) == pytest.approx(means["margin"] - means["all"])
    best = yaml.safe_load((out / "best.yaml").read_text())
    assert (best["seed"], means[best["selection"]["strategy"]]) == (0, max(means.values()))
    assert "validation difference from selection.strategy=all" in (out / "report.html").read_text()
