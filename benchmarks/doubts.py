"""How many spoiled labels `usm doubts` puts first.

python benchmarks/doubts.py FILE FOLDER [--share 0.05] [--seeds 0 1]

A share of the file's equations is replaced by plausible wrong ones, along with their answers. As
many rows are then asked for.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

from slips import slips

import usm
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import canonical, write_table
from usm.equations.numerals import plain_number
from usm.storage.location import Location


def found(rows, options, seed):
    """Return how many of the listed rows are spoiled ones, and how many were spoiled."""
    folder, generator = options.folder / str(seed), random.Random(seed)
    table = {row.id: canonical(row) for row in rows}
    spoiled = generator.sample(list(filter(slips, rows)), round(options.share * len(rows)))
    for row in spoiled:
        equation, value = generator.choice(slips(row))
        table[row.id] |= {"equation": equation, "answer": plain_number(value)}
    write_table(Location.of(train := folder / "train.jsonl"), list(table.values()))
    settings = {"compute.backend": "inline", "tracking.uri": f"sqlite:///{folder}/mlflow.db"}
    usm.run(settings | {"data.train": str(train), "seed": seed}, out=folder / "run")
    (sheet := folder / "sheet.jsonl").unlink(missing_ok=True)
    command = ["doubts", folder / "run", "-n", str(len(spoiled)), "--out", sheet]
    subprocess.run([sys.executable, "-m", "usm", *command], check=True, capture_output=True)
    listed = {json.loads(line)["id"] for line in sheet.read_text().splitlines()}
    return sum(row.id in listed for row in spoiled), len(spoiled)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()
    rows = [row for row in read_dataset(options.file) if row.equation]
    for seed in options.seeds:
        hits, count = found(rows, options, seed)
        print(
            f"seed {seed}: {hits} of the first {count} are spoiled, {hits / count:.0%}", flush=True
        )


if __name__ == "__main__":
    main()
