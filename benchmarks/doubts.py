"""What wrong answer keys cost, and how many of them `usm doubts` puts first.

python benchmarks/doubts.py BANK OUT [KEY=VALUE ...] [--test FILE] [--share 0.05] [--seed 0]

BANK keeps its answers alone, and a share of them is spoiled: half by a slip of the pen, and half
by a wrong operation. The starter is then asked for as many rows as were spoiled. With `--test`, a
run also learns the bank, and is scored on that file.
"""

import argparse
import json
import random
import subprocess
import sys
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import usm
from usm.config.dotted import parse_overrides
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import write_table
from usm.equations.answer import same_answer
from usm.equations.notation import to_text
from usm.equations.numerals import plain_number
from usm.equations.tree import Operation, Slot, evaluate, fill
from usm.errors import DataError
from usm.storage.location import Location

CONFUSED = {"+": "-*", "-": "+/", "*": "/+", "/": "*-", "^": "*"}


def near(equation, quantity_count):
    """Yield it with another operation, order or quantity in one place, or with a step left out."""
    if isinstance(equation, Slot):
        yield from map(Slot, range(quantity_count))
    if not isinstance(equation, Operation):
        return
    operator, left, right = equation.operator, equation.left, equation.right
    yield from (Operation(other, left, right) for other in CONFUSED.get(operator, "/"))
    yield Operation(operator, right, left)
    yield from (side for side in (left, right) if isinstance(side, Operation))
    yield from (Operation(operator, changed, right) for changed in near(left, quantity_count))
    yield from (Operation(operator, left, changed) for changed in near(right, quantity_count))


def slips(row):
    """Return the wrong equations whose answer would not give them away, each with that answer.

    Such an answer is positive, and whole if the right one is. No quantity stands beside itself.
    """
    values, found = row.problem.values, []
    for equation in near(row.equation, len(values)):
        with suppress(DataError):
            value = evaluate(equation, values)
            if not same_answer(value, row.answer) and not repeats(equation):
                found.append((to_text(fill(equation, values)), value))
    positive = [slip for slip in found if slip[1] > 0]
    alike = [slip for slip in positive if slip[1].denominator == 1 or row.answer.denominator > 1]
    return alike or positive or found


def repeats(equation):
    return isinstance(equation, Operation) and (
        equation.left == equation.right or repeats(equation.left) or repeats(equation.right)
    )


def miswritten(answer, generator):
    """Return it with a digit changed, dropped or doubled, or with two digits exchanged."""
    text = f"{float(answer):.4f}".rstrip("0").rstrip(".")
    while True:
        at = generator.choice([place for place, sign in enumerate(text) if sign.isdigit()])
        before, digit, after = text[:at], text[at], text[at + 1 :]
        changes = [str(generator.randrange(10)) + after, after, 2 * digit + after]
        written = before + generator.choice([*changes, after[:1] + digit + after[1:]])
        with suppress(ValueError):
            if not same_answer(Fraction(written), answer):
                return Fraction(written)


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
    parser.add_argument("bank")
    parser.add_argument("out", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--test")
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = [row for row in read_dataset(options.bank) if row.equation and not row.disagrees]
    bank, run, sheet = (options.out / name for name in ("bank.jsonl", "run", "doubts.jsonl"))
    spoiled = write_spoiled(rows, bank, options.share, options.seed)
    if options.test:
        settings = {"data.train": bank, "data.test": options.test, "seed": options.seed}
        settings |= {"calibration_folds": 0, "compute.backend": "inline"}
        result = usm.run(settings | parse_overrides(options.settings), out=run)
        print(f"test accuracy {result['final']['answer_accuracy']:.1%}", flush=True)
    count = len(spoiled) or round(0.05 * len(rows))
    command = ["doubts", "starter", bank, "-n", str(count), "--out", sheet]
    subprocess.run([sys.executable, "-m", "usm", *command], check=True)
    listed = [json.loads(line)["id"] in spoiled for line in sheet.read_text().splitlines()]
    print(
        f"{sum(listed)} of {len(spoiled)} spoiled keys listed, {listed.count(False)} false alarms"
    )


if __name__ == "__main__":
    main()
