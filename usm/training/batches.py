"""Which examples each step takes, and each worker's share of them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.hashing import derive_seed
from usm.training.job import Stream, TrainingExample, TrainingJob, draws

Parts = Sequence[Sequence[TrainingExample]]
"""A step's labeled examples, and then those of each stream."""


@dataclass
class Batch:
    """`sources` and `targets` have an entry for each target, the others for each term of the loss.

    A term has one target for each of its `log_priors`. `weights[i]` is its share of each part.
    """

    sources: list[Any] = field(default_factory=list)
    targets: list[Tokens] = field(default_factory=list)
    weights: list[list[float]] = field(default_factory=list)
    log_priors: list[Sequence[float]] = field(default_factory=list)


def epoch_steps(job: TrainingJob, epoch: int) -> Iterator[Parts]:
    """Yield each step's examples. They depend on the seed and epoch alone.

    An epoch is one pass over the labeled examples, however large the streams are. Each of those
    is drawn in passes of its own, which run on from one epoch into the next.
    """
    steps = job.steps_per_epoch
    labeled = [job.labeled[index] for index in _order(len(job.labeled), job.seed, "labeled", epoch)]
    for first in range(0, steps, job.settings.sorted_batches):
        group: list[Parts] = [
            [
                labeled[step::steps],  # equal sizes, so that no step rests on a remnant
                *(_drawn(job, stream, epoch * steps + step) for stream in job.streams),
            ]
            for step in range(first, min(steps, first + job.settings.sorted_batches))
        ]
        if len(group) > 1:
            group = list(zip(*map(_by_length, zip(*group, strict=True)), strict=True))
            random.Random(derive_seed(job.seed, "batches", epoch, first)).shuffle(group)
        yield from group


def _by_length(batches: Parts) -> Parts:
    """Deal the examples anew into batches of the same sizes, the shortest first."""
    examples = iter(sorted(chain(*batches), key=_size))
    return [list(islice(examples, len(batch))) for batch in batches]


def share_of(parts: Parts, rank: int = 0, workers: int = 1) -> Batch:
    """Return one worker's share, weighted so that the shares' losses add up to the whole's."""
    batch = Batch()
    for place, examples in enumerate(parts):
        tokens = sum(example.length for example in examples)
        for example in _dealt(examples, rank, workers):
            batch.sources += [example.source] * len(example.targets)
            batch.targets += example.targets
            batch.weights += [
                [weight / tokens * (part == place) for part in range(len(parts))]
                for weight in example.weights
            ]
            batch.log_priors += [example.log_priors or [0.0]] * len(example.weights)
    if batch.sources:
        return batch
    # A worker with nothing to do must still take part in the step, or the others wait for it.
    first = parts[0][0]
    return Batch([first.source], [first.targets[0]], [[0] * len(parts)], [[0.0]])


def _dealt(
    examples: Sequence[TrainingExample], rank: int, workers: int
) -> Sequence[TrainingExample]:
    """A step lasts as long as its slowest worker, so the longest are dealt first, to and fro."""
    if workers == 1:
        return examples
    turns = (rank, 2 * workers - 1 - rank)
    longest_first = sorted(examples, key=_size, reverse=True)
    return [
        example for place, example in enumerate(longest_first) if place % (2 * workers) in turns
    ]


def _size(example: TrainingExample) -> float:
    return len(example.source.words) if isinstance(example.source, Problem) else example.length


def _drawn(job: TrainingJob, stream: Stream, step: int) -> list[TrainingExample]:
    count = len(stream.examples)
    drawn = min(count, draws(job.settings, stream.batch_ratio))
    places = (divmod(place, count) for place in range(step * drawn, (step + 1) * drawn))
    return [stream.examples[_order(count, job.seed, stream.name, lap)[at]] for lap, at in places]


@lru_cache(maxsize=16)
def _order(count: int, *seed: object) -> list[int]:
    return random.Random(derive_seed(*seed)).sample(range(count), count)
