"""Sweep files, the search, resources, and the files that ship beside the package."""

import pytest
import yaml

from tests.support import ROOT, usm_command
from usm.config.search_space import Range, SweepSettings
from usm.config.settings import ComputeSettings
from usm.errors import SettingsError
from usm.evaluation.ranking import chosen_trials, ranking
from usm.report.searches import conclusions
from usm.storage.objectives import Outcome
from usm.storage.sweep_state import ACCURACY, LABELS, SweepState, Trial
from usm.sweeps.findings import trial_rows
from usm.sweeps.plan import load_plan

CONFIGS = ROOT / "tune_configs"
CELLS = {
    "smoke": 1,
    "beta_alpha": 1,
    "label_ratio": 1,
    "losses": 3,
    "outside": 14,
    "paper_search": 1,
    "pay": 6,
    "results_base_mawps": 3,
    "results_best_mawps": 10,
    "results_keys_math23k": 1,
    "results_keys_mawps": 10,
    "results_math23k": 1,
    "results_mawps": 10,
    "results_paper_mawps": 5,
    "solvers": 18,
    "table1": 72,
    "table2": 120,
    "table3": 36,
    "table4": 36,
}


@pytest.mark.parametrize("path", sorted(CONFIGS.iterdir()), ids=lambda path: path.stem)
def test_every_shipped_sweep_loads(path):
    plan = load_plan(path)
    assert len({cell.config().model_dump_json() for cell in plan.cells}) == CELLS[path.stem]


