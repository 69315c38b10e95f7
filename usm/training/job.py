"""A description of one training, which any backend can carry out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import nn

from usm.config.settings import LossSettings, TrainingSettings
from usm.equations.notation import Tokens


@dataclass(frozen=True, slots=True)
class TrainingExample:
    """An input, and the outputs whose log-probability to raise, each with a weight.

    `length` is what it adds to the count of tokens by which a batch's loss is divided.

    With `log_priors`, one of the targets is right, and it is not known which. Their summed
    probability is raised, under a single weight.
    """

    source: Any
    targets: tuple[Tokens, ...]
    weights: tuple[float, ...]
    length: float
    log_priors: tuple[float, ...] = ()

    @classmethod
    def labeled(cls, source: Any, target: Tokens) -> "TrainingExample":
        return cls(source, (target,), (1.0,), len(target))


class Stream(NamedTuple):
    """Examples of which each step draws `batch_ratio` for every labeled one.

    Their loss counts `weight` times as much as the labeled examples'.
    """

    name: str
    examples: list[TrainingExample]
    batch_ratio: float
    weight: float = 1.0


@dataclass(frozen=True)
class TrainingJob:
    """`build` returns a module that has `log_prob(sources, targets)`.

    With a `loss`, that takes the place of the `selected` examples' cross-entropy.
    """

    build: Callable[[], nn.Module]
    settings: TrainingSettings
    seed: int
    labeled: list[TrainingExample]
    valid: list[TrainingExample]
    selected: list[TrainingExample]
    keep_best_epoch: bool = False
    others: tuple[Stream, ...] = ()
    loss: LossSettings | None = None

    @property
    def streams(self) -> list[Stream]:
        ratio, weight = self.settings.unlabeled_batch_ratio, self.settings.unlabeled_weight
        return [Stream("selected", self.selected, ratio, weight), *self.others]

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.labeled) / self.settings.batch_size)

    @property
    def steps(self) -> int:
        return self.settings.epochs * self.steps_per_epoch


def draws(settings: TrainingSettings, batch_ratio: float) -> int:
    """A stream's examples in a step, where there are enough."""
    return max(1, round(settings.batch_size * batch_ratio))


class Trained(NamedTuple):
    weights: bytes
    history: list[dict[str, float]]
    device: str = "cpu"
