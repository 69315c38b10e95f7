"""How well the chance that `model.check` gives a key is calibrated.

python benchmarks/check.py FILE [FILE ...] [--model starter] [-n 500] [--seed 0] [--fit]

Each problem is checked with its own key and with a spoiled one: a slip of the pen for half of
them, and a wrong operation for the others. Those checks are then dealt into worksheets with fewer
wrong keys. `--fit` prints the weights that suit all the files together.
"""

import argparse
import random

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from slips import miswritten, slips

from usm.data.rows.dataset import read_dataset
from usm.equations.numerals import plain_number
from usm.inference.answer_keys.checking import check_key, checked_together, keyed_row, signs_of
from usm.inference.answer_keys.evidence import check, model_equations
from usm.inference.calibration import calibration_error
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of

SHEET_SIZE, SHEETS = 20, 200


def keyed_pairs(file, parts, count, generator):
    """Yield each problem's solution, and its row with the right key and with a wrong one."""
    rows = read_dataset(file).sample(count)
    rows = [row for row in rows if row.equation and row.answer and not row.disagrees]
    rows = [row for row in rows if hasattr(row.answer, "denominator") and slips(row)]
    solutions = Predictor(parts).solve(problems_of(rows))
    for place, (row, solution) in enumerate(zip(rows, solutions, strict=True)):
        wrong = miswritten(row.answer, generator) if place % 2 else generator.choice(slips(row))[1]
        keys = (plain_number(round(key, 4)) for key in (row.answer, wrong))
        if solution.exact:
            yield solution, [keyed_row(row.problem, key, None) for key in keys]


def describe(name, outcomes):
    chances, right = zip(*outcomes, strict=True)
    doubted = [is_right for chance, is_right in outcomes if chance < 0.5]
    print(
        f"  {name}: calibration error {100 * calibration_error(outcomes):.1f} points, "
        f"AUC {roc_auc_score(right, chances):.3f}; a chance under 0.5 finds "
        f"{doubted.count(False) / right.count(False):.0%} of the wrong keys, "
        f"and {sum(doubted) / len(doubted):.0%} of those that get one are right"
    )


def in_worksheets(pairs, share, generator):
    for _ in range(SHEETS):
        right = [generator.random() >= share for _ in range(SHEET_SIZE)]
        dealt = zip(generator.sample(pairs, SHEET_SIZE), right, strict=True)
        checks = checked_together([pair[not is_right] for pair, is_right in dealt])
        yield from zip((checked.chance_right for checked in checks), right, strict=True)


def fit(solved, parts):
    signs = []
    for solution, rows in solved:
        model = parts.for_language(rows[0].problem.language)
        signs += [
            signs_of(check(row, solution, model_equations(row, solution, model))) for row in rows
        ]
    table = (vectorizer := DictVectorizer()).fit_transform(signs)
    weights = LogisticRegression(fit_intercept=False).fit(table, [True, False] * len(solved)).coef_
    print(dict(zip(vectorizer.feature_names_, weights[0].round(2).tolist(), strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--model", default="starter")
    parser.add_argument("-n", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    parts, generator = read_model(options.model), random.Random(options.seed)
    solved = {file: list(keyed_pairs(file, parts, options.n, generator)) for file in options.files}
    if options.fit:
        fit([pair for pairs in solved.values() for pair in pairs], parts)
        return
    for file, keyed in solved.items():
        pairs = [[check_key(row, solution, parts) for row in rows] for solution, rows in keyed]
        accuracy = sum(not right.is_contradicted for right, _ in pairs) / len(pairs)
        print(f"{file}: {len(pairs)} problems, of which the model solves {accuracy:.0%}")
        alone = [(pair[side].chance_right, not side) for pair in pairs for side in (0, 1)]
        describe("alone, half wrong", alone)
        for share in (0.05, 0.3):
            describe(f"worksheets, {share:.0%} wrong", list(in_worksheets(pairs, share, generator)))


if __name__ == "__main__":
    main()
