"""The list of trainings that a dry run prices and `usm status` counts down is the run's own."""

import json

import pytest

import usm
from tests.support import as_lines, generated, split_of
from usm.config.loading import load_config
from usm.experiment.cost import Estimator

ROWS = generated(90)


def test_a_loss_that_searches_at_every_step_is_priced_by_its_beams(tiny):
    estimator, parts = Estimator(), split_of(load_config(tiny).data, train=ROWS)
    plain, noisy, one_beam, three_beams = (
        sum(estimator.cost(load_config(tiny | {"loss.name": name}), parts).seconds.values())
        for name in ("pseudo_labels", "noisy_student", "fixmatch", "mean_teacher")
    )
    assert plain == noisy < one_beam < three_beams


@pytest.mark.slow
def test_a_run_trains_what_it_planned(tiny, tmp_path):
    files = {
        "train": [*ROWS[:50], *({"text": f"Add {n} to 3.", "answer": n + 3} for n in range(9, 19))],
        "added": ROWS[50:55],
        "proposed": ROWS[55:],
    }
    settings = tiny | {"control": True, "ceiling": True, "promotion": "always"}
    settings |= {"calibration_folds": 3, "data.label_ratio": 0.6, "training.epochs": 1}
    settings |= {"training.least_steps": 0, "training.student_least_steps": 0}
    for role, rows in files.items():
        settings[f"data.{role}"] = file = tmp_path / f"{role}.jsonl"
        file.write_text(as_lines(rows))
    result = usm.run(settings, out=tmp_path / "run")
    plan = json.loads((tmp_path / "run" / "tracking.json").read_text())["plan"]
    # Without the proposals the labels are the same, so that teacher is found among the stages.
    assert plan.keys() == result["devices"].keys() - {"without proposals teacher"}
    assert {"without keys teacher", "without added teacher", "ceiling teacher"} < plan.keys()
