"""What usm is for: a student that learns from unlabeled problems beats its teacher."""

import pytest

import usm

# As `make demo` has them.
DEMO = {"rounds": 1, "solver.hidden_size": 64, "training.epochs": 30, "calibration_folds": 0}


@pytest.mark.slow
def test_on_the_demo_corpus_the_student_beats_its_teacher(tmp_path):
    result = usm.run(DEMO | {"seed": 0, "compute.backend": "inline"}, out=tmp_path)
    teacher, student, (first,) = result["teacher"], result["final"], result["rounds"]
    assert first["pseudo_label_accuracy"] > first["pool_accuracy"]
    assert student["valid"]["answer_accuracy"] > teacher["valid"]["answer_accuracy"]
    assert student["answer_accuracy"] > teacher["answer_accuracy"]
