"""What wrong answer keys cost, and how many of them `usm doubts` puts first.

python benchmarks/doubts.py TRAIN TEST OUT [KEY=VALUE ...] [--share 0.05] [--seed 0]

TRAIN keeps its answers alone, and a share of them is spoiled: half by a slip of the pen, and half
by a wrong operation. As many rows as were spoiled are then asked for.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

from slips import miswritten, slips

import usm
from usm.config.dotted import parse_overrides
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import write_table
from usm.equations.numerals import plain_number
from usm.storage.location import Location


def write_spoiled(rows, file, share, seed):
    """Return the ids of the spoiled rows."""
    generator = random.Random(seed)
    answers = {row.id: row.answer for row in rows}
    spoiled = generator.sample(list(filter(slips, rows)), round(share * len(rows)))
    for row in spoiled[::2]:
        answers[row.id] = miswritten(row.answer, generator)
    for row in spoiled[1::2]:
        answers[row.id] = round(generator.choice(slips(row))[1], 4)
    table = [
        {"id": row.id, "text": row.text, "answer": plain_number(answers[row.id])} for row in rows
    ]
    write_table(Location.of(file), table)
    return {row.id for row in spoiled}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("out", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = [row for row in read_dataset(options.train) if row.equation]
    bank, run, sheet = (options.out / name for name in ("bank.jsonl", "run", "doubts.jsonl"))
    spoiled = write_spoiled(rows, bank, options.share, options.seed)
    settings = {"data.train": bank, "data.test": options.test, "seed": options.seed}
    settings |= {"calibration_folds": 0, "compute.backend": "inline"}
    result = usm.run(settings | parse_overrides(options.settings), out=run)
    print(f"test accuracy {result['final']['answer_accuracy']:.1%}", flush=True)
    count = len(spoiled) or round(0.05 * len(rows))
    command = ["doubts", run, bank, "-n", str(count), "--out", sheet]
    subprocess.run([sys.executable, "-m", "usm", *command], check=True)
    hits = sum(json.loads(line)["id"] in spoiled for line in sheet.read_text().splitlines())
    print(f"{hits} of the first {count} are spoiled, {hits / count:.0%}")


if __name__ == "__main__":
    main()
