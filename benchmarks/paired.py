"""A sweep's settings against one of them, paired by test problem over all of its folds.

python benchmarks/paired.py AXIS BASELINE SWEEP [SWEEP ...]

A sweep's own report pairs by fold, which says little with two or three. These intervals are
narrower because they take the models as given: they leave out the luck of training.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import yaml

from usm.data.rows.dataset import read_dataset
from usm.evaluation.intervals import mean_interval, paired_interval
from usm.evaluation.metrics import grade_all
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of


def outcomes(trial):
    """Return whether the trial's model is right, by test file and row."""
    test = yaml.safe_load((trial / "config.yaml").read_text())["data"]["test"]
    rows = list(read_dataset(test))
    solutions = Predictor(read_model(str(trial))).solve(problems_of(rows))
    grades = grade_all(rows, solutions)
    return {(Path(test).resolve(), place): each.answer for place, each in enumerate(grades)}


def by_setting(sweeps, axis):
    found = defaultdict(dict)
    for sweep in sweeps:
        for row in csv.DictReader((sweep / "trials.csv").read_text().splitlines()):
            if row["status"] == "complete":
                more = outcomes(sweep / "trials" / row["trial"])
                if more.keys() & found[row[axis]].keys():
                    raise SystemExit(f"{row[axis]} has two trials on one test file.")
                found[row[axis]] |= more
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("axis")
    parser.add_argument("baseline")
    parser.add_argument("sweeps", nargs="+", type=Path)
    options = parser.parse_args()
    found = by_setting(options.sweeps, options.axis)
    shared = sorted(set.intersection(*map(set, found.values())))
    is_right = {name: [each[problem] for problem in shared] for name, each in found.items()}
    print(f"{len(shared)} test problems")
    for name, its in is_right.items():
        score, lead = mean_interval(its), paired_interval(its, is_right[options.baseline])
        print(
            f"{name}: {score.mean:.1%} ± {score.margin:.1%}, "
            f"{lead.mean:+.1%} ± {lead.margin:.1%} over {options.baseline}"
        )


if __name__ == "__main__":
    main()
