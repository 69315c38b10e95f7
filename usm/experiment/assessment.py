"""Scores a run's models on its test problems, all under one decoding, and compares them."""

import json
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from usm.data.splits.training_data import Split
from usm.data.text.twins import twin_keys
from usm.evaluation.analysis import analyse
from usm.evaluation.intervals import paired_interval
from usm.evaluation.metrics import Grade, accuracies, grade_all, rounded_accuracy
from usm.hashing import fingerprint
from usm.inference.decoding import Solution
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.stages.keys import key
from usm.storage.location import Files
from usm.storage.results import right_file

_GAINS = {
    "gain": ("final", "teacher"),
    "gain_over_control": ("final", "control"),
    "gain_from_proposals": ("final", "without_proposals"),
    "gain_from_keys": ("teacher", "without_keys"),
    "gain_from_added": ("teacher", "without_added"),
}


class Evaluator:
    """Has each model answer the test problems once at most."""

    def __init__(self, parts: Split, runner: StageRunner) -> None:
        self.parts, self.runner = parts, runner
        self._solutions: dict[str, list[Solution]] = {}

    def solutions(self, name: str, model: TrainedModel) -> list[Solution]:
        if model.decoded not in self._solutions:
            solved = self.runner.solve(f"testing: {name}", model.parts, self.parts.test)
            self._solutions[model.decoded] = solved
        return self._solutions[model.decoded]


def assess(models: Mapping[str, TrainedModel], evaluator: Evaluator) -> dict[str, Any]:
    """`models` are `teacher`, `final` and any to compare them with. Score them for `result.json`.

    The gains are paired by test problem or, where there are none, by validation problem.
    """
    result: dict[str, Any] = {"control": None, "gain": None, "gain_over_control": None}
    is_twin_free, right = _twin_free(evaluator.parts), {}
    for name, model in models.items():
        analysis, grades = _test(name, model, evaluator)
        twin_free = accuracies(list(compress(grades, is_twin_free)))
        scores = accuracies(grades) | rounded_accuracy(grades)
        result[name] = analysis | scores | {"twin_free": twin_free, "valid": model.valid}
        right[name] = [grade.answer for grade in grades] or model.right
    for gain, (one, other) in _GAINS.items():
        if right.get(other):
            result[gain] = paired_interval(right[one], right[other])._asdict()
    if "ceiling" in right:
        teacher, final, ceiling = (sum(right[name]) for name in ("teacher", "final", "ceiling"))
        gap = ceiling - teacher
        result["gap_closed"] = (final - teacher) / gap if gap > 0 else None
    return result


def right_by_problem(model: TrainedModel, evaluator: Evaluator) -> bytes:
    """Return the file by which reports pair two runs."""
    rows, (_, grades) = evaluator.parts.test, _test("final", model, evaluator)
    problems = [fingerprint(row.text, row.answer) for row in rows or evaluator.parts.training.valid]
    return right_file(problems, [grade.answer for grade in grades] or model.right)


def _twin_free(parts: Split) -> list[bool]:
    labeled = np.array([twin_keys(each).masked for each in parts.training.problems])
    seen = np.concatenate([labeled, parts.training.pool.table["masked"].to_numpy()])
    keys = [twin_keys(row.problem).masked if row.problem else 0 for row in parts.test]
    return list(~np.isin(np.array(keys, dtype=np.int64), seen))


def _test(
    name: str, model: TrainedModel, evaluator: Evaluator
) -> tuple[dict[str, Any], list[Grade]]:
    """Return the analysis of its errors, and its grade on each test problem."""
    parts = evaluator.parts
    if not parts.test:
        return {}, []

    def build() -> Files:
        solutions = evaluator.solutions(name, model)
        outcome = analyse(parts.test, solutions), grade_all(parts.test, solutions)
        return {"test.json": json.dumps(outcome).encode()}

    rows = [(row.text, row.equation, row.answer, row.places) for row in parts.test]
    files = evaluator.runner.store.get(key("test", model.decoded, rows), build)
    analysis, grades = json.loads(files["test.json"])
    return analysis, [Grade(*each) for each in grades]
