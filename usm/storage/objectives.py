"""What a sweep can maximise, and the stored outcomes by problem that an objective averages."""

import json
import statistics
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from usm.storage.location import Location
from usm.storage.migrations import OUTCOMES_VERSION

OUTCOMES, CROSS_VALIDATED = "held_out.json", "cross_validated"
OBJECTIVE = "Objective"

Objective = Literal[
    "valid_accuracy", "valid_probability", "cross_validated_accuracy", "cross_validated_probability"
]
METRICS: dict[str, str] = {name: name for name in get_args(Objective)}
METRICS["valid_accuracy"] = "best_valid_answer_accuracy"


class Outcome(NamedTuple):
    """How a model did on a labeled problem that it had not learned. Copies share `problem`."""

    problem: str
    fold: int  # 0 for the trial's own model, on the validation problems
    accuracy: float
    probability: float  # of the right answer


def values_of(outcomes: Iterable[Outcome], objective: str) -> list[tuple[Outcome, float]]:
    data, _, measure = objective.rpartition("_")
    return [
        (outcome, getattr(outcome, measure))
        for outcome in outcomes
        if data == CROSS_VALIDATED or not outcome.fold
    ]


def objective_metrics(outcomes: list[Outcome], objective: str) -> dict[str, float]:
    """Return each objective that was measured, and the count of problems behind `objective`."""
    has_folds = objective.startswith(CROSS_VALIDATED) or any(outcome.fold for outcome in outcomes)
    return {
        metric: statistics.fmean(value for _, value in values_of(outcomes, name))
        for name, metric in METRICS.items()
        if has_folds or not name.startswith(CROSS_VALIDATED)
    } | {"validation_problems": len(values_of(outcomes, objective))}


def outcomes_file(outcomes: list[Outcome]) -> bytes:
    columns = dict(zip(Outcome._fields, zip(*outcomes, strict=True), strict=True))
    return json.dumps({"format_version": OUTCOMES_VERSION} | columns).encode()


def read_outcomes(folder: Location) -> list[Outcome]:
    """A trial of an earlier release has none."""
    if not (folder / OUTCOMES).exists():
        return []
    columns = (folder / OUTCOMES).read_versioned(OUTCOMES_VERSION)
    return list(map(Outcome, *(columns[name] for name in Outcome._fields)))


def describe_objective(objective: str) -> str:
    data, _, measure = objective.rpartition("_")
    what = "accuracy" if measure == "accuracy" else "probability of the right answer"
    return f"{'cross-validated' if data == CROSS_VALIDATED else 'validation'} {what}"
