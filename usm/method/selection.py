"""Chooses the pseudo-labels to learn from.

Every strategy gives each problem a risk, and keeps those at or under one cutoff. The cutoff comes
from the whole pool, and can then be tried on validation problems, whose labels are known.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from usm.config.settings import SelectionSettings
from usm.method.tables import StoredTable

Numbers = NDArray[np.float64]


class Selection(NamedTuple):
    """`chosen` are places in the pool, ascending. `beta` is None where it is not used."""

    beta: float | None
    cutoff: float
    chosen: NDArray[np.int64]
    risks: Numbers


def select(scores: StoredTable, settings: SelectionSettings, seed: int) -> Selection:
    """A problem whose beams reach the answer that it came with is kept besides."""
    risk, is_checked = risks(scores, settings.strategy, seed), _column(scores, "reaches_answer") > 0
    competing = np.flatnonzero(np.isfinite(risk) & ~is_checked)
    beta, count = None, len(competing)
    if settings.uses_beta and count:
        # The paper gives curriculum and random selection no budget: they take as many as USM would.
        variances = _column(scores, "variance")[competing]
        beta = beta_for(variances, settings)
        count = int((variances <= beta).sum())
    elif settings.strategy != "all":
        count = math.ceil(count * settings.share)
    kept = competing[np.argsort(risk[competing], kind="stable")[:count]]
    cutoff = float(risk[kept[-1]]) if count else -math.inf
    if settings.strategy == "uncertainty" and beta is not None:
        cutoff = beta
    return Selection(beta, cutoff, np.union1d(kept, np.flatnonzero(is_checked)), risk)


def beta_for(variances: Numbers, settings: SelectionSettings) -> float:
    mean = float(variances.mean())
    if settings.beta_rule == "algorithm1":
        return mean - 0.01 if mean > 0.08 else mean
    return settings.beta_scale * mean


def risks(scores: StoredTable, strategy: str, seed: int) -> Numbers:
    """A problem that has no beams has an infinite one."""
    quantity_counts = _column(scores, "quantity_count")
    luck = np.random.default_rng(seed).random(len(quantity_counts))
    risk = {
        "agreement": lambda: 1 - _column(scores, "confidence"),
        "confidence": lambda: 1 - _column(scores, "mean"),
        "uncertainty": lambda: _column(scores, "variance"),
        "curriculum": lambda: quantity_counts + luck,  # the fraction breaks ties
        "random": lambda: luck,
        "all": lambda: np.zeros_like(luck),
    }[strategy]()
    return np.where(np.isnan(risk + quantity_counts), np.inf, risk)


def _column(scores: StoredTable, name: str) -> Numbers:
    """Null becomes NaN."""
    return np.asarray(scores.columns([name])[name].to_numpy(), dtype=np.float64)
