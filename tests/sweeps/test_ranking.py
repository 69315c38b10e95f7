"""A sweep's best is a setting, and differences from its baseline are paired."""

import pytest
import yaml

from usm.errors import SettingsError
from usm.evaluation.ranking import ranking
from usm.report.baseline import ranking_rows, ranking_table
from usm.storage.sweep_state import ACCURACY, LABELS, SweepState, Trial
from usm.sweeps.plan import load_plan


def sweep_of(*trials, **options):
    """Each trial is its conditions, its searched values, and its accuracy or None if it failed."""
    state = SweepState(**options)
    for conditions, params, accuracy in trials:
        cell = str(conditions)
        state.cells += [cell] * (cell not in state.cells)
        place = {"cell": cell, "number": len(state.of_cell(cell)), "conditions": conditions}
        outcome = {"status": "failed" if accuracy is None else "complete"}
        metrics = {ACCURACY: accuracy, LABELS: 10, "test_answer_accuracy": 1 - (accuracy or 0)}
        state.trials.append(Trial(**place, **outcome, params=params, metrics=metrics))
    return state


def by_seed(**methods):
    return [
        ({"method": method, "seed": seed}, {}, accuracy)
        for method, accuracies in methods.items()
        for seed, accuracy in enumerate(accuracies)
    ]


def test_the_best_has_the_highest_mean_on_validation_data_and_hands_on_its_first_seed():
    state = sweep_of(*by_seed(lucky=[0.5, 0.9, 0.5], steady=[0.7, 0.75, 0.7], lost=[None, 1, 1]))
    assert [each.title for each in ranking(state)] == [
        f"method={name}" for name in ("steady", "lucky", "lost")
    ]
    assert ranking(state)[0].first.conditions["seed"] == 0


def test_differences_are_paired_by_the_seeds_that_both_have():
    trials = by_seed(plain=[0.5, 0.6, 0.7], new=[0.52, 0.63, 0.74], lost=[None, 0.5, 0.6])
    state = sweep_of(*trials, baseline={"method": "plain"})
    new, plain, lost = ranking_rows(state)
    assert (new["validation_difference"], new["validation_difference_margin"]) == pytest.approx(
        (0.03, 4.3027 * 0.01 / 3**0.5), abs=1e-5
    )
    assert (plain["validation_difference"], lost["test_difference"]) == (None, pytest.approx(0.1))
    assert ranking_table(state).rows[0][1:4] == ["3", "63.0 ± 27.3", "+3.0 ± 2.5"]


def test_a_baseline_is_the_one_under_the_same_other_conditions():
    scores = {("a", 0.1): 0.2, ("b", 0.1): 0.3, ("a", 0.5): 0.8, ("b", 0.5): 0.75}
    trials = [
        ({"method": name, "ratio": ratio}, {}, each) for (name, ratio), each in scores.items()
    ]
    rows = ranking_rows(sweep_of(*trials, baseline={"method": "a"}))
    differences = [row["validation_difference"] for row in rows]
    assert differences == pytest.approx([None, -0.05, 0.1, None])


def test_searched_values_are_averaged_over_seeds_and_chosen_in_each_fold():
    scores = {0: {1: [0.9, 0.3], 2: [0.7, 0.7]}, 1: {1: [0.6, 0.6], 2: [0.1, 0.8]}}
    trials = [
        ({"fold": fold, "seed": seed}, {"rate": rate}, accuracy)
        for fold, rates in scores.items()
        for rate, accuracies in rates.items()
        for seed, accuracy in enumerate(accuracies)
    ]
    (best,) = ranking(sweep_of(*trials))
    assert [each.params["rate"] for each in best.trials.values()] == [2, 2, 1, 1]
    assert (best.title, best.mean(ACCURACY)) == ("rate=searched", pytest.approx(0.65))


def test_seeds_that_searched_different_values_each_give_their_own_best():
    rates = {(0, 1): 0.9, (0, 2): 0.1, (1, 3): 0.2, (1, 4): 0.5}
    trials = [({"seed": seed}, {"rate": rate}, each) for (seed, rate), each in rates.items()]
    assert ranking(sweep_of(*trials))[0].mean(ACCURACY) == pytest.approx(0.7)


@pytest.fixture
def plan_of(tmp_path):
    methods = {"plain": {"rounds": 0}, "usm": {"rounds": 1}}
    grid = {"method": methods, "selection.share": [0.5, 1.0], "seed": [0, 1]}
    (tmp_path / "sweep.yaml").write_text(yaml.dump({"sweep": {"grid": grid, "baseline": "plain"}}))
    return lambda *overrides: load_plan(tmp_path / "sweep.yaml", overrides)


def test_a_baseline_is_named_by_its_label_or_with_its_axis(plan_of):
    assert plan_of().baseline == plan_of("method=usm").baseline == {"method": "plain"}
    assert plan_of("sweep.baseline.selection.share=1").baseline == {"selection.share": 1.0}
    assert plan_of("sweep.baseline=0.5").baseline == {"selection.share": 0.5}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sweep.baseline=plane", "{method: plain}"),
        ("sweep.baseline.seed=0", "no repeat"),
        ("sweep.repeats=[split]", "'split', which is no axis"),
    ],
)
def test_a_baseline_or_repeat_that_the_grid_lacks_is_refused(plan_of, override, message):
    with pytest.raises(SettingsError, match=message):
        plan_of(override)
