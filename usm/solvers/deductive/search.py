"""The search for a deductive solver's equations, around the vectors of a `Network`.

The *items* are the constants, the quantities, and then the steps' results. A *choice* numbers an
operator with its two items. The symbols of a search are choices and endings, in turn.

A step's cost grows with the operators and the items, and most problems need only arithmetic. So
a model that writes systems first decides whether an equation is *extended*: whether it has any
other operator. Only an extended equation chooses among those, and among the unknowns.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from usm.config.settings import SolverSettings
from usm.equations.derivation import KEEP, Deduction, Operand, conclusion, derive
from usm.equations.notation import Notation, Tokens
from usm.equations.tree import ARITHMETIC, OPERATORS, UNKNOWNS
from usm.nn.beam import Candidate, Flags, Indices, Network, Scores, Vectors, beam_search
from usm.nn.encoders.inputs import padded_array
from usm.nn.vocabulary import Symbols, Vocabulary

BASIC = (*ARITHMETIC, KEEP)  # any other operators follow these
_GO_ON, _STOP = 0, 1
_EXTENDING = frozenset([*OPERATORS, *UNKNOWNS]).difference(ARITHMETIC)
_LEAST_SEARCHED = math.log(0.01)  # a repertoire that is less likely for a problem is not searched


class Repertoire(NamedTuple):
    """What an equation may be made of."""

    name: str
    operators: tuple[str, ...]
    constants: Symbols
    max_length: int


class DeductiveSearch:
    notation: Notation = "postfix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        operators = (*BASIC, *vocabulary.operators[len(ARITHMETIC) :])
        longest = vocabulary.longest(settings.max_length)
        self.repertoires = [Repertoire("all", operators, Symbols(vocabulary.constants), longest)]
        if vocabulary.has_systems:
            plain = Repertoire("plain", BASIC, Symbols(vocabulary.numbers), settings.max_length)
            self.repertoires.insert(0, plain)

    def repertoire_of(self, equation: Tokens) -> int:
        """Return its place in `repertoires`."""
        return int(len(self.repertoires) > 1 and not _EXTENDING.isdisjoint(equation))

    def __call__(
        self, network: Network, encoding: Sequence[Vectors], beam_size: int
    ) -> list[list[Candidate]]:
        beams: list[list[Candidate]] = [[] for _ in range(len(encoding[0]))]
        gate: Scores = np.zeros((len(beams), 1))
        if len(self.repertoires) > 1:
            gate = network.numpy(*network.run("gate", *encoding))
        for place, log_probs in enumerate(gate.T):
            # What scores below the last of a full beam could not join it.
            lasts = [beam[-1].log_prob if len(beam) == beam_size else -np.inf for beam in beams]
            floors = np.array(lasts) - log_probs
            if not len(rows := np.flatnonzero((log_probs > _LEAST_SEARCHED) & (floors < 0))):
                continue
            found = self._search(
                network, [part[rows] for part in encoding], place, beam_size, floors[rows]
            )
            for row, first, scores in zip(rows, log_probs[rows].tolist(), found, strict=True):
                beams[row] += [Candidate(tokens, first + scores[tokens]) for tokens in scores]
                beams[row] = sorted(beams[row], key=lambda found: -found.log_prob)[:beam_size]
        return beams

    def _search(
        self,
        network: Network,
        encoding: Sequence[Vectors],
        place: int,
        beam_size: int,
        floors: Scores,
    ) -> list[dict[Tokens, float]]:
        """Several orders of steps reach one equation. Its score is that of `derive`'s order."""
        repertoire, summary = self.repertoires[place], encoding[2]
        *known, log_probs = network.run(f"start_{repertoire.name}", *encoding)
        start = _Choosing(network, repertoire.name, (*known, summary), 0, log_probs)
        numbering = Numbering(repertoire, known[0].shape[1])
        found: list[dict[Tokens, float]] = []
        reordered: list[tuple[int, Tokens]] = []
        for row, beam in enumerate(beam_search(start, beam_size, floors)):
            scores, others = dict[Tokens, float](), dict[Tokens, float]()
            for ids, score in beam:
                equation, is_in_order = _equation(numbering, ids[::2])
                if self.repertoire_of(equation) == place:
                    (scores if is_in_order else others)[equation] = score
            found.append(scores)
            reordered += [(row, equation) for equation in others if equation not in scores]
        if reordered:
            paths = [numbering.symbols(equation) for _, equation in reordered]
            totals = _log_probs_along(start, np.array([row for row, _ in reordered]), paths)
            for (row, equation), total in zip(reordered, totals, strict=True):
                found[row][equation] = total
        return found


