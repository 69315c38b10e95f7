"""How well promises hold on other problems than those that the models were calibrated on.

python benchmarks/confidence.py DATA MODEL [MODEL ...] [--precision 0.9] [--validation]

The models are of MAWPS's folds 0, 1 and so on, and each is tried on its own fold's test file. The
figures are pooled over them. `--validation` takes no test file: only GSM8K's training file, and
held-out stories.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import usm
from usm.data.corpora.story_corpus import questions
from usm.data.rows.dataset import read_dataset
from usm.equations.tree import evaluate
from usm.evaluation.intervals import share_interval
from usm.inference.model_files import read_model


def labeled(rows):
    return [(row.text, row.answer) for row in rows if row.is_scored]


def other_sets(data, is_validation):
    if is_validation:
        stories = [it.example() for it in questions("en") if it.is_held_out][:500]
        return {
            "stories": [
                (it.problem.text, evaluate(it.equation, it.problem.values)) for it in stories
            ],
            "GSM8K": labeled(read_dataset(data / "gsm8k/train.jsonl").sample(700)),
        }
    sets = {"SVAMP": "svamp/SVAMP.json", "GSM8K": "gsm8k/test.jsonl"}
    found = {name: labeled(read_dataset(data / file)) for name, file in sets.items()}
    for row in sorted(
        read_dataset(data / "asdiv/ASDiv.xml"), key=lambda it: it.record.fields["Grade"]
    ):
        found.setdefault(f"ASDiv, grade {row.record.fields['Grade']}", []).extend(labeled([row]))
    return found


def outcomes(model, problems, precision):
    """Return whether each answer is right, and None where it is withheld."""
    solutions = model.solve_many([text for text, _ in problems], min_precision=precision)
    return [
        None if solution.answer is None else answer is not None and solution.gives(answer)
        for solution, (_, answer) in zip(solutions, problems, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--precision", type=float, default=0.9)
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    others, pooled = other_sets(options.data, options.validation), defaultdict(list)
    for fold, folder in enumerate(options.models):
        sets, model, learned = dict(others), usm.load(folder), read_model(folder).has_learned
        if not options.validation:
            rows = read_dataset(options.data / f"mawps/fold{fold}/dev.csv")
            sets = {"MAWPS": labeled(row for row in rows if not learned(row.problem))} | sets
        found = {name: outcomes(model, own, options.precision) for name, own in sets.items()}
        for name in ("SVAMP", "GSM8K") if "MAWPS" in found else ():
            fifth = random.Random(fold).sample(found[name], len(found["MAWPS"]) // 4)
            found[f"MAWPS with a fifth of {name}"] = found["MAWPS"] + fifth
        for name, own in found.items():
            pooled[name] += own
    for name, own in pooled.items():
        right, answered = own.count(True), len(own) - own.count(None)
        low, high = share_interval(right, answered)
        precision = f"{right / max(1, answered):.1%} right ({low:.1%} to {high:.1%})"
        print(f"{name}: {answered / len(own):.1%} of {len(own):,} answered, {precision}")


if __name__ == "__main__":
    main()
