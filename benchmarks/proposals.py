"""A simulation: what a student gains from a teacher of known accuracy.

python benchmarks/proposals.py TRAIN TEST FOLDER [--accuracies 0.6 0.8 0.95] [--seeds 0]

The teacher is the files' own equations, spoiled. It fails more often on long equations, in the same
way on problems that differ only in their numbers, and in most of its samples of a problem. As in
`usm label`, it is sampled until two answers agree. Plain training takes its winners as gold.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from doubts import slips

import usm
from usm.data.rows.dataset import read_dataset
from usm.data.rows.writing import canonical, write_table
from usm.data.text.twins import twin_keys
from usm.equations.tree import Operation, walk
from usm.storage.location import Location

STEADINESS = 0.85  # the chance that a sample is the teacher's usual reply
MOST_SAMPLES = 5


def ask(rows, accuracy, seed):
    """Return each row's samples. The usual reply is right for about this share of the rows."""

    def ease(row):
        operators = sum(isinstance(node, Operation) for node in walk(row.equation))
        return random.Random(f"{seed} {twin_keys(row.problem).masked}").random() / max(1, operators)

    fallible = sorted(filter(slips, rows), key=ease)
    failed = {row.text for row in fallible[: round((1 - accuracy) * len(rows))]}
    return [samples(row, row.text in failed, seed) for row in rows]


def samples(row, fails, seed):
    right, wrong = canonical(row)["equation"], [equation for equation, _ in slips(row)]
    habit = random.Random(f"{seed} habit {twin_keys(row.problem).masked}")
    usual = habit.choice(wrong) if fails else right
    generator, said = random.Random(f"{seed} {row.text}"), []
    while len(said) == len(set(said)) < MOST_SAMPLES:
        is_steady = generator.random() < STEADINESS
        said.append(usual if is_steady else generator.choice([right, *wrong]))
    return said


def winner(said):
    return Counter(said).most_common(1)[0][0]


def compare(train, test, options, accuracy, seed):
    """Return the test accuracy of the teacher, of gold alone, of plain training and of usm's."""
    folder = options.folder / f"{accuracy}-{seed}"
    train = random.Random(seed).sample(train, len(train))
    gold, pool = list(map(canonical, train[: options.gold])), train[options.gold :]
    asked = ask([*pool, *test], accuracy, seed)
    proposed = [
        {"text": row.text, "proposals": said} for row, said in zip(pool, asked, strict=False)
    ]
    raw = [{"text": row["text"], "equation": winner(row["proposals"])} for row in proposed]
    right = [
        winner(said) == canonical(row)["equation"]
        for row, said in zip(test, asked[len(pool) :], strict=True)
    ]

    def run(name, **tables):
        settings = {"data.test": options.test, "seed": seed, "calibration_folds": 0}
        settings |= {"compute.backend": "inline", "tracking.uri": f"sqlite:///{folder}/mlflow.db"}
        settings["training.start_from"] = None  # the starter would leave a teacher little to add
        for role, table in tables.items():
            write_table(Location.of(path := folder / f"{name}-{role}.jsonl"), table)
            settings[f"data.{role}"] = str(path)
        return usm.run(settings, out=folder / name)

    held = len(gold) // 10
    weighed = run("weighed", train=gold[held:], valid=gold[:held], proposed=proposed)
    same_columns = [{name: row[name] for name in raw[0]} for row in gold[held:]]
    plain = run("plain", train=same_columns + raw, valid=gold[:held])
    return {
        "teacher": sum(right) / len(right),
        "gold alone": weighed["without_proposals"]["answer_accuracy"],
        "plain training": plain["final"]["answer_accuracy"],
        "data.proposed": weighed["final"]["answer_accuracy"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--accuracies", type=float, nargs="+", default=[0.6, 0.8, 0.95])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--gold", type=int, default=100)
    options = parser.parse_args()
    train, test = (
        [row for row in read_dataset(file) if row.equation]
        for file in (options.train, options.test)
    )
    for accuracy in options.accuracies:
        for seed in options.seeds:
            scores = compare(train, test, options, accuracy, seed)
            told = ", ".join(f"{name} {score:.1%}" for name, score in scores.items())
            print(f"at {accuracy:.0%}, seed {seed}: {told}", flush=True)


if __name__ == "__main__":
    main()
