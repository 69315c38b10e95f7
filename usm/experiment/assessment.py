"""Scores a run's models on its test problems, all under one decoding, and compares them."""

from collections.abc import Mapping
from itertools import compress
from typing import Any, cast

import numpy as np

from usm.data.splits.split import Split
from usm.evaluation.analysis import analyse
from usm.evaluation.intervals import paired_interval
from usm.evaluation.metrics import Grade, accuracies, grade_all, rounded_accuracy
from usm.experiment.label_sources import LABEL_SOURCES
from usm.hashing import fingerprint
from usm.inference.decoding import Solution
from usm.inference.origin import Origin
from usm.inference.recalibration import Answered
from usm.method.stages.keys import key
from usm.method.stages.runner import StageRunner
from usm.method.stages.training import TrainedModel
from usm.storage.results import Assessment

_GAINS = {"gain": ("final", "teacher"), "gain_over_control": ("final", "control")} | {
    f"gain_from_{source.name}": (source.learner, f"without_{source.name}")
    for source in LABEL_SOURCES
}


class Evaluator:
    """Has each model answer the test problems once at most.

    As in `usm evaluate`, the `rows` that count are those that the final model has not learned. If
    it has learned all, all count.
    """

    def __init__(self, parts: Split, runner: StageRunner, origin: Origin) -> None:
        self._parts, self._runner = parts, runner
        is_new = [not origin.has_learned(row.problem) for row in parts.test]
        self._counts = is_new if any(is_new) else [True] * len(is_new)
        self.rows = list(compress(parts.test, self._counts))
        self._solutions: dict[str, list[Solution]] = {}

    def answers(self, name: str, model: TrainedModel) -> Answered:
        """Return the rows that count, each with its solution."""
        solutions = compress(self._solve(name, model), self._counts)
        return list(zip(self.rows, solutions, strict=True))

    def assess(self, models: Mapping[str, TrainedModel]) -> tuple[Assessment, dict[str, bool]]:
        """Score `teacher`, `final` and any others. Also say what `final` got right, by hash.

        The gains are paired by test problem or, where there are none, by validation problem.
        Copies of a problem count once in them.
        """
        result: dict[str, Any] = {"control": None, "gain": None, "gain_over_control": None}
        rows = self.rows or self._parts.training.valid
        problems = [fingerprint(row.text, row.answer) for row in rows]
        is_twin_free, by_problem = _twin_free(self._parts), {}
        for name, model in models.items():
            analysis, every = self._test(name, model)
            grades = list(compress(every, self._counts))
            result[name] = analysis | accuracies(grades) | rounded_accuracy(grades)
            result[name] |= {
                "with_learned": accuracies(every),
                "twin_free": accuracies(list(compress(every, is_twin_free))),
                "valid": model.valid,
            }
            is_right = [grade.answer for grade in grades] or model.right
            by_problem[name] = dict(zip(problems, is_right, strict=True))
        right = {name: list(by_problem[name].values()) for name in models}
        for gain, (one, other) in _GAINS.items():
            if right.get(other):
                result[gain] = paired_interval(right[one], right[other])._asdict()
        if "ceiling" in right:
            teacher, final, ceiling = (sum(right[name]) for name in ("teacher", "final", "ceiling"))
            gap = ceiling - teacher
            result["gap_closed"] = (final - teacher) / gap if gap > 0 else None
        return cast(Assessment, result), by_problem["final"]

    def _test(self, name: str, model: TrainedModel) -> tuple[dict[str, Any], list[Grade]]:
        """Return the analysis of its errors, and its grade on every test row."""
        if not (test := self._parts.test):
            return {}, []

        def examine() -> object:
            solutions = self._solve(name, model)
            analysis = analyse(self.rows, list(compress(solutions, self._counts)))
            return analysis, grade_all(test, solutions)

        rows = [(row.text, row.equation, row.answer, row.tolerance) for row in test]
        stage = key("test", model.decoded, rows, self._counts)
        analysis, grades = self._runner.store.get_json(stage, "test.json", examine)
        return analysis, [Grade(*grade) for grade in grades]

    def _solve(self, name: str, model: TrainedModel) -> list[Solution]:
        if model.decoded not in self._solutions:
            solved = self._runner.solve(f"testing: {name}", model.parts, self._parts.test)
            self._solutions[model.decoded] = solved
        return self._solutions[model.decoded]


def _twin_free(parts: Split) -> list[bool]:
    labeled = np.array([row.twin_keys.masked for row in parts.training.rows])
    seen = np.concatenate([labeled, parts.training.pool.table["masked"].to_numpy()])
    keys = [row.twin_keys.masked for row in parts.test]
    return list(~np.isin(np.array(keys, dtype=np.int64), seen))