def test_overrides_fix_narrow_and_fill_in_the_grid():
    changes = [
        "data_dir=s3://b/d",
        "fold=[1,3]",
        "method=dns",
        "data.label_ratio=0.25",
        "training.epochs=2",
    ]
    plan = load_plan(CONFIGS / "table2.yaml", changes)
    assert [cell.title for cell in plan.cells] == ["fold=1", "fold=3"]
    config = plan.cells[1].config()
    assert (config.data.test, config.solver.name, config.training.epochs) == (
        "s3://b/d/mawps/fold3/dev.csv",
        "dns",
        2,
    )
    behind = load_plan(CONFIGS / "table2.yaml", [*changes, "data_dir=s3://b/d?region=x"])
    assert behind.cells[1].config().data.test == "s3://b/d/mawps/fold3/dev.csv?region=x"
    search = load_plan(
        CONFIGS / "smoke.yaml", ["sweep.search.reward.alpha.high=0.5", "selection.beta_scale=1"]
    ).settings.search
    assert search == {"reward.alpha": Range(low=0, high=0.5)}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"trails": 3}, "Did you mean 'sweep.trials'"),
        ({"grid": {"solver.nam": ["gts"]}}, "Did you mean 'solver.name'"),
        ({"grid": {"seed": []}}, "at least 1"),
        ({"search": {"reward.alpha": {"low": 0, "high": 2}}}, "less than or equal to 1"),
        ({"search": {"reward.alpha": {"low": 0, "high": 1, "log": True}}}, "low above 0"),
        ({"search": {"seed": [1, 2]}}, "cannot be searched"),
        ({"search": {"selection.beta_scale": [1, 2]}}, "no effect under selection.strategy=agree"),
        ({"grid": {"selection.passes": [2, 4]}}, "makes no dropout passes"),
        ({"grid": {"rounds": [0]}, "search": {"reward.alpha": [0, 1]}}, "under rounds=0"),
        ({"search": {"paraphraser.epochs": [1, 2]}}, "under reward.alpha=0"),
        ({"search": {"training.auxiliary_weight": [1, 2]}}, "without data.auxiliary"),
        (
            {
                "grid": {"selection.strategy": ["random"], "selection.beta_rule": ["algorithm1"]},
                "search": {"selection.beta_scale": [1, 2]},
            },
            "under selection.beta_rule=algorithm1",
        ),
        ({"grid": {"compute.train_workers": [1, 2]}}, "same for all trials"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_starts(section, message, tmp_path):
    (tmp_path / "sweep.yaml").write_text(yaml.dump({"sweep": section}))
    with pytest.raises(SettingsError, match=message):
        load_plan(tmp_path / "sweep.yaml")


def test_a_setting_may_be_searched_if_it_acts_anywhere_and_the_data_decides_too(tmp_path):
    search = {"selection.beta_scale": [1, 2], "selection.strategy": ["agreement", "uncertainty"]}
    plan = load_plan({"sweep.grid.rounds": [0, 1], "sweep": {"search": search}})
    assert plan.start_of(plan.cells[0]) == {key: each[0] for key, each in search.items()}
    for flags in (["--dry-run"], ["--out", tmp_path]):
        refused = usm_command("sweep", CONFIGS / "smoke.yaml", "data.label_ratio=1", *flags)
        assert (refused.code, "no effect without a pool" in refused.errors) == (2, True)
    assert not (tmp_path / "sweep.json").exists()
    said = usm_command("run", "selection.beta_scale=1", "--dry-run").out
    assert "selection.beta_scale has no effect under selection.strategy=agreement" in said


def test_a_dry_run_downloads_nothing_and_its_estimate_follows_the_work():
    def planned(*settings):
        return usm_command("sweep", CONFIGS / "smoke.yaml", *settings, "--dry-run", "--json").json()

    small = planned("sweep.objective=valid_accuracy")
    large = planned("preset=best", "solver.features=no/such-encoder", "sweep.trials=40")
    assert (small["validation_problems"], large["validation_problems"]) == (200, 500)
    assert small["cells"][0]["counts"]["labeled"] == 300
    assert large["estimated_core_seconds"] > 10 * small["estimated_core_seconds"] > 0
    assert large["estimated_memory_bytes"] > small["estimated_memory_bytes"]


def test_a_dry_run_tells_trials_shared_stages_and_resources():
    plan = usm_command("sweep", CONFIGS / "smoke.yaml", "sweep.grid.seed=[0,1]", "--dry-run").out
    for line in (
        "8 trials: 2 cells of 4",
        "teachers: 2 for all",
        "first-round scores: 2 for all",
        "1 training worker",
    ):
        assert line in plan
    plan = usm_command(
        "sweep", CONFIGS / "smoke.yaml", "sweep.search.training.epochs=[1,2]", "--dry-run"
    ).out
    assert "teachers: depend on the searched settings" in plan
    ending_early = ("selection.approximate=true", "selection.measure=variance")
    plan = usm_command("sweep", CONFIGS / "smoke.yaml", *ending_early, "--dry-run").out
    assert "first-round scores: depend on the searched settings" in plan


def finished(number, accuracy, labels=10, params=None):
    metrics, curve = {ACCURACY: accuracy, LABELS: labels}, {1: accuracy}
    return Trial(
        cell="c",
        number=number,
        conditions={},
        params=params or {},
        status="complete",
        metrics=metrics,
        curve=curve,
    )


def study_of(search, **settings):
    from usm.cluster.study import Study

    return Study(SweepSettings(search=search, **settings), ["selection.passes"], SweepState().score)


def searched(sampler, count):
    space = {"reward.alpha": Range(low=0, high=1), "selection.passes": Range(low=2, high=4)}
    study, trials = study_of(space, sampler=sampler, trials=count), []
    for number in range(count):
        params = study.suggest("c", trials)
        trials.append(finished(number, 1 - abs(params["reward.alpha"] - 0.8), params=params))
    return study, trials


@pytest.mark.parametrize("sampler", ["gp", "qmc", "random"])
def test_every_sampler_draws_new_values_and_qmc_covers_the_range(sampler):
    alphas = [trial.params["reward.alpha"] for trial in searched(sampler, 6)[1]]
    assert len(set(alphas)) >= 5
    assert sampler != "qmc" or {int(4 * each) for each in alphas[1:5]} == {0, 1, 2, 3}


@pytest.mark.parametrize("sampler", ["tpe", "qmc", "random"])
def test_no_value_is_tried_again_before_all_have_been(sampler):
    study, trials = study_of({"selection.passes": Range(low=2, high=9)}, sampler=sampler), []
    for number in range(9):
        trials.append(finished(number, number / 9, params=study.suggest("c", trials)))
    passes = [trial.params["selection.passes"] for trial in trials]
    assert sorted(passes[:8]) == list(range(2, 10)) and passes[8] in passes[:8]


def test_the_search_closes_in_on_the_best_value_and_knows_which_setting_matters():
    study, trials = searched("tpe", 30)
    assert study.importances(trials)["reward.alpha"] > 0.6
    assert sum(abs(trial.params["reward.alpha"] - 0.8) < 0.2 for trial in trials[15:]) >= 10
    assert {trial.params["selection.passes"] for trial in trials} == {2, 3, 4}


def test_a_trial_below_the_median_stops_unless_labels_are_searched():
    peers = [finished(number, accuracy) for number, accuracy in enumerate([0.5, 0.6, 0.7])]
    study = study_of({})
    assert [study.lags(finished(3, each), peers) for each in (0.55, 0.6)] == [True, False]
    assert not study.lags(finished(3, 0.1), peers[:2])
    by_labels = study_of({"data.label_ratio": Range(low=0.1, high=0.5)})
    assert not by_labels.lags(finished(3, 0.1), peers)
    told = [
        finished(number, number / 9, number, {"data.label_ratio": 0.1 + number / 20})
        for number in range(6)
    ]
    assert 0.1 <= by_labels.suggest("c", told)["data.label_ratio"] <= 0.5


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_trials_that_run_together_get_different_values(sampler):
    study, trials = searched(sampler, 8)
    for number in range(8, 12):
        trials.append(running := finished(number, 0, params=study.suggest("c", trials)))
        running.status = "running"
    points = {
        (round(it.params["reward.alpha"], 2), it.params["selection.passes"]) for it in trials[8:]
    }
    assert len(points) >= 3


def test_a_search_over_labels_has_one_choice_everywhere_and_marks_its_pareto_front():
    trials = []
    for number, (right, labels) in enumerate([(50, 10), (40, 20), (69, 30), (70, 40), (55, 35)]):
        trials.append(finished(number, right / 100, labels, {"data.label_ratio": labels / 100}))
        trials[-1].outcomes = [Outcome(str(at), 0, int(at < right), 0) for at in range(100)]
    state = SweepState(cells=["c"], trials=trials)
    assert chosen_trials(state) == [ranking(state)[0].first] == [trials[2]]
    assert "data.label_ratio=0.3 has the fewest labels, and is chosen" in str([*conclusions(state)])
    rows = trial_rows(state)
    assert [row["chosen"] for row in rows] == [False, False, True, False, False]
    assert [row["on_pareto_front"] for row in rows] == [True, False, True, True, False]


@pytest.mark.parametrize(
    ("asked", "nodes", "at_once"),
    [
        ({"train_workers": 2}, [(1, 2, 0)], 1),
        ({"scoring_actors": 2}, [(1, 2, 0)], 1),
        ({"gpus_per_worker": 1}, [(1, 0, 0), (8, 8, 1)], 8),
        ({"gpus_per_worker": 0.3}, [(1, 16, 2)], 6),
        ({"gpus_per_worker": 0.25, "train_workers": 2}, [(2, 3, 1)], 3),
        ({"train_workers": 3}, [(1, 2, 0)], 0),
        ({"cpus_per_worker": 2}, [(2, 1, 0)], 0),
        ({"gpus_per_worker": 0.6, "train_workers": 3}, [(1, 16, 2)], 0),
    ],
)
def test_as_many_trials_run_as_fit(asked, nodes, at_once):
    from usm.cluster.capacity import Node, sets_fitting
    from usm.cluster.resources import trial_needs

    compute = ComputeSettings(**{"cpus_per_worker": 1, "scoring_actors": 1} | asked)
    live = [Node(cpus, gpus) for number, cpus, gpus in nodes for _ in range(number)]
    assert sets_fitting(live, trial_needs(compute)) == at_once
