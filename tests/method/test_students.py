"""Students whose solver is not their teacher's."""

import json

import pytest

import usm
from tests.support import EVERY_STAGE, LEARNING, stage_times, usm_command
from usm.config.loading import load_config, to_yaml
from usm.config.students import student_config
from usm.inference.model_files import read_model
from usm.method.stages.runner import StageRunner


def test_a_student_takes_the_teachers_settings_but_for_its_own_and_its_solvers_presets(tmp_path):
    given = ["solver.name=lm", "solver.lora_rank=4", "solver.max_length=11", "training.warmup=0.3"]
    config = load_config(None, [*given, "student.name=dns", "student.hidden_size=64"])
    solver, training = (student := student_config(config)).solver, student.training
    assert (solver.name, solver.hidden_size, solver.max_length) == ("dns", 64, 11)
    assert (training.epochs, training.batch_size, training.warmup) == (100, 32, 0.3)
    assert (config.solver.hidden_size, config.training.epochs) == (128, 10)
    (saved := tmp_path / "config.yaml").write_text(to_yaml(config))
    assert load_config(saved) == config


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("student.hiden_size=8", "Did you mean 'student.hidden_size'"),
        ("student.dropout=2", "student.dropout='2'"),
        ("student.name=nobody", "student.name='nobody'"),
        ("student.ensemble=true", "student.ensemble needs student.name=math_en"),
    ],
)
def test_a_bad_student_is_refused_under_its_own_key(setting, message):
    outcome = usm_command("run", setting, "--dry-run")
    assert outcome.code == 2 and message in outcome.errors


@pytest.fixture
def jobs(monkeypatch):
    seen, plain = {}, StageRunner.train

    def noted(runner, stage, title, job, *others, **named):
        seen[title] = job
        return plain(runner, stage, title, job, *others, **named)

    monkeypatch.setattr(StageRunner, "train", noted)
    return seen


@pytest.mark.slow
def test_a_weak_student_ships_and_teaches_nobody(tiny, encoder, jobs, tmp_path):
    settings = tiny | LEARNING | {"rounds": 3, "control": True, "solver.features": encoder}
    settings |= {"student.name": "deductive", "student.features": None, "student.hidden_size": 8}
    settings |= {"training.student_epochs": 1, "training.least_pool_passes": 0, "data.variants": 2}
    result = usm.run(settings | {"calibration_folds": 2}, out=tmp_path)
    assert (
        result["final"]["valid"]["answer_accuracy"] <= result["teacher"]["valid"]["answer_accuracy"]
    )
    assert (result["best_round"], len(result["rounds"])) == (1, 1)
    spec = read_model(tmp_path).spec
    assert (spec.settings.name, spec.settings.hidden_size, spec.frozen) == ("deductive", 8, None)
    for title in ("student 1", "control 1", "fold 1 student 1"):
        assert jobs[title].build().notation == "postfix"
    selected = jobs["student 1"].selected
    assert len(selected) > 1.5 * result["rounds"][0]["selected"]  # with their variants
    assert all(each.targets[0][0] not in "+-*/^" for each in selected)
    scores = usm_command("evaluate", tmp_path, tiny["data.test"], "--json").json()
    assert scores["with_learned"]["answer_accuracy"] == result["final"]["answer_accuracy"]
    assert "DEDUCTIVE student of GTS" in (tmp_path / "report.html").read_text()

    before = stage_times(tmp_path)
    usm.run(settings | {"student.hidden_size": 16, "control": False}, out=tmp_path)
    new = {name.partition("-")[0] for name in stage_times(tmp_path).keys() - before.keys()}
    assert "student" in new and not new & {"teacher", "features"}


@pytest.mark.slow
def test_a_student_that_beats_a_language_model_teaches_the_next(
    tiny, language_model, jobs, tmp_path
):
    settings = tiny | LEARNING | EVERY_STAGE | {"rounds": 2, "student.name": "gts"}
    settings |= {"solver.name": "lm", "solver.pretrained": language_model, "training.epochs": 1}
    settings |= {"training.student_epochs": 6, "training.unlabeled_weight": 0.1}
    result = usm.run(
        settings | {"selection.strategy": "agreement", "reward.alpha": 0}, out=tmp_path
    )
    assert len(result["rounds"]) == 2 and read_model(tmp_path).spec.settings.name == "gts"
    assert result["rounds"][1]["pool_accuracy"] > result["rounds"][0]["pool_accuracy"]


@pytest.mark.slow
def test_without_a_pool_the_students_solver_is_what_ships(tiny, jobs, tmp_path):
    own = {"data.label_ratio": 1, "student.hidden_size": 8, "training.epochs": 1}
    usm.run(tiny | own, out=tmp_path)
    assert list(jobs) == ["teacher"]
    assert json.loads((tmp_path / "model" / "model.json").read_text())["solver"]["hidden_size"] == 8
