"""Scores a run's models on its test problems, all under one decoding, and compares them."""

import json
from collections.abc import Mapping
from itertools import compress
from typing import Any, cast

import numpy as np

from usm.data.rows.row import Row
from usm.data.splits.split import Split
from usm.evaluation.analysis import analyse
from usm.evaluation.intervals import paired_interval
from usm.evaluation.metrics import Grade, accuracies, grade_all, rounded_accuracy
from usm.hashing import fingerprint
from usm.inference.decoding import Solution
from usm.inference.origin import Origin
from usm.method.stages.keys import key
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.storage.location import Files
from usm.storage.results import Assessment, right_file

_GAINS = {
    "gain": ("final", "teacher"),
    "gain_over_control": ("final", "control"),
    "gain_from_proposals": ("final", "without_proposals"),
    "gain_from_keys": ("teacher", "without_keys"),
    "gain_from_added": ("teacher", "without_added"),
}


class Evaluator:
    """Has each model answer the test problems once at most.

    As in `usm evaluate`, the `rows` that count are those that the final model has not learned. If
    it has learned all, all count.
    """

    def __init__(self, parts: Split, runner: StageRunner, origin: Origin) -> None:
        self.parts, self.runner = parts, runner
        is_new = [not origin.has_learned(row.problem) for row in parts.test]
        self.counts = is_new if any(is_new) else [True] * len(is_new)
        self.rows = list(compress(parts.test, self.counts))
        self._solutions: dict[str, list[Solution]] = {}

    def solutions(self, name: str, model: TrainedModel) -> list[Solution]:
        """Return a solution for every test row."""
        if model.decoded not in self._solutions:
            solved = self.runner.solve(f"testing: {name}", model.parts, self.parts.test)
            self._solutions[model.decoded] = solved
        return self._solutions[model.decoded]

    def answers(self, name: str, model: TrainedModel) -> list[tuple[Row, Solution]]:
        """Return the rows that count, each with its solution."""
        return list(zip(self.rows, compress(self.solutions(name, model), self.counts), strict=True))


def assess(models: Mapping[str, TrainedModel], evaluator: Evaluator) -> Assessment:
    """`models` are `teacher`, `final` and any to compare them with. Score them for `result.json`.

    The gains are paired by test problem or, where there are none, by validation problem.
    Copies of a problem count once in them.
    """
    result: dict[str, Any] = {"control": None, "gain": None, "gain_over_control": None}
    is_twin_free, right = _twin_free(evaluator.parts), {}
    for name, model in models.items():
        analysis, every = _test(name, model, evaluator)
        grades = list(compress(every, evaluator.counts))
        result[name] = analysis | accuracies(grades) | rounded_accuracy(grades)
        result[name] |= {
            "with_learned": accuracies(every),
            "twin_free": accuracies(list(compress(every, is_twin_free))),
            "valid": model.valid,
        }
        right[name] = list(_right_once(name, model, evaluator).values())
    for gain, (one, other) in _GAINS.items():
        if right.get(other):
            result[gain] = paired_interval(right[one], right[other])._asdict()
    if "ceiling" in right:
        teacher, final, ceiling = (sum(right[name]) for name in ("teacher", "final", "ceiling"))
        gap = ceiling - teacher
        result["gap_closed"] = (final - teacher) / gap if gap > 0 else None
    return cast(Assessment, result)


def right_by_problem(model: TrainedModel, evaluator: Evaluator) -> bytes:
    """Return the file by which reports pair two runs."""
    right = _right_once("final", model, evaluator)
    return right_file(list(right), list(right.values()))


def _right_once(name: str, model: TrainedModel, evaluator: Evaluator) -> dict[str, bool]:
    """Say which test problems are right, by hash. Without any, take the validation problems."""
    grades = compress(_test(name, model, evaluator)[1], evaluator.counts)
    rows = evaluator.rows or evaluator.parts.training.valid
    problems = [fingerprint(row.text, row.answer) for row in rows]
    return dict(zip(problems, [grade.answer for grade in grades] or model.right, strict=True))


def _twin_free(parts: Split) -> list[bool]:
    labeled = np.array([row.twin_keys.masked for row in parts.training.rows])
    seen = np.concatenate([labeled, parts.training.pool.table["masked"].to_numpy()])
    keys = [row.twin_keys.masked for row in parts.test]
    return list(~np.isin(np.array(keys, dtype=np.int64), seen))


def _test(
    name: str, model: TrainedModel, evaluator: Evaluator
) -> tuple[dict[str, Any], list[Grade]]:
    """Return the analysis of its errors, and its grade on every test row."""
    parts = evaluator.parts
    if not parts.test:
        return {}, []

    def build() -> Files:
        solutions = evaluator.solutions(name, model)
        analysis = analyse(evaluator.rows, list(compress(solutions, evaluator.counts)))
        outcome = analysis, grade_all(parts.test, solutions)
        return {"test.json": json.dumps(outcome).encode()}

    rows = [(row.text, row.equation, row.answer, row.tolerance) for row in parts.test]
    files = evaluator.runner.store.get(key("test", model.decoded, rows, evaluator.counts), build)
    analysis, grades = json.loads(files["test.json"])
    return analysis, [Grade(*grade) for grade in grades]
