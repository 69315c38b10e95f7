"""What reading in int8 changes, for a model with a frozen encoder, on a CPU without bfloat16.

python benchmarks/rounding.py MODEL FILE
"""

import sys
import time
from statistics import fmean

from usm.data.rows.dataset import read_dataset
from usm.inference.model_files import read_model
from usm.inference.predictor import Predictor, problems_of
from usm.training.runtime import computing

UNTIMED = 8  # problems, since an encoder is loaded at its first use


def solutions(folder, problems, *, int8):
    parts = read_model(folder)
    parts.spec.vocabulary.extras["features"]["int8"] = int8
    solve = Predictor(parts).solve
    with computing(threads=1):
        solve(problems[:UNTIMED])
        started = time.process_time()
        found = solve(problems)
    print(f"int8={int8}: {len(problems) / (time.process_time() - started):.1f} problems a second")
    return [each for each in found if each.confidence is not None]


def main(folder, file):
    problems = problems_of(read_dataset(file).rows)
    exact, rounded = (solutions(folder, problems, int8=each) for each in (False, True))
    pairs = list(zip(exact, rounded, strict=True))
    changed = [max(a.confidence, b.confidence) for a, b in pairs if a.answer != b.answer]
    shifts = [abs(a.confidence - b.confidence) for a, b in pairs]
    print(f"{len(changed)} of {len(pairs)} answers change")
    print(f"their highest confidence: {max(changed, default=0):.2f}")
    print(f"confidence moves by {fmean(shifts):.3f} on average, and by {max(shifts):.2f} at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
