"""Orders problems by a trained solver's confidence in its answers."""

import math
from collections.abc import Sequence

from usm.data.splits.pool import in_batches
from usm.data.text.problem import Problem
from usm.inference.predictor import ModelParts, Predictor
from usm.observer import Observer
from usm.training.backend import SHARD_SIZE


def least_sure_first(texts: Sequence[str], parts: ModelParts, observer: Observer) -> list[str]:
    """Problems that the solver cannot read go last: their labels would teach it nothing."""
    predictor = Predictor(parts)
    confidences: list[float] = []
    with observer.task("solving", len(texts)) as advance:
        for batch in in_batches(texts, SHARD_SIZE):
            problems = [Problem.from_plain(text, revision=parts.reader_revision) for text in batch]
            for problem, solution in zip(problems, predictor.solve(problems), strict=True):
                is_unread = solution.confidence is None and predictor.obstacle(problem)
                confidences.append(math.inf if is_unread else solution.confidence or 0.0)
            advance(len(confidences))
    return [texts[place] for place in sorted(range(len(texts)), key=confidences.__getitem__)]
