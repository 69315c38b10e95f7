"""Labels bought by `usm suggest` against as many random ones, in test accuracy.

python benchmarks/suggestions.py TRAIN TEST FOLDER [--labeled 250] [--budget 100] [--seeds 0 1 2]

The training file's own equations stand in for the person who fills the sheet. Training is
supervised alone, so that nothing but the choice of labels differs.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

import usm
from usm.data.reading import read_dataset
from usm.data.writing import canonical, write_table
from usm.evaluation.intervals import mean_interval
from usm.storage.location import Location


def compare(rows, options, seed):
    """Return the test accuracy before, with random labels, and with suggested ones."""
    folder, generator = options.folder / str(seed), random.Random(seed)
    rows = generator.sample(rows, len(rows))
    labeled, pool = rows[: options.labeled], {row["id"]: row for row in rows[options.labeled :]}

    def saved(name, table):
        write_table(Location.of(folder / f"{name}.jsonl"), table)
        return str(folder / f"{name}.jsonl")

    def accuracy(name, added):
        settings = {"data.train": saved("labeled", labeled), "data.test": options.test}
        settings |= {"data.added": added and saved(name, added), "rounds": 0, "seed": seed}
        settings |= {"compute.backend": "inline", "tracking.uri": f"sqlite:///{folder}/mlflow.db"}
        return usm.run(settings, out=folder / name)["final"]["answer_accuracy"]

    before, sheet = accuracy("before", []), folder / "sheet.jsonl"
    sheet.unlink(missing_ok=True)
    texts = saved("pool", [{"id": row["id"], "text": row["text"]} for row in pool.values()])
    suggest = ["suggest", folder / "before", texts, "--out", sheet, "-n", str(options.budget)]
    subprocess.run([sys.executable, "-m", "usm", *suggest], check=True, capture_output=True)
    suggested = [pool[json.loads(line)["id"]] for line in sheet.read_text().splitlines()]
    at_random = generator.sample(list(pool.values()), len(suggested))
    return before, accuracy("random", at_random), accuracy("suggested", suggested)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--labeled", type=int, default=250)
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    rows = [canonical(row) for row in read_dataset(options.train) if row.equation]
    gains = []
    for seed in options.seeds:
        before, at_random, suggested = compare(rows, options, seed)
        print(
            f"seed {seed}: {before:.1%} before, {at_random:.1%} random, {suggested:.1%} suggested"
        )
        gains.append(100 * (suggested - at_random))
    gain = mean_interval(gains)
    margin = "" if gain.margin is None else f" ± {gain.margin:.1f} (paired 95% interval)"
    print(f"suggested less random: {gain.mean:+.1f} points{margin}")


if __name__ == "__main__":
    main()
