"""What `usm calibrate` makes of a few labels from an unfamiliar file, over many draws of them.

python benchmarks/calibration.py FILE MODEL [MODEL ...] [--labels 120] [--draws 50]

Each draw calibrates on so many of the file's rows, and is judged on the rest. A promise is broken
if the precision there is below it.
"""

import argparse
import random
from collections import Counter
from statistics import fmean, quantiles

from usm.data.corpora.story_corpus import probes
from usm.data.rows.dataset import read_dataset
from usm.errors import UsmError
from usm.inference.calibration import calibration_error
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of
from usm.inference.recalibration import is_right, recalibrate

PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.9)


def outcomes(parts, answered):
    return [
        (parts.rated(row.problem, solution).confidence, is_right(row, solution))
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
    solve, errors = Predictor(parts.uncalibrated).solve, []
    answered, probed = (
        list(zip(part, solve(problems_of(part)), strict=True))
        for part in (rows, probes(parts.language, sampled=not options.all_probes))
    )
    fates = {precision: Counter() for precision in PRECISIONS}
    for seed in range(options.draws):
        drawn = random.Random(seed).sample(answered, len(answered))
        own, rest = drawn[: options.labels], drawn[options.labels :]
        new, _ = recalibrate(parts, own, probed)
        judged = outcomes(new, rest)
        errors.append(calibration_error(judged))
        for precision, counts in fates.items():
            counts[fate(new.calibration, judged, precision)] += 1
    before = outcomes(parts, answered)
    print(
        f"{model}: {sum(right for _, right in before) / len(rows):.1%} right; "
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
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--all-probes", action="store_true", help="as a run does")
    options = parser.parse_args()
    rows = [row for row in read_dataset(options.file) if row.problem and row.is_scored]
    for model in options.models:
        measure(model, rows, options)


if __name__ == "__main__":
    main()
