"""Deductive reasoning (Jie et al., 2022): each step joins two known numbers into a new one.

The *items* are the constants, the quantities, and then the steps' results. A *choice* numbers an
operator with its two items.

A step's cost grows with the operators and the items, and most problems need only arithmetic. So
a model that writes systems first decides whether an equation is *extended*: whether it has any
other operator. Only an extended equation chooses among those, and among the unknowns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import NamedTuple

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.derivation import KEEP, Deduction, Operand, conclusion, derive
from usm.equations.notation import Tokens
from usm.equations.tree import ARITHMETIC, OPERATORS, UNKNOWNS
from usm.nn.encoder_decoder import Decoder
from usm.nn.encoders.words import Encoding
from usm.nn.layers import Dropout, Gate, affine, attend, padded
from usm.nn.vocabulary import Symbols, Vocabulary

_BASIC = (*ARITHMETIC, KEEP)  # any other operators follow these
_KEEP = _BASIC.index(KEEP)
_GO_ON, _STOP = 0, 1
_EXTENDING = frozenset(OPERATORS).difference(ARITHMETIC)


class Repertoire(NamedTuple):
    """What an equation may be made of."""

    operators: tuple[str, ...]
    constants: tuple[str, ...]
    max_length: int


@dataclass(frozen=True)
class _Known:
    items: Tensor  # [rows, items, hidden]
    lengths: Tensor  # [rows, items]: of each item's equation; beyond any limit for padding
    goal: Tensor  # [rows, hidden]
    repertoire: Repertoire
    steps: int = 0

    def select(self, rows: Tensor) -> _Known:
        rows = rows.to(self.items.device)
        items, goal = self.items.index_select(0, rows), self.goal.index_select(0, rows)
        return replace(self, items=items, lengths=self.lengths[rows], goal=goal)


class DeductiveDecoder(Decoder):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        hidden, dropout = settings.hidden_size, settings.dropout
        self.symbols = Symbols(vocabulary.constants)
        self.names = (*_BASIC, *vocabulary.operators[len(ARITHMETIC) :])
        longest = vocabulary.longest(settings.max_length)
        self.repertoires = [Repertoire(self.names, vocabulary.constants, longest)]
        self.dropout = Dropout(dropout)
        self.constants = nn.Parameter(torch.randn(len(vocabulary.constants), hidden))
        self.query = nn.Linear(hidden, hidden)
        self.first_update = Gate(3 * hidden, hidden, dropout)
        self.update = Gate(2 * hidden, hidden, dropout)
        self.norm = nn.LayerNorm(hidden)
        self.roles = nn.Linear(2, hidden, bias=False)  # an item was just used, on the left or right
        # Scoring pairs by a dot product, and not a network, keeps the cost linear in the items.
        size, school = max(8, hidden // 4), len(self.names) - len(_BASIC)
        self.sides = nn.Linear(hidden, 2 * len(_BASIC) * size)
        # Laid out by operator, so that a trained model can take on another.
        self.school_sides = nn.Linear(hidden, school * 2 * size) if school else None
        self.operators = nn.Embedding(len(self.names), hidden)
        self.result = Gate(4 * hidden, hidden, dropout)
        self.ending = nn.Sequential(Gate(3 * hidden, hidden, dropout), nn.Linear(hidden, 2))
        self.extension = None
        if vocabulary.has_systems:
            self.repertoires.insert(0, Repertoire(_BASIC, vocabulary.numbers, settings.max_length))
            self.extension = nn.Sequential(Gate(2 * hidden, hidden, dropout), nn.Linear(hidden, 2))

    def repertoire_of(self, equation: Tokens) -> int:
        """Return its place in `repertoires`."""
        is_extended = not (_EXTENDING.isdisjoint(equation) and set(UNKNOWNS).isdisjoint(equation))
        return int(is_extended and self.extension is not None)

    def repertoire_log_probs(self, encoding: Encoding) -> Tensor:
        """Return [problems, repertoires]."""
        if self.extension is None:
            return encoding.summary.new_zeros(len(encoding.summary), 1, dtype=torch.float32)
        strongest = encoding.states.masked_fill(~encoding.mask.unsqueeze(2), -torch.inf).amax(dim=1)
        scores: Tensor = self.extension(torch.cat([encoding.summary, strongest], dim=1))
        return scores.float().log_softmax(dim=1)

    def log_prob(self, encoding: Encoding, owners: Tensor, equations: Sequence[Tokens]) -> Tensor:
        if self.extension is None:
            return self._steps_log_prob(self._read(encoding, 0).select(owners), equations)
        needed, device = (
            torch.tensor(list(map(self.repertoire_of, equations))),
            encoding.mask.device,
        )
        totals = self.repertoire_log_probs(encoding)[owners.to(device), needed.to(device)]
        for repertoire in needed.unique().tolist():
            places = (needed == repertoire).nonzero()[:, 0]
            problems, rows = owners[places].unique(return_inverse=True)
            known = self._read(encoding.select(problems), repertoire).select(rows)
            steps = self._steps_log_prob(known, [equations[place] for place in places.tolist()])
            totals = totals.index_add(0, places.to(device), steps.to(totals.dtype))
        return totals

    def _steps_log_prob(self, known: _Known, equations: Sequence[Tokens]) -> Tensor:
        numbering = _Numbering(known.repertoire, known.lengths.shape[1])
        # [equations, steps], and -1 after an equation's last.
        choices = padded(
            [[*numbering.choices(tokens), -1] for tokens in equations], torch.device("cpu"), -1
        )
        rows, totals = torch.arange(len(equations)), known.goal.new_zeros(len(equations))
        while True:
            stops = choices[rows, known.steps + 1] < 0
            places, chosen, ending = torch.stack([rows, choices[rows, known.steps], stops]).to(
                totals.device
            )
            scores = self.choose(known).gather(1, chosen.unsqueeze(1))
            known, endings = self.deduce(known, chosen)
            scores = scores + endings.gather(1, ending.unsqueeze(1))
            totals = totals.index_add(0, places, scores.squeeze(1))
            if not len(going := (~stops).nonzero()[:, 0]):
                return totals
            rows, known = rows[going], known.select(going)

    def start(self, encoding: Encoding, repertoire: int = 0) -> _Choosing:
        return _Choosing(self, self._read(encoding, repertoire))

    def choose(self, known: _Known) -> Tensor:
        """Return the next step's distribution: [rows, operators * items * items]."""
        items, (operators, _, max_length) = self.dropout(known.items), known.repertoire
        sides = affine(items, self.sides.weight, self.sides.bias).unflatten(2, (2, len(_BASIC), -1))
        if self.school_sides and len(operators) > len(_BASIC):
            more = affine(items, self.school_sides.weight, self.school_sides.bias)
            more = more.unflatten(2, (-1, 2, sides.shape[4]))
            sides = torch.cat([sides, more.transpose(2, 3)], dim=3)
        left, right = sides.permute(2, 0, 3, 1, 4)  # each [rows, operators, items, size]
        scores: Tensor = left @ right.transpose(2, 3) / left.shape[3] ** 0.5
        lengths = known.lengths
        fits = lengths.unsqueeze(2) + lengths.unsqueeze(1) < max_length
        is_kept = ((lengths == 1) & (known.steps == 0)).diag_embed()
        allowed = torch.stack([is_kept if name == KEEP else fits for name in operators], dim=1)
        return scores.masked_fill(~allowed, -torch.inf).flatten(1).log_softmax(dim=1)

    def deduce(self, known: _Known, choices: Tensor) -> tuple[_Known, Tensor]:
        """Take a step in each row. Also return the distribution over going on and stopping."""
        count = known.lengths.shape[1]
        operators = choices // count**2
        operands = torch.stack([choices // count % count, choices % count], dim=1)  # [rows, 2]
        left, right = known.items.take_along_dim(operands.unsqueeze(2), dim=1).unbind(1)
        result = self.norm(self.result(left, right, left * right, self.operators(operators)))
        roles = torch.arange(count, device=choices.device).unsqueeze(1) == operands.unsqueeze(1)
        items = self.norm(known.items + self._update(known.items, result, roles.to(result.dtype)))
        length = known.lengths.gather(1, operands).sum(dim=1, keepdim=True) + 1
        after = _Known(
            torch.cat([items, result.unsqueeze(1)], dim=1),
            torch.cat([known.lengths, length], dim=1),
            known.goal,
            known.repertoire,
            known.steps + 1,
        )
        # Whether the work is done depends on the quantities that are left.
        first_quantity = len(known.repertoire.constants)
        is_quantity = known.lengths[:, first_quantity:].unsqueeze(2) == 1
        rest = items[:, first_quantity:].masked_fill(~is_quantity, -torch.inf).amax(dim=1)
        go_on, stop = self.ending(torch.cat([result, known.goal, rest], dim=1)).unbind(1)
        is_last = (operators == _KEEP) | (2 * after.steps + 3 > known.repertoire.max_length)
        return after, torch.stack([go_on.masked_fill(is_last, -torch.inf), stop], 1).log_softmax(1)

    def _update(self, items: Tensor, result: Tensor, roles: Tensor) -> Tensor:
        """items [rows, items, hidden], result [rows, hidden], roles [rows, items, 2]."""
        if self.training:
            update: Tensor = self.update(items, result.unsqueeze(1) + self.roles(roles))
            return update
        # Without dropout, the result is multiplied once for its row, and not for every item.
        of_items, of_news = self.update.linear.weight.chunk(2, dim=1)
        products = affine(items, of_items, self.update.linear.bias)
        products += affine(result, of_news).unsqueeze(1)
        products.flatten(0, 1).addmm_(roles.flatten(0, 1), (of_news @ self.roles.weight).T)
        return Gate.gated(products)

    def _read(self, encoding: Encoding, repertoire: int) -> _Known:
        """A recurrent encoder leaves a quantity knowing little of the question, so it looks."""
        chosen = self.repertoires[repertoire]
        leaves, mask = encoding.leaves(self.constants[list(self.symbols.ids(chosen.constants))])
        goal, states = encoding.summary.unsqueeze(1).expand_as(leaves), encoding.states
        context = attend(self.query(leaves + goal), states, states, encoding.mask[:, None, None], 1)
        items = self.norm(leaves + self.first_update(leaves, context, goal))
        return _Known(items, 1 + chosen.max_length * (~mask).long(), encoding.summary, chosen)


class _Numbering(Symbols):
    """Between equations and choices, in a batch whose problems start with `leaves` items."""

    def __init__(self, repertoire: Repertoire, leaves: int) -> None:
        super().__init__(repertoire.constants)
        self._names, self._leaves = repertoire.operators, leaves
        self._known: dict[tuple[int, ...], Tokens] = {}
        self.reordered: set[Tokens] = set()  # equations that other steps than their own led to

    def choices(self, equation: Tokens) -> list[int]:
        return [
            (self._names.index(operator) * count + self._item(left)) * count + self._item(right)
            for count, (operator, left, right) in enumerate(derive(equation), self._leaves)
        ]

    def tokens(self, ids: Sequence[int]) -> Tokens:
        """A search's ids are choices and endings, in turn."""
        choices = tuple(ids[::2])
        if choices not in self._known:
            steps = tuple(starmap(self._step, enumerate(choices, self._leaves)))
            self._known[choices] = equation = conclusion(steps)
            if derive(equation) != steps:
                self.reordered.add(equation)
        return self._known[choices]

    def _step(self, items: int, choice: int) -> Deduction:
        operands = map(self._operand, divmod(choice % items**2, items))
        return Deduction(self._names[choice // items**2], *operands)

    def _item(self, operand: Operand) -> int:
        return self._leaves + operand if isinstance(operand, int) else self.ids((operand,))[0]

    def _operand(self, item: int) -> Operand:
        return item - self._leaves if item >= self._leaves else super().tokens([item])[0]


@dataclass(frozen=True)
class _Choosing:
    """Hypotheses that choose a step next or, with `endings` [rows, 2], whether to stop."""

    decoder: DeductiveDecoder
    known: _Known
    endings: Tensor | None = None

    def numbering(self) -> _Numbering:
        """Return what reads the ids of a search that starts here."""
        return _Numbering(self.known.repertoire, self.known.lengths.shape[1])

    def log_probs(self) -> Tensor:
        return self.decoder.choose(self.known) if self.endings is None else self.endings

    def extend(self, rows: Tensor, symbols: Tensor) -> tuple[_Choosing, Tensor]:
        if self.endings is None:
            known, endings = self.decoder.deduce(
                self.known.select(rows), symbols.to(self.known.items.device)
            )
            return _Choosing(self.decoder, known, endings), torch.zeros_like(rows, dtype=torch.bool)
        return _Choosing(self.decoder, self.known.select(rows[symbols == _GO_ON])), symbols == _STOP
