"""Chooses the pseudo-labels to learn from.

Every strategy gives each problem a risk, and keeps those at or under one cutoff. The cutoff comes
from the whole pool, and can then be tried on validation problems, whose labels are known.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from usm.config.registry import STRATEGIES
from usm.config.settings import SelectionSettings
from usm.errors import SettingsError
from usm.method.strategies import Numbers, ScoredPool, Strategy
from usm.method.weighing import Accepted


class Selection(NamedTuple):
    """`chosen` are places in the pool, ascending. `beta` is None where it is not used.

    `valid_risks` are the validation problems'. `accepted` are the kept proposals, by place.
    """

    beta: float | None
    cutoff: float
    chosen: NDArray[np.int64]
    risks: Numbers
    valid_risks: Numbers = np.empty(0)
    accepted: Mapping[int, Accepted] = {}

    @property
    def overruling(self) -> dict[int, Accepted]:
        """The proposals that are learned in place of the solver's own answer."""
        return {place: proposal for place, proposal in self.accepted.items() if not proposal.agrees}


def select(
    pool: ScoredPool, settings: SelectionSettings, seed: int, strategy: Strategy | None = None
) -> Selection:
    """`strategy` is the one that earlier rounds used, if there were any."""
    risk = risks(strategy or STRATEGIES.build(settings.strategy, settings.options), pool, seed)
    competing = np.flatnonzero(np.isfinite(risk + pool.uncertainty if settings.uses_beta else risk))
    beta, count = None, len(competing)
    if settings.uses_beta and count:
        # The paper gives curriculum and random selection no budget: they take as many as USM would.
        uncertainties = pool.uncertainty[competing]
        beta = beta_for(uncertainties, settings)
        count = int((uncertainties <= beta).sum())
    elif settings.strategy != "all":
        count = math.ceil(count * settings.share)
    kept = competing[np.argsort(risk[competing], kind="stable")[:count]]
    cutoff = float(risk[kept[-1]]) if count else -math.inf
    if settings.strategy == "uncertainty" and beta is not None:
        cutoff = beta
    return Selection(beta, cutoff, np.sort(kept), risk)


def beta_for(uncertainties: Numbers, settings: SelectionSettings) -> float:
    mean = float(uncertainties.mean())
    if settings.beta_rule == "algorithm1":
        return mean - 0.01 if mean > 0.08 else mean
    return settings.beta_scale * mean


def risks(strategy: Strategy, pool: ScoredPool, seed: int) -> Numbers:
    """A problem that has no beams has an infinite one."""
    risk = np.asarray(strategy.risks(pool, np.random.default_rng(seed)), dtype=np.float64)
    if risk.shape != (len(pool),):
        raise SettingsError(
            f"{type(strategy).__name__}, for selection.strategy, gave risks of shape {risk.shape} "
            f"for {len(pool):,} problems. Its `risks` must return one number for each."
        )
    return np.where(np.isfinite(risk + pool.quantity_count), risk, np.inf)
