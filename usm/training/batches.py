"""Which examples each step takes, and each worker's share of them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from usm.equations.notation import Tokens
from usm.hashing import derive_seed
from usm.training.job import TrainingExample, TrainingJob


@dataclass
class Batch:
    """One entry for each target. `weights[i]` is its share of the labeled and the selected loss."""

    sources: list[Any] = field(default_factory=list)
    targets: list[Tokens] = field(default_factory=list)
    weights: list[tuple[float, float]] = field(default_factory=list)


def epoch_steps(
    job: TrainingJob, epoch: int
) -> Iterator[tuple[list[TrainingExample], list[TrainingExample]]]:
    """Yield each step's labeled and selected examples. They depend on the seed and epoch alone.

    An epoch is one pass over the labeled examples, however large the pool is. The selected ones
    are drawn in passes of their own, which run on from one epoch into the next.
    """
    steps = job.steps_per_epoch
    labeled = [job.labeled[index] for index in _order(len(job.labeled), job.seed, "labeled", epoch)]
    count = len(job.selected)
    drawn = min(count, job.draws)
    for step in range(steps):
        first = (epoch * steps + step) * drawn
        places = (divmod(place, count) for place in range(first, first + drawn))
        selected = [
            job.selected[_order(count, job.seed, "selected", lap)[at]] for lap, at in places
        ]
        yield labeled[step::steps], selected  # equal sizes, so that no step rests on a remnant


def share_of(
    labeled: Sequence[TrainingExample],
    selected: Sequence[TrainingExample],
    rank: int = 0,
    workers: int = 1,
) -> Batch:
    """Return one worker's part, weighted so that the parts' losses add up to the whole's."""
    batch = Batch()
    for is_selected, examples in enumerate((labeled, selected)):
        tokens = sum(example.length for example in examples)
        for example in examples[rank::workers]:
            batch.sources += [example.source] * len(example.targets)
            batch.targets += example.targets
            shares = [weight / tokens for weight in example.weights]
            batch.weights += [(0.0, share) if is_selected else (share, 0.0) for share in shares]
    # A worker with nothing to do must still take part in the step, or the others wait for it.
    return batch if batch.sources else Batch([labeled[0].source], [labeled[0].targets[0]], [(0, 0)])


@lru_cache(maxsize=4)
def _order(count: int, *seed: object) -> list[int]:
    return random.Random(derive_seed(*seed)).sample(range(count), count)
