"""How well each objective ranks a search's trials, and what the searched settings did.

python benchmarks/objectives.py SWEEP_FOLDER

The truth is each trial's test accuracy, which no trial was chosen by. Ranks and effects are taken
within each cell. A rank correlation's interval comes from resampling the trials.
"""

import argparse

import numpy as np
import pandas
from scipy import stats

from usm.storage.location import Location
from usm.storage.objectives import METRICS
from usm.storage.sweep_state import SweepState

TEST, ENDS = "test_answer_accuracy", ("low", "high")


def rank_correlation(trials, metric):
    ranks = trials.groupby("cell")[[metric, TEST]].rank()
    centred = ranks - ranks.groupby(trials["cell"]).transform("mean")
    return centred[metric].corr(centred[TEST])


def effects(trials, settings, metric):
    """Yield each setting's linear effect from its lowest to its highest value, with its margin."""
    columns = [pandas.get_dummies(trials["cell"]).to_numpy(float)]
    for key, space in settings.items():
        values = np.log(trials[key]) if space.get("log") else trials[key]
        low, high = (np.log(space[end]) if space.get("log") else space[end] for end in ENDS)
        columns.append(((values - low) / (high - low)).to_numpy()[:, None])
    design = np.hstack(columns)
    weights, squares, *_ = np.linalg.lstsq(design, trials[metric], rcond=None)
    freedom = len(design) - design.shape[1]
    errors = np.sqrt(squares / freedom * np.diag(np.linalg.inv(design.T @ design)))
    for at, key in enumerate(settings, start=-len(settings)):
        yield key, weights[at], stats.t.ppf(0.975, freedom) * errors[at]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    state = SweepState.read(Location.of(parser.parse_args().folder))
    trials = pandas.DataFrame(
        {"cell": each.cell} | each.params | each.metrics
        for each in state.current()
        if each.has_result
    )
    samples = [
        trials.groupby("cell").sample(frac=1, replace=True, random_state=seed).reset_index()
        for seed in range(400)
    ]
    for name, metric in METRICS.items():
        low, high = np.nanquantile([rank_correlation(it, metric) for it in samples], [0.025, 0.975])
        print(f"{name}: {rank_correlation(trials, metric):.2f} ({low:.2f} to {high:.2f})")
    for metric in (METRICS[state.objective], TEST, "selected_precision"):
        known = trials.dropna(subset=metric)
        for key, effect, margin in effects(known, state.searches[state.cells[0]], metric):
            print(f"{key} on {metric}: {100 * effect:+.1f} ± {100 * margin:.1f} points")


if __name__ == "__main__":
    main()
