"""The tutorial's commands, as they are written, and what its run shows."""

import json

import pytest

from tests.processes import Started, free_port
from tests.support import ROOT, shell_in

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("tutorial")]


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The folder in which it was followed, and all that its commands printed."""
    folder, page = tmp_path_factory.mktemp("tutorial"), ROOT / "docs" / "tutorial.md"
    command = ("bash", "-eu", "-c", shell_in(page.read_text()).replace("5001", str(free_port())))
    with Started(folder, *command, environment={"no_proxy": "127.0.0.1"}, cwd=folder) as shell:
        return folder, shell.finish()


def test_it_leads_from_spreadsheets_to_a_served_model(followed):
    folder, said = followed
    assert "41 - 6 = 35" in said
    assert '"answer": 82' in said
    assert all((folder / name).exists() for name in ("answers.xlsx", "next.xlsx"))


def test_on_the_demo_corpus_the_student_beats_its_teacher_and_the_control(followed):
    result = json.loads((followed[0] / "runs" / "first" / "result.json").read_text())
    assert result["counts"] == {"labeled": 270, "unlabeled": 900, "valid": 30, "test": 300}
    assert result["best_round"] == 1
    for gain in (result["gain"], result["gain_over_control"]):
        assert gain["mean"] > gain["margin"] > 0
