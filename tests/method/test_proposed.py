"""Training on proposed labels: good ones help, bad ones do no harm, and all are marked."""

import json
import random

import numpy as np
import pytest

import usm
from tests.support import LEARNING, as_lines, read_lines, usm_command
from usm.method.weighing import Evidence


def simulated(accuracy, count=4000, solver=0.6):
    """One proposal for each problem. Where both it and the solver are wrong, they may coincide."""
    generator = np.random.default_rng(0)
    sure = generator.uniform(2 * solver - 1, 1, count).clip(max=0.98)
    right, solved = generator.random(count) < accuracy, generator.random(count) < sure
    agrees = np.where(solved | right, solved & right, generator.random(count) < 0.2)
    support = np.where(agrees, sure, (1 - sure) * 0.2)
    levels = np.zeros(count, dtype=np.int64)
    return Evidence([None] * count, np.arange(count), levels, agrees, support), right, solved


@pytest.mark.parametrize("accuracy", [0.05, 0.3, 0.6, 0.9])
def test_a_proposers_accuracy_is_found_without_labels_and_betters_the_solvers(accuracy):
    evidence, right, solved = simulated(accuracy)
    trust = evidence.trust()
    assert trust.accuracy[0] == pytest.approx(accuracy, abs=0.08)
    learned = solved.copy()
    for place in evidence.accepted(trust):
        learned[place] = right[place]
    assert learned.mean() >= max(right.mean(), solved.mean()) - 0.01


@pytest.fixture
def proposing(tiny, tmp_path):
    """Settings with 20 gold labels, and proposals for 180 other problems."""
    rows = read_lines(tiny["data.train"])
    (tmp_path / "gold").write_text(as_lines(rows[:20]))

    def settings(propose):
        proposed = (
            {"text": row["text"], "proposals": propose(row["equation"])} for row in rows[20:]
        )
        (tmp_path / "proposed").write_text(as_lines(proposed))
        files = {"data.train": tmp_path / "gold", "data.proposed": tmp_path / "proposed"}
        return tiny | LEARNING | files | {"data.label_ratio": 1, "training.epochs": 12}

    return settings


def test_good_proposals_teach_what_the_labels_did_not_and_are_marked(proposing, tmp_path):
    result = usm.run(proposing(lambda equation: [equation] * 2), out=tmp_path / "run")
    gain = result["final"]["answer_accuracy"] - result["without_proposals"]["answer_accuracy"]
    assert result["gain_from_proposals"]["mean"] == pytest.approx(gain) and gain > 0.15
    assert result["proposals"]["label_source"] == "model-labelled"
    rows = read_lines(tmp_path / "run" / "rounds" / "1.jsonl")
    assert {row["label_source"] for row in rows if row["proposal"]} == {"model-labelled"}
    page = (tmp_path / "run" / "report.html").read_text()
    assert f"model-labelled proposals gave {100 * gain:+.1f}" in page
    assert json.loads((tmp_path / "run/model/model.json").read_text())["origin"]["model_labelled"]


def test_a_constant_that_only_proposals_taught_outlasts_the_next_round(proposing, tmp_path):
    settings = proposing(lambda equation: [equation] * 2) | {"rounds": 2}
    trip = "A trip lasts {} weeks. How many days is that?"
    weeks = ({"text": trip.format(each), "proposals": [f"{each}*7"] * 2} for each in range(8, 48))
    with settings["data.proposed"].open("a") as file:
        file.write(as_lines(weeks))
    assert usm.run(settings, out=tmp_path / "run")["best_round"] == 2
    assert usm.load(tmp_path / "run").solve(trip.format(50)).answer == 350


def test_proposals_that_are_always_wrong_are_not_learned(proposing, tmp_path):
    generator = random.Random(0)
    settings = proposing(lambda equation: [f"({equation})+{generator.randint(1, 3)}"] * 2)
    result = usm.run(settings, out=tmp_path / "run")
    assert result["proposals"]["levels"][0]["estimated_accuracy"] < 0.1
    assert result["rounds"][0]["proposals_kept"] == result["gain_from_proposals"]["mean"] == 0


def test_without_gold_it_trains_and_says_that_it_is_unmeasured(proposing, tiny, tmp_path):
    none = dict.fromkeys(("data.train", "data.valid", "data.test"))
    settings = proposing(lambda equation: [equation]) | none | {"training.epochs": 6}
    result = usm.run(settings, out=tmp_path / "run")
    assert (result["counts"]["labeled"], result["final"]["valid"]["answer_accuracy"]) == (0, None)
    assert "accuracy is unmeasured" in (tmp_path / "run" / "report.html").read_text()
    assert usm_command("report", tmp_path / "run", "--out", tmp_path / "page.html").code == 0
    assert usm_command("status", tmp_path / "run").code == 0
    scored = usm_command("evaluate", tmp_path / "run", tiny["data.test"], "--json")
    assert scored.json()["answer_accuracy"] > 0.3 and "unmeasured" in scored.errors