class Numbering(NamedTuple):
    """Between equations and choices, in a batch whose problems start with `leaves` items."""

    repertoire: Repertoire
    leaves: int

    def choices(self, equation: Tokens) -> list[int]:
        names = self.repertoire.operators
        return [
            (names.index(operator) * count + self._item(left)) * count + self._item(right)
            for count, (operator, left, right) in enumerate(derive(equation), self.leaves)
        ]

    def symbols(self, equation: Tokens) -> list[int]:
        symbols = [symbol for choice in self.choices(equation) for symbol in (choice, _GO_ON)]
        return [*symbols[:-1], _STOP]

    def step(self, items: int, choice: int) -> Deduction:
        operands = map(self._operand, divmod(choice % items**2, items))
        return Deduction(self.repertoire.operators[choice // items**2], *operands)

    def _item(self, operand: Operand) -> int:
        if isinstance(operand, int):
            return self.leaves + operand
        return self.repertoire.constants.ids((operand,))[0]

    def _operand(self, item: int) -> Operand:
        if item >= self.leaves:
            return item - self.leaves
        return self.repertoire.constants.tokens((item,))[0]


@lru_cache(maxsize=16_384)
def _equation(numbering: Numbering, choices: tuple[int, ...]) -> tuple[Tokens, bool]:
    """Also say whether these are the steps that `derive` gives for it, in the same order."""
    steps = tuple(starmap(numbering.step, enumerate(choices, numbering.leaves)))
    equation = conclusion(steps)
    return equation, derive(equation) == steps


@dataclass(frozen=True)
class _Choosing:
    """Hypotheses that choose a step next or, after a `step`, whether to stop.

    Most stop, so the items that a step changes are updated in full only for those that go on.
    """

    network: Network
    repertoire: str
    known: Sequence[Vectors]  # the items, their lengths and the goal, before any `step`
    steps: int
    scores: Vectors  # [rows, symbols]
    step: Sequence[Vectors] = ()  # for each row: its row in `known`, its choice and the result

    def log_probs(self) -> Scores:
        return self.network.numpy(self.scores)

    def extend(self, rows: Indices, symbols: Indices) -> tuple[_Choosing, Flags]:
        network, name, known, steps = self.network, self.repertoire, self.known, self.steps
        if not self.step:
            result, endings = network.run(f"end_{name}", *known, np.array(steps), rows, symbols)
            state = _Choosing(network, name, known, steps, endings, (rows, symbols, result))
            return state, np.zeros(len(rows), dtype=bool)
        if (finished := symbols == _STOP).all():
            return self, finished
        origins, *step = (part[rows[~finished]] for part in self.step)
        kept, origins = np.unique(origins, return_inverse=True)
        known = [part[kept] for part in known]
        *known, log_probs = network.run(f"advance_{name}", *known, np.array(steps), origins, *step)
        return _Choosing(network, name, known, steps + 1, log_probs), finished


def _log_probs_along(state: _Choosing, rows: Indices, paths: list[list[int]]) -> list[float]:
    """Return the log-probability of each path of symbols, from its row of the state."""
    going, places, terms = np.arange(len(paths)), [], []
    for column in padded_array(paths).T:
        places.append(going)
        terms.append(state.scores[rows, column[going]])
        state, finished = state.extend(rows, column[going])
        going = going[~finished]
        rows = np.arange(len(going))
    log_probs = state.network.numpy(state.network.join(terms))
    totals: list[float] = np.bincount(np.concatenate(places), log_probs).tolist()
    return totals
