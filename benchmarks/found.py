"""How often the equation that a run found for a key is the gold function.

python benchmarks/found.py RUN FILE [RUN FILE ...]

Each RUN was trained on its FILE with `data.equation_ratio=0`. Two equations are the same function
if they agree whatever the quantities are. Equal quantities count as one.
"""

import argparse
import csv
import random
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from usm.data.rows.alignment import align
from usm.data.rows.dataset import read_dataset
from usm.equations.tree import evaluate
from usm.equations.written import parse_equation
from usm.errors import EquationError
from usm.inference.calibration import calibration_error


def is_gold(equation, row):
    generator = random.Random(0)
    others = {value: Fraction(generator.randrange(10**3, 10**6)) for value in row.problem.values}
    values = [others[value] for value in row.problem.values]
    with suppress(EquationError):
        return evaluate(equation, values) == evaluate(row.equation, values)
    return False


def outcomes_of(run, file):
    """Yield the confidence of each key's equation, and whether it is the gold function."""
    gold = {row.place: row for row in read_dataset(file) if row.equation}
    with (Path(run) / "equations.csv").open(encoding="utf-8-sig") as stream:
        for cells in csv.DictReader(stream):
            if (row := gold.get(cells["place"])) and cells["equation"]:
                written = parse_equation(cells["equation"].lstrip("'")).expression
                equation = align(written, row.problem.quantities)
                yield float(cells["confidence"]), is_gold(equation, row)
            elif row:
                yield 0.0, False


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", nargs="+")
    pairs = parser.parse_args().pairs
    outcomes = [
        it for pair in zip(pairs[::2], pairs[1::2], strict=True) for it in outcomes_of(*pair)
    ]
    sure = [is_right for confidence, is_right in outcomes if confidence >= 0.9]
    print(
        f"{sum(right for _, right in outcomes) / len(outcomes):.1%} of {len(outcomes):,} are the "
        f"gold function, and {sum(sure) / len(sure):.1%} of the {len(sure):,} at a confidence of "
        f"0.9 or more. The calibration error is {calibration_error(outcomes):.1%}."
    )


if __name__ == "__main__":
    main()
