"""Selection strategies. Each gives every problem of the pool a risk, and the safest are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from usm.config.settings import Options
from usm.errors import SettingsError
from usm.method.stages.tables import StoredTable

Numbers = NDArray[np.float64]


@dataclass(eq=False)
class ScoredPool:
    """What the teacher made of some problems. An array has NaN where it found no equation."""

    _scores: StoredTable = field(repr=False)
    _texts: Callable[[], Iterable[str]]
    round: int
    _measure: str
    is_validation: bool = False

    def __len__(self) -> int:
        return len(self.quantity_count)

    @cached_property
    def confidence(self) -> Numbers:
        """The probability of the decoded answer, summed over the beams that reach it."""
        return self._scores.numbers("confidence")

    @cached_property
    def mean(self) -> Numbers:
        """Eq. 2: the decoded equation's mean probability over the dropout passes."""
        return self._scores.numbers("mean")

    @cached_property
    def variance(self) -> Numbers:
        """Eq. 3: its variance over them."""
        return self._scores.numbers("variance")

    @cached_property
    def uncertainty(self) -> Numbers:
        """By `selection.measure`.

        A probability that is near 0 on every pass has hardly any variance, though it swings by
        orders of magnitude. Dividing by the squared mean shows that.
        """
        if self._measure == "variance":
            return self.variance
        with np.errstate(invalid="ignore"):  # a mean of 0 gives NaN, which is never selected
            return self.variance / self.mean**2

    @cached_property
    def passes(self) -> Numbers:
        """The decoded equation's probability in each dropout pass: [problems, passes]."""
        column = self._scores.columns(["passes"])["passes"].combine_chunks()
        counts = column.value_lengths().to_numpy()
        passes = np.full((len(counts), counts.max(initial=0)), np.nan)
        passes[np.arange(passes.shape[1]) < counts[:, None]] = column.flatten().to_numpy()
        return passes

    @cached_property
    def quantity_count(self) -> Numbers:
        return self._scores.numbers("quantity_count")

    def texts(self) -> Iterator[str]:
        return iter(self._texts())

    def beams(self) -> Iterator[list[tuple[tuple[str, ...], float]]]:
        """Yield each problem's equations with their log-probabilities, the likeliest first."""
        for row in self._scores.rows(["equations", "log_probs"]):
            yield list(zip(map(tuple, row["equations"]), row["log_probs"], strict=True))

    def beam_passes(self) -> Iterator[Numbers]:
        """Yield the probability of each of `beams` in each dropout pass: [beams, passes]."""
        for row in self._scores.rows(["equations", "beam_passes"]):
            if row["equations"] and not row["beam_passes"]:
                raise SettingsError(
                    "selection.strategy reads `beam_passes`. Set `needs_beam_passes = True` on its "
                    "class."
                )
            yield np.array(row["beam_passes"]) if row["equations"] else np.empty((0, 0))


class Strategy(ABC):
    """One object serves all rounds. Each shows it the pool, and then the validation problems."""

    Options: ClassVar[type[Options]] = Options
    needs_dropout: ClassVar[bool] = False  # without it, the pool has no passes, mean or variance
    needs_beam_passes: ClassVar[bool] = False
    uses_beta: ClassVar[bool] = False  # keep as many as beta would, and not `selection.share`

    def __init__(self, options: Any) -> None:
        self.options = options

    @abstractmethod
    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        """Return a number for each problem. One with NaN or infinity is never selected."""


class Agreement(Strategy):
    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        return 1 - pool.confidence


class Confidence(Strategy):
    needs_dropout = True

    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        return 1 - pool.mean


class Uncertainty(Strategy):
    uses_beta = True

    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        return pool.uncertainty


class Curriculum(Strategy):
    uses_beta = True

    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        return pool.quantity_count + generator.random(len(pool))  # the fraction breaks ties


class Random(Strategy):
    uses_beta = True

    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        return generator.random(len(pool))


class All(Strategy):
    def risks(self, pool: ScoredPool, generator: np.random.Generator) -> Numbers:
        return np.zeros(len(pool))
