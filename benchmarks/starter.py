"""Answer accuracy of models on the public test sets, with 95% intervals.

python benchmarks/starter.py DATA [MODEL ...] [--language en] [--plot FILE.svg]

MODEL is `starter` unless given. Every row with a label counts, even if no solver could answer it.
The plot sets the runs of `usm starter data.label_ratio=...` against their counts of questions.
"""

import argparse
import json
from pathlib import Path

import usm
from usm.data.rows.dataset import read_dataset
from usm.evaluation.intervals import mean_interval
from usm.report.drawing import Plot, as_svg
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


def growth_plot(scores):
    results = [json.loads(Path(run, "result.json").read_text()) for run in scores]
    sizes = [result["counts"]["labeled"] for result in results]

    def draw(axes):
        held_out = [100 * result["final"]["valid"]["answer_accuracy"] for result in results]
        axes.plot(sizes, held_out, "o--", color="grey", label="held-out stories")
        for name in next(iter(scores.values())):
            means = [100 * score[name].mean for score in scores.values()]
            margins = [100 * score[name].margin for score in scores.values()]
            axes.errorbar(sizes, means, margins, marker="o", capsize=2, label=name)
        axes.set(xscale="log", xlabel="questions trained on", ylabel="answer accuracy (%)")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()

    return Plot("Accuracy against the size of the corpus", draw)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["starter"])
    parser.add_argument("--language", choices=TEST_FILES, default="en")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    scores = {}
    for folder in options.models:
        model = usm.load(folder)
        scores[folder] = {
            name: accuracy(model, sorted(options.data.glob(pattern)))
            for name, pattern in TEST_FILES[options.language].items()
        }
        print(folder, *(f"{name} {spread(it)}" for name, it in scores[folder].items()), sep=" | ")
    if options.plot:
        options.plot.write_bytes(as_svg(growth_plot(scores)))


if __name__ == "__main__":
    main()
