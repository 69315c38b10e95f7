"""Answer accuracy of models on the public test sets, with 95% intervals.

python benchmarks/starter.py DATA [MODEL ...] [--language en]

MODEL is `starter` unless given. Every row with a label counts, even if no solver could answer it.
"""

import argparse
from pathlib import Path

import usm
from usm.data.rows.dataset import read_dataset
from usm.evaluation.intervals import mean_interval
from usm.report.summary import spread

TEST_FILES = {
    "en": {"MAWPS": "mawps/fold*/dev.csv", "SVAMP": "svamp/SVAMP.json", "ASDiv": "asdiv/ASDiv.xml"},
    "zh": {"Math23K": "math23k/test.jsonl"},
}


def accuracy(model, files):
    """The interval is over the folds if there are several, and else over the problems."""
    folds = []
    for file in files:
        rows = [row for row in read_dataset(file) if row.is_scored]
        pairs = zip(rows, model.solve_many([row.text for row in rows]), strict=True)
        right = [row.answer is not None and solution.gives(row.answer) for row, solution in pairs]
        folds.append(mean_interval(list(map(float, right))))
    return mean_interval([fold.mean for fold in folds]) if len(folds) > 1 else folds[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["starter"])
    parser.add_argument("--language", choices=TEST_FILES, default="en")
    options = parser.parse_args()
    for folder in options.models:
        model = usm.load(folder)
        scores = [
            f"{name} {spread(accuracy(model, sorted(options.data.glob(pattern))))}"
            for name, pattern in TEST_FILES[options.language].items()
        ]
        print(folder, *scores, sep=" | ")


if __name__ == "__main__":
    main()
