"""What usm is for: a student that learns from unlabeled problems beats its teacher."""

import pytest

import usm


@pytest.mark.slow
def test_on_the_demo_corpus_the_student_beats_its_teacher_and_the_control(tmp_path):
    smaller = {"rounds": 1, "solver.hidden_size": 64, "training.epochs": 20}
    result = usm.run(
        smaller | {"seed": 0, "control": True, "compute.backend": "inline"}, out=tmp_path
    )
    assert result["best_round"] == 1
    for gain in (result["gain"], result["gain_over_control"]):
        assert gain["mean"] > gain["margin"] > 0
    (first,) = result["rounds"]
    assert first["pseudo_label_accuracy"] > first["pool_accuracy"]
