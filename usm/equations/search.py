"""Finds the short equations over a problem's quantities that give its answer.

The search meets in the middle. It lists the values of small expressions, the *fillings*. It also
undoes the outermost operations on the answer, which gives *holes*: equations with one part missing,
and the value which that part must have. A filling with a hole's value makes an equation.

Some equation reaches almost any answer, so each gets a cost, and the solver learns which one the
text means.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from usm.equations.normalise import ordered
from usm.equations.terms import ARITHMETIC_WAYS, Terms, Way, done, filled, undone, ways_of
from usm.equations.tree import Expression, Number, Operation, Slot, evaluate
from usm.errors import EquationError

MOST_QUANTITIES, MOST_OPERATORS, MOST_EQUATIONS = 8, 4, 12

OPERATOR_COST, _SCHOOL_COST, _CONSTANT_COST, _REPEAT_COST, _ROUNDED_COST = 0.3, 0.4, 0.8, 1.0, 1.0
_MARGIN = 2.0  # an equation is dropped if it costs this much more than the cheapest
_MOST_EXTRAS = 3  # constants, and repeats of a quantity
_MOST_MEETINGS = 200_000  # many small, equal quantities reach an answer in millions of ways
_NOISE = 1e-9  # the error of floats, as a share of the answer
_STRICT = 1e-4  # within this, an answer counts as met and not as rounded
_BITS = (np.arange(2**MOST_QUANTITIES)[:, None] >> np.arange(MOST_QUANTITIES)) & 1
_BIT_COUNTS = _BITS.sum(axis=1)
# Equations that agree on these inputs are the same function.
_ARBITRARY = np.random.default_rng(0).uniform(1, 2, MOST_QUANTITIES)


class FoundEquation(NamedTuple):
    equation: Expression
    cost: float


@dataclass(frozen=True)
class SearchTask:
    """What to search for. `omissions` has, for each quantity, the cost of leaving it out.

    `tolerance` allows for a rounded answer. `operators` are the school operators that an equation
    may have beside `+ - * /`.
    """

    quantities: Sequence[Fraction]
    omissions: Sequence[float]
    answer: Fraction
    tolerance: float
    constants: Sequence[Fraction]
    operators: Sequence[str] = ()


def search(task: SearchTask) -> list[FoundEquation]:
    """Return one form of each function that gives the answer, the cheapest first."""
    if not task.quantities:
        return []
    with np.errstate(all="ignore"):
        return _Search(task).run()


def missing_numbers(task: SearchTask) -> set[float]:
    """Return each number that would give the answer, with every quantity that is costly to omit."""
    if not task.quantities:
        return set()
    with np.errstate(all="ignore"):
        return _Search(task).missing_numbers()


class _Search:
    def __init__(self, task: SearchTask) -> None:
        self._task = task
        by_weight = sorted(range(len(task.quantities)), key=lambda slot: -task.omissions[slot])
        slots = sorted(by_weight[:MOST_QUANTITIES])
        self._nodes: list[Expression] = [*map(Slot, slots), *map(Number, task.constants)]
        count, constants = len(slots), np.array(task.constants, dtype=float)
        values = np.array([float(task.quantities[slot]) for slot in slots])
        is_constant = np.arange(len(self._nodes)) >= count
        self._leaves = Terms(
            np.array([[*values, *constants], [*_ARBITRARY[:count], *constants]]),
            np.where(is_constant, 0, 2 ** np.arange(len(self._nodes)).clip(max=count)),
            is_constant.astype(np.int64),
            np.where(is_constant, _CONSTANT_COST, 0.0),
            np.arange(len(self._nodes))[None],
        )
        self._omitted = (1 - _BITS[:, :count]) @ [task.omissions[slot] for slot in slots]
        self._answer, self._count = float(task.answer), count
        # Floats only find the candidates. Each is then checked exactly.
        reach = max(task.tolerance, _NOISE * max(1, abs(self._answer)))
        window = self._answer + np.array([[-1], [1]]) * reach
        nothing = np.zeros(1, dtype=np.int64)
        self._whole = Terms(window, nothing, nothing, np.zeros(1), nothing[None])
        # School problems have no negative steps, unless they have negative numbers.
        self._is_positive = self._answer > 0 and bool((values >= 0).all())

    def run(self) -> list[FoundEquation]:
        found: dict[float, FoundEquation] = {}
        for operators in range(MOST_OPERATORS + 1):
            cheapest = min((candidate.cost for candidate in found.values()), default=np.inf)
            extras = max(0, operators + 1 - self._count)
            least = OPERATOR_COST * operators + _CONSTANT_COST * extras
            if extras > _MOST_EXTRAS or least > cheapest + _MARGIN:
                break
            for holes, fillings in self._halves(operators):
                self._meet(holes, fillings, found)
        best = sorted(found.values(), key=lambda candidate: candidate.cost)[:MOST_EQUATIONS]
        return [
            FoundEquation(ordered(equation), cost)
            for equation, cost in best
            if cost <= best[0].cost + _MARGIN
        ]

    def missing_numbers(self) -> set[float]:
        all_holes = [self._one_undone, *self._two_undone]
        if self._count == 3:
            all_holes += [self._undone(holes, self._leaves) for holes in self._two_undone]
        numbers: set[float] = set()
        for holes in all_holes:
            least, most = holes.values[:, (self._omitted[holes.used] < 1) & (holes.extras < 2)]
            # A rounded answer leaves room, in which the number with the fewest digits is taken.
            for places in range(4):
                rounded = ((least + most) / 2).round(places)
                fits = (least <= rounded) & (rounded <= most)
                numbers.update(rounded[fits].tolist())
                least, most = least[~fits], most[~fits]
        return numbers

    def _halves(self, operators: int) -> Iterator[tuple[Terms, Terms]]:
        """Yield holes and fillings that together make every tree with this number of operators."""
        if operators < 2:
            yield self._whole, self._pairs if operators else self._leaves
        elif operators == 2:
            yield self._one_undone, self._pairs
        else:
            fillings = self._pairs if operators == 3 else self._triples
            yield from ((holes, fillings) for holes in self._two_undone)
        if operators == 4 < self._count:  # a + (b + c) * (d + e) is costly, and rare with extras
            holes = self._joined(self._one_undone, self._pairs, undoing=True, most_extras=0)
            yield holes, self._pairs
        # A school operation cannot be undone, so it lies within a filling of one or two operators.
        for size, school in enumerate(self._school_terms, start=1):
            if 0 <= operators - size <= 2 and operators < MOST_OPERATORS:
                around = ([self._whole], [self._one_undone], self._two_undone)[operators - size]
                yield from ((holes, fillings) for holes in around for fillings in school)

    @cached_property
    def _school_terms(self) -> list[list[Terms]]:
        if not (ways := ways_of(self._task.operators)):
            return []
        pairs = self._joined(self._leaves, self._leaves, ways)
        triples = [self._joined(inner, self._leaves, ways) for inner in (self._pairs, pairs)]
        return [[pairs], triples]

    @cached_property
    def _pairs(self) -> Terms:
        return self._joined(self._leaves, self._leaves)

    @cached_property
    def _triples(self) -> Terms:
        return self._joined(self._pairs, self._leaves)

    @cached_property
    def _one_undone(self) -> Terms:
        return self._undone(self._whole, self._leaves)

    @cached_property
    def _two_undone(self) -> list[Terms]:
        halves = ((self._one_undone, self._leaves), (self._whole, self._pairs))
        return [self._undone(*half) for half in halves]

    def _undone(self, holes: Terms, operands: Terms) -> Terms:
        return self._joined(holes, operands, undoing=True)

    def _joined(
        self,
        inner: Terms,
        outer: Terms,
        ways: Sequence[Way] = ARITHMETIC_WAYS,
        *,
        undoing: bool = False,
        most_extras: int = 2,
    ) -> Terms:
        is_school = ways is not ARITHMETIC_WAYS
        repeats = _BIT_COUNTS[inner.used[:, None] & outer.used]
        extras = inner.extras[:, None] + outer.extras + repeats
        first, second = np.nonzero(extras <= (most_extras - 1 if is_school else most_extras))
        if undoing:
            values = np.sort(undone(inner.values[:, first], outer.values[0, second]), axis=1)
        else:
            values = done(inner.values[:, first], outer.values[:, second], ways)
        is_sound = np.asarray(np.isfinite(values).all(axis=1))  # [ways, pairs]
        if self._is_positive:
            is_sound &= values[:, int(undoing)] > 1e-9
        if inner is outer:  # each order of the operands is there already
            is_sound[[is_turned for _, is_turned in ways]] = False
            is_sound[[name in ("+", "*") for name, _ in ways]] &= first <= second
        way, pair = np.nonzero(is_sound)
        first, second = first[pair], second[pair]
        cost = inner.cost[first] + outer.cost[second] + _REPEAT_COST * repeats[first, second]
        return Terms(
            values[way, :, pair].T,
            inner.used[first] | outer.used[second],
            extras[first, second],
            cost + OPERATOR_COST + (_SCHOOL_COST if is_school else 0),
            np.array([first, way, second]),
            inner,
            outer,
            ways,
        )

    def _meet(self, holes: Terms, fillings: Terms, found: dict[float, FoundEquation]) -> None:
        """Add the cheapest equations to `found`, by their value on arbitrary inputs."""
        order = np.argsort(fillings.values[0])
        starts, ends = np.searchsorted(fillings.values[0, order], holes.values)
        sizes = ends - starts
        if not sizes.any():
            return
        if sizes.sum() > _MOST_MEETINGS:
            sizes = sizes.clip(max=max(1, _MOST_MEETINGS // np.count_nonzero(sizes)))
        hole = np.repeat(np.arange(len(sizes)), sizes)
        filling = order[np.arange(len(hole)) - np.repeat(sizes.cumsum() - sizes - starts, sizes)]
        repeats = _BIT_COUNTS[holes.used[hole] & fillings.used[filling]]
        used = holes.used[hole] | fillings.used[filling]
        cost = holes.cost[hole] + fillings.cost[filling] + _REPEAT_COST * repeats
        cost += self._omitted[used]
        extras = holes.extras[hole] + fillings.extras[filling] + repeats
        limit = min((candidate.cost for candidate in found.values()), default=np.inf) + _MARGIN
        kept = np.flatnonzero((extras <= _MOST_EXTRAS) & (used > 0) & (cost <= limit))
        if not len(kept):
            return
        hole, filling = hole[kept], filling[kept]
        value, arbitrary = filled(holes, hole, fillings.values[:, filling])
        cost = cost[kept] + _ROUNDED_COST * (abs(value - self._answer) >= _STRICT)
        by_cost = np.argsort(cost, kind="stable")
        # Hides the rounding that the order of operations causes.
        meanings = arbitrary.astype(np.float32)
        distinct = by_cost[np.sort(np.unique(meanings[by_cost], return_index=True)[1])]
        for at in distinct[:MOST_EQUATIONS]:
            meaning, rounded_cost = float(meanings[at]), round(float(cost[at]), 6)
            if rounded_cost > cost[distinct[0]] + _MARGIN:
                break
            # A longer form of the same function only adds terms that cancel.
            if meaning not in found:
                equation = self._around(holes, hole[at], self._expression(fillings, filling[at]))
                if self._gives_answer(equation):
                    found[meaning] = FoundEquation(equation, rounded_cost)

    def _gives_answer(self, equation: Expression) -> bool:
        try:
            error = abs(evaluate(equation, self._task.quantities) - self._task.answer)
        except EquationError:
            return False
        return error <= self._task.tolerance

    def _expression(self, terms: Terms, place: int) -> Expression:
        if terms.inner is None or terms.outer is None:
            return self._nodes[place]
        first, way, second = terms.parts[:, place]
        inner, outer = self._expression(terms.inner, first), self._expression(terms.outer, second)
        return _operation(terms.ways[way], inner, outer)

    def _around(self, holes: Terms, place: int, filling: Expression) -> Expression:
        if holes.inner is None or holes.outer is None:
            return filling
        first, way, second = holes.parts[:, place]
        operand = self._expression(holes.outer, second)
        return self._around(holes.inner, first, _operation(holes.ways[way], filling, operand))


def _operation(way: Way, inner: Expression, outer: Expression) -> Operation:
    operator, is_turned = way
    return Operation(operator, outer, inner) if is_turned else Operation(operator, inner, outer)
