"""The tutorial's commands, as they are written."""

import json

import pytest

import usm
from tests.processes import Started, free_port
from tests.support import ROOT, shell_in

ASKED = "Bo has 70 shells. Bo finds 12 more. How many shells does Bo have now?"


@pytest.mark.slow
def test_it_leads_from_spreadsheets_to_a_served_model(tmp_path):
    script = shell_in((ROOT / "docs" / "tutorial.md").read_text()).replace("8000", str(free_port()))
    command, environment = ("bash", "-eu", "-c", script), {"no_proxy": "127.0.0.1"}
    with Started(tmp_path, *command, environment=environment, cwd=tmp_path) as shell:
        said = shell.finish()
    run = tmp_path / "runs" / "first"
    result = json.loads((run / "result.json").read_text())
    assert result["counts"] == {
        "labeled": 1080,
        "answer_only": 1080,
        "unlabeled": 0,
        "valid": 120,
        "test": 300,
        "generated": 3000,
    }
    assert result["final"]["answer_accuracy"] > 0.9
    assert len((run / "equations.csv").read_text().splitlines()) == 1201
    assert all((tmp_path / name).exists() for name in ("answers.xlsx", "review.html", "next.xlsx"))
    assert f'{{"solutions":[{{"equation":"{usm.load(run).solve(ASKED).equation}"' in said
