"""How well a recipe's confidence is calibrated when it has a few labels of a real bank.

python benchmarks/confidence.py BANK OUT [KEY=VALUE ...] [--seeds 0 1 2] [--unlike FILE]

Each seed shuffles the bank. The first rows keep their labels, whether usm can write their
equations or not. The next are the pool, and the rest are a validation and a test part, which the
run never sees. `--unlike` names a file of other problems, of which the model should warn.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

import usm
from usm.config.dotted import parse_overrides
from usm.data.rows.dataset import read_dataset

SIZES = {"labels": 250, "pool": 455, "validation": 800, "test": 800}


def write_parts(rows, folder, seed, labels):
    rest = iter(random.Random(seed).sample(rows, len(rows)))
    folder.mkdir(parents=True, exist_ok=True)
    for name, size in SIZES.items():
        part = [next(rest) for _ in range(size)][: labels if name == "labels" else None]
        records = [{"text": row.text} if name == "pool" else row.record.fields for row in part]
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))


def evaluate(model, file):
    command = [sys.executable, "-m", "usm", "evaluate", model, file, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bank")
    parser.add_argument("out", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--labels", type=int, default=SIZES["labels"])
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    parser.add_argument("--unlike")
    options = parser.parse_args()
    rows = read_dataset(options.bank).rows
    for seed in options.seeds:
        folder = options.out / f"seed-{seed}"
        write_parts(rows, folder, seed, options.labels)
        files = {"data.train": folder / "labels.jsonl", "data.unlabeled": folder / "pool.jsonl"}
        own = {"seed": seed, "compute.backend": "inline"} | parse_overrides(options.settings)
        usm.run(files | own, out=folder / "run")
        scores = evaluate(folder / "run", folder / f"{options.part}.jsonl")
        line = (
            f"seed {seed}: accuracy {scores['answer_accuracy']:.1%}, calibration error "
            f"{scores['calibration_error']:.1%}, false alarm {scores['unlike_training_data']}"
        )
        if options.unlike:
            line += f", warned {evaluate(folder / 'run', options.unlike)['unlike_training_data']}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
