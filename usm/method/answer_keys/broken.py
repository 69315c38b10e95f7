"""Tells when a bank's keys do not belong to its problems, without any model.

A key is *explained* if a short sum of its problem's quantities gives it. The keys of the
neighbouring rows show how often that happens by chance.
"""

import random
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from usm.data.rows.row import Row
from usm.equations.numerals import format_number
from usm.equations.search import search
from usm.equations.tree import SCHOOL_OPERATORS
from usm.inference.answer_keys.symbols import AnswerKey, SearchSymbols, is_plain, task_of

_LEAST_KEYS = 20
_SHIFTS = np.array([0, *range(1, 6), *range(-1, -6, -1)])
_QUANTITIES, _ROWS_AT_ONCE = 4, 1024
# A stretch is shifted if other rows' keys explain so many more of its rows than their own do,
# beyond a quarter of its length.
_LEAST_LEAD, _ALLOWANCE = 10, 0.25
_NEARLY_ALL = 0.8
_LEAST_FOR_DECOYS, _SEARCHED = 50, 150  # keys
_LEAST_EXCESS = 0.1  # of the keys, over the decoys
_ANY_SYMBOL = SearchSymbols(("1", "2", "100", "3.14"), SCHOOL_OPERATORS)


def why_broken(rows: Sequence[Row]) -> str | None:
    """Return the likely cause, the rows and the cure. `rows` are one file's, in its order."""
    rows = [row for row in rows if row.problem and isinstance(row.answer, Fraction)]
    if len(rows) < _LEAST_KEYS:
        return None
    keys = list(map(AnswerKey.of, rows))
    explained = _explained(keys)
    ((commonest, count),) = Counter(key.number for key in keys).most_common(1)
    if count >= _NEARLY_ALL * len(keys) and explained[0].mean() < 0.5:
        first = next(row for row in rows if row.answer == commonest)
        return (
            f"{count:,} of the {len(keys):,} answer keys are {format_number(commonest)}, from "
            f"{first.place} on. The column may hold marks or flags. Name the one with the answers: "
            "--column answer=NAME, or data.columns.answer=NAME in a run"
        )
    stretches = [_best_stretch(other - explained[0] - _ALLOWANCE) for other in explained[1:]]
    (lead, start, end), shift = max(zip(stretches, _SHIFTS[1:].tolist(), strict=True))
    if lead >= _LEAST_LEAD:
        distance = "1 row" if abs(shift) == 1 else f"{abs(shift)} rows"
        where = f"{distance} {'below' if shift > 0 else 'above'}"
        return (
            f"from about {rows[start].place} to {rows[end].place}, each problem's answer key "
            f"stands {where} it. A cell was probably added or deleted. Move the keys back"
        )
    is_suspect = explained[0].mean() - explained[1:].mean() < _LEAST_EXCESS
    if len(keys) >= _LEAST_FOR_DECOYS and is_suspect and not _beats_decoys(keys):
        return (
            f"from {rows[0].place} to {rows[-1].place}, the answer keys fit their problems hardly "
            "better than other rows' keys do. One column may have been sorted without the other, "
            "or the answers may need more than arithmetic. Check a few rows"
        )
    return None


def _explained(keys: Sequence[AnswerKey]) -> NDArray[np.float64]:
    """Return 1 where a problem explains the key so many rows below it: [shifts, problems]."""
    answers = np.array([float(key.number) for key in keys])
    shifted = np.stack([np.roll(answers, -shift) for shift in _SHIFTS])
    values = np.full((len(keys), _QUANTITIES), np.nan)
    for line, key in zip(values, keys, strict=True):
        last = key.problem.values[-_QUANTITIES:]
        line[: len(last)] = last
    found = np.zeros(shifted.shape)
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        sums = _short_sums(values[part])
        for line, wanted in zip(found, shifted, strict=True):
            line[part] = (abs(sums - wanted[part]) < 1e-4).any(axis=0)
    return found


def _short_sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """[problems, quantities] -> the values of one or two operations: [sums, problems]."""

    def joined(one: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.vstack([one + other, abs(one - other), one * other, one / other, other / one])

    sums, columns = [], values.T
    with np.errstate(all="ignore"):
        for used in combinations(range(_QUANTITIES), 2):
            sums.append(pairs := joined(*columns[list(used)]))
            sums += [joined(pairs, third) for third in np.delete(columns, used, axis=0)]
    return np.vstack(sums)


def _best_stretch(gains: NDArray[np.float64]) -> tuple[float, int, int]:
    """Return the highest sum of consecutive gains, and its first and last place."""
    totals = np.concatenate([[0], gains.cumsum()])
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: end + 1].argmin())
    return totals[end] - totals[start], start, end - 1


def _beats_decoys(keys: Sequence[AnswerKey]) -> bool:
    """By the whole search, which also knows constants, units and school operations."""
    generator = random.Random(0)
    sample = generator.sample(keys, min(len(keys), _SEARCHED))
    decoys = [
        other._replace(problem=key.problem)
        for key, other in zip(sample, generator.sample(sample, len(sample)), strict=True)
    ]
    real, chance = (
        sum(any(map(is_plain, search(task_of(key, _ANY_SYMBOL)))) for key in part)
        for part in (sample, decoys)
    )
    return real - chance >= _LEAST_EXCESS / 2 * len(sample)
