"""A lead that chance can give is a tie, and does not unseat the starting settings."""

import time

import numpy as np
import pytest

from usm.evaluation.ranking import chosen_trials, tied_trials
from usm.experiment.launch import sole_driver
from usm.experiment.status import read_status
from usm.report.searches import conclusions
from usm.storage.location import Location
from usm.storage.objectives import Outcome, objective_metrics
from usm.storage.sweep_state import LABELS, SweepState, Trial
from usm.tracking.run_log import RunLog, StageProgress

OBJECTIVE = "cross_validated_probability"


def search_of(effects, seed, luck=0.0):
    """Each trial shifts the log-odds of 400 problems by its effect, and each training by luck."""
    generator = np.random.default_rng(seed)
    ease, folds = generator.normal(1, 2, 400), np.arange(400) % 4
    state = SweepState(cells=["c"], objective=OBJECTIVE)
    for number, effect in enumerate(effects):
        odds = ease + effect + generator.normal(0, 1, 400) + generator.normal(0, luck, 4)[folds]
        outcomes = [
            Outcome(str(at), int(folds[at]), each > 0, 1 / (1 + np.exp(-each)))
            for at, each in enumerate(odds)
        ]
        metrics = objective_metrics(outcomes, OBJECTIVE) | {LABELS: 400}
        place = {"cell": "c", "number": number, "conditions": {}, "params": {"rate": number}}
        ending = {"status": "complete", "metrics": metrics, "outcomes": outcomes}
        state.trials.append(Trial(**place, **ending, is_start=not number))
    return state


@pytest.mark.parametrize(("luck", "most_wrong"), [(0, 1), (0.1, 3)])
def test_trials_that_differ_by_chance_are_tied_and_a_ruinous_one_is_not(luck, most_wrong):
    found = [
        list(tied_trials(search_of([0] * 7 + [-1], seed, luck)).values()) for seed in range(20)
    ]
    assert sum(not all(each[:-1]) for each in found) <= most_wrong
    assert not any(each[-1] for each in found)


def test_the_starting_settings_stand_until_they_are_clearly_beaten():
    by_chance, by_merit = search_of([0] * 8, seed=1), search_of([0, 0, 0.8, 0], seed=1)
    assert max(by_chance.trials, key=by_chance.score).number != 0
    assert [chosen_trials(each)[0].number for each in (by_chance, by_merit)] == [0, 2]
    told = " ".join(conclusions(by_chance))
    assert "On 400 problems, 7 of the 7 other trials are tied" in told and "so they stand" in told
    assert "the search beat them" in " ".join(conclusions(by_merit))


def test_waiting_trials_take_as_long_as_a_running_one_does_in_all(tmp_path):
    out, described = Location.of(tmp_path), {"uri": None, "experiment": "e", "tags": {}}
    trial = Trial(cell="c", number=0, conditions={}, params={}, started=time.time() - 100)
    SweepState(cells=["c"], trials=[trial], trials_per_cell=5).write(out)
    logs = [
        RunLog(each, None, name="a", given=[], params={}, **described)
        for each in (out, out / trial.folder)
    ]
    logs[1].record.plan = {"teacher": 1}
    logs[1].record.stages["teacher"] = StageProgress(done=100, total=105, rate=1)
    logs[1].write()
    with sole_driver(out):
        assert read_status(out)["seconds_left"] == pytest.approx(5 + 4 * 105, rel=0.1)
