"""What usm is for: a student gains from unlabeled problems, and not just from more training."""

import pytest

import usm

DEMO = {"rounds": 1, "solver.hidden_size": 64, "training.epochs": 30, "calibration_folds": 0}


@pytest.mark.slow
def test_on_the_demo_corpus_the_student_beats_its_teacher_and_its_control(tmp_path):
    result = usm.run(DEMO | {"seed": 0, "control": True, "compute.backend": "inline"}, out=tmp_path)
    (first,) = result["rounds"]
    assert first["pseudo_label_accuracy"] > first["pool_accuracy"]
    assert result["gain"]["mean"] > 0 and result["gain_over_control"]["mean"] > 0
