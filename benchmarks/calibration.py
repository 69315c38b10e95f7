"""What `usm calibrate` makes of a few labels from an unfamiliar file, over many draws of them.

python benchmarks/calibration.py FILE MODEL [MODEL ...] [--labels 120] [--draws 200]

Each draw calibrates on so many of the file's rows, and is judged on the rest. A promise is broken
if the precision there is below it.
"""

import argparse
import random
from collections import Counter
from statistics import fmean, quantiles

from usm.data.rows.dataset import read_dataset
from usm.errors import UsmError
from usm.inference.calibration import Calibration, calibration_error
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of
from usm.inference.recalibration import recalibrate

PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.9)


def outcomes(calibration, answered):
    return [
        (calibration(solution.confidence), row.answer is not None and solution.gives(row.answer))
        for row, solution in answered
        if solution.confidence
    ]


def fate(calibration, judged, precision):
    try:
        least = calibration.threshold(precision).confidence
    except UsmError:
        return "declined"
    given = [is_right for confidence, is_right in judged if confidence >= least]
    return "kept" if sum(given) >= precision * len(given) else "broken"


def measure(model, rows, options):
    parts = read_model(model)
    solutions = Predictor(parts._replace(calibration=Calibration())).solve(problems_of(rows))
    answered, errors = list(zip(rows, solutions, strict=True)), []
    fates = {precision: Counter() for precision in PRECISIONS}
    for seed in range(options.draws):
        drawn = random.Random(seed).sample(answered, len(answered))
        own, rest = drawn[: options.labels], drawn[options.labels :]
        calibration = recalibrate(parts, *zip(*own, strict=True)).parts.calibration
        judged = outcomes(calibration, rest)
        errors.append(calibration_error(judged))
        for precision, counts in fates.items():
            counts[fate(calibration, judged, precision)] += 1
    before = outcomes(parts.calibration, answered)
    is_unlike = parts.familiar and parts.familiar.is_unlike(
        [parts.familiar.novelty(row.problem) for row in rows]
    )
    print(
        f"{model}: {sum(right for _, right in before) / len(rows):.1%} right; warned: {is_unlike}; "
        f"calibration error {calibration_error(before):.1%}, then {fmean(errors):.1%} "
        f"(95th percentile {quantiles(errors, n=20)[-1]:.1%})"
    )
    for precision, counts in fates.items():
        print(f"  {precision}: {dict(sorted(counts.items()))}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--labels", type=int, default=120)
    parser.add_argument("--draws", type=int, default=200)
    options = parser.parse_args()
    rows = [row for row in read_dataset(options.file) if row.problem and row.is_scored]
    for model in options.models:
        measure(model, rows, options)


if __name__ == "__main__":
    main()
