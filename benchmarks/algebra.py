"""Scores models on a file of algebra problems, by the published rule and by usm's own.

python benchmarks/algebra.py FILE MODEL...

The published rule is Kushman et al.'s (2014), which DRAW-1K's and HMWP's papers follow: every
number of the key is among the solved values, in any order. It ignores what was asked for.
"""

import argparse
import math

from usm.data.rows.dataset import read_dataset
from usm.equations.answer import Solved, same_answer, values_of
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of


def meets_published_rule(row, solution):
    if row.answer is None or solution.exact is None:
        return False
    answer = solution.exact[1]
    values = list(values_of(answer))
    if isinstance(answer, Solved):
        values = [value for found in answer.kept + answer.dropped for value in found]
    for wanted in values_of(row.answer):
        if (met := next((value for value in values if same_answer(value, wanted)), None)) is None:
            return False
        values.remove(met)
    return True


def with_interval(outcomes):
    share = sum(outcomes) / len(outcomes)
    return f"{100 * share:.1f} ± {196 * math.sqrt(share * (1 - share) / len(outcomes)):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("models", nargs="+")
    options = parser.parse_args()
    rows = read_dataset(options.file).rows
    usable = sum(bool(row.equation) and not row.disagrees for row in rows)
    print(f"{usable} of {len(rows)} rows have an equation that gives their key")
    for name in options.models:
        pairs = list(zip(rows, Predictor(read_model(name)).solve(problems_of(rows)), strict=True))
        published = [meets_published_rule(*pair) for pair in pairs]
        strict = [row.answer is not None and solution.gives(row.answer) for row, solution in pairs]
        print(f"{name}: published rule {with_interval(published)}, usm's {with_interval(strict)}")


if __name__ == "__main__":
    main()
