"""How much of a bank, such as all of ASDiv or HAWP, is learned from its answer keys alone.

python benchmarks/school.py BANK OUT [KEY=VALUE ...] [--seed 0]

A random fifth is the test part. A row whose answer is no number stays in it, and counts as wrong.
"""

import argparse
import random
from pathlib import Path

import usm
from usm.config.dotted import parse_overrides
from usm.data.rows.answer_text import answer_cell
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import write_table
from usm.report.summary import scores_table
from usm.storage.location import Location

KEPT = ("Body", "Question", "Problem", "Answer", "Solution-Type")


def keyed(row):
    """A bank without answers gets its equations' values as keys."""
    record = {name: cell for name, cell in row.record.fields.items() if name in KEPT}
    return {"Answer": "none" if row.answer is None else answer_cell(row.answer)} | record


def write_parts(bank, folder, seed):
    rows = read_dataset(bank).rows
    shuffled = random.Random(seed).sample(rows, len(rows))
    records = list(map(keyed, shuffled))
    parts = {"test": records[: len(rows) // 5], "train": records[len(rows) // 5 :]}
    for role, part in parts.items():
        write_table(Location.of(folder / f"{role}.jsonl"), part)
    return {f"data.{role}": folder / f"{role}.jsonl" for role in parts}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bank")
    parser.add_argument("out", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    own = {"seed": options.seed, "compute.backend": "inline"} | parse_overrides(options.settings)
    files = write_parts(options.bank, options.out, options.seed)
    header, rows = scores_table(usm.run(files | own, out=options.out / "run"))
    for row in (header, *rows):
        print(*row, sep=" | ")


if __name__ == "__main__":
    main()
