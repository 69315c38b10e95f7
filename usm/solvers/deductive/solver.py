"""Deductive reasoning (Jie et al., 2022): each step joins two known numbers into a new one.

`search.py` says what items, choices and repertoires are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.derivation import KEEP
from usm.equations.notation import Tokens
from usm.nn.encoder_decoder import EncoderDecoder, ExportableDecoder, Functions
from usm.nn.encoders.words import Encoding, RecurrentEncoder
from usm.nn.layers import Dropout, Gate, Linear, affine, attend, padded, picked
from usm.nn.vocabulary import Symbols, Vocabulary
from usm.solvers.deductive.search import BASIC, DeductiveSearch, Numbering, Repertoire

_KEEP = BASIC.index(KEEP)


class Deductive(EncoderDecoder):
    """A BiGRU under the deductive decoder."""

    notation = "postfix"
    writes_school_operators = True

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = RecurrentEncoder(settings, vocabulary)
        self.decoder = DeductiveDecoder(settings, vocabulary)


@dataclass(frozen=True)
class _Known:
    items: Tensor  # [rows, items, hidden]
    lengths: Tensor  # [rows, items]: of each item's equation; beyond any limit for padding
    goal: Tensor  # [rows, hidden]
    repertoire: Repertoire
    steps: int | Tensor = 0
    products: Tensor | None = None  # [rows, items, 2 hidden]: the items' part of the next update

    def select(self, rows: Tensor) -> _Known:
        rows = rows.to(self.items.device)
        items, goal = self.items.index_select(0, rows), self.goal.index_select(0, rows)
        return replace(self, items=items, lengths=self.lengths[rows], goal=goal)


class DeductiveDecoder(ExportableDecoder):
    searcher: DeductiveSearch

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        hidden, dropout = settings.hidden_size, settings.dropout
        self.symbols = Symbols(vocabulary.constants)
        self.searcher = DeductiveSearch(settings, vocabulary)
        operator_count = len(self.searcher.repertoires[-1].operators)
        self.dropout = Dropout(dropout)
        self.constants = nn.Parameter(torch.randn(len(vocabulary.constants), hidden))
        self.query = nn.Linear(hidden, hidden)
        self.first_update = Gate(3 * hidden, hidden, dropout)
        self.update = Gate(2 * hidden, hidden, dropout)
        self.norm = nn.LayerNorm(hidden)
        self.roles = nn.Linear(2, hidden, bias=False)  # an item was just used, on the left or right
        # Scoring pairs by a dot product, and not a network, keeps the cost linear in the items.
        size, school = max(8, hidden // 4), operator_count - len(BASIC)
        self.sides = Linear(hidden, 2 * len(BASIC) * size)
        # Laid out by operator, so that a trained model can take on another.
        self.school_sides = Linear(hidden, school * 2 * size) if school else None
        self.operators = nn.Embedding(operator_count, hidden)
        self.result = Gate(4 * hidden, hidden, dropout)
        self.ending = nn.Sequential(Gate(3 * hidden, hidden, dropout), nn.Linear(hidden, 2))
        self.extension = None
        if vocabulary.has_systems:
            self.extension = nn.Sequential(Gate(2 * hidden, hidden, dropout), nn.Linear(hidden, 2))

    def repertoire_log_probs(self, encoding: Encoding) -> Tensor:
        """Return [problems, repertoires]."""
        assert self.extension is not None
        strongest = encoding.states.masked_fill(~encoding.mask.unsqueeze(2), -torch.inf).amax(dim=1)
        scores: Tensor = self.extension(torch.cat([encoding.summary, strongest], dim=1))
        return scores.float().log_softmax(dim=1)

    def log_prob(self, encoding: Encoding, owners: Tensor, equations: Sequence[Tokens]) -> Tensor:
        repertoires, device = self.searcher.repertoires, encoding.mask.device
        if self.extension is None:
            known = self._read(encoding, repertoires[0]).select(owners)
            return self._steps_log_prob(known, equations)
        needed = torch.tensor(list(map(self.searcher.repertoire_of, equations)))
        totals = self.repertoire_log_probs(encoding)[owners.to(device), needed.to(device)]
        for repertoire in needed.unique().tolist():
            places = (needed == repertoire).nonzero()[:, 0]
            problems, rows = owners[places].unique(return_inverse=True)
            known = self._read(encoding.select(problems), repertoires[repertoire]).select(rows)
            steps = self._steps_log_prob(known, [equations[place] for place in places.tolist()])
            totals = totals.index_add(0, places.to(device), steps.to(totals.dtype))
        return totals

    def _steps_log_prob(self, known: _Known, equations: Sequence[Tokens]) -> Tensor:
        numbering = Numbering(known.repertoire, known.lengths.shape[1])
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

    def functions(self) -> Functions:
        stages = {"start": self._start, "end": self._end, "advance": self._advance}
        return {"gate": lambda *tensors: (self.repertoire_log_probs(Encoding(*tensors)),)} | {
            f"{stage}_{repertoire.name}": partial(function, repertoire)
            for repertoire in self.searcher.repertoires
            for stage, function in stages.items()
        }

    def _start(self, repertoire: Repertoire, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Return the items, their lengths and the first step's distribution."""
        known = self._read(Encoding(*tensors), repertoire)
        return known.items, known.lengths, self.choose(known)

    def _end(self, repertoire: Repertoire, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Return the steps' results, and the distribution over going on and stopping."""
        items, lengths, goal, steps, rows, choices = tensors
        operators, operands = _parts(choices, lengths.shape[1])
        places = rows.unsqueeze(1) * lengths.shape[1] + operands
        result = self._result(nn.functional.embedding(places, items.flatten(0, 1)), operators)
        first = len(repertoire.constants.fixed)  # the ending does not read the constants
        known = _Known(items[:, first:], lengths[:, first:], goal, repertoire, steps)
        known = self._branched(known, rows)
        items = self._updated(known, result, operands - first)
        return result, self._endings(replace(known, items=items), result, operators)

    def _advance(self, repertoire: Repertoire, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Return the items, lengths and goals after these steps, and the next's distribution."""
        items, lengths, goal, steps, rows, choices, result = tensors
        known = self._branched(_Known(items, lengths, goal, repertoire, steps), rows)
        after = self._after(known, result, _parts(choices, lengths.shape[1])[1])
        return after.items, after.lengths, after.goal, self.choose(after)

    def _branched(self, known: _Known, rows: Tensor) -> _Known:
        """Several hypotheses take their step from one row, whose items are multiplied once."""
        products = self._products(known.items).index_select(0, rows)
        return replace(known.select(rows), products=products)

    def choose(self, known: _Known) -> Tensor:
        """Return the next step's distribution: [rows, operators * items * items]."""
        items, (_, operators, _, max_length) = self.dropout(known.items), known.repertoire
        sides = self.sides(items).unflatten(2, (2, len(BASIC), -1))
        if self.school_sides and len(operators) > len(BASIC):
            more = self.school_sides(items).unflatten(2, (-1, 2, sides.shape[4]))
            sides = torch.cat([sides, more.transpose(2, 3)], dim=3)
        left, right = sides.permute(2, 0, 3, 1, 4)  # each [rows, operators, items, size]
        scores: Tensor = left @ right.transpose(2, 3) / left.shape[3] ** 0.5
        lengths = known.lengths
        fits = lengths.unsqueeze(2) + lengths.unsqueeze(1) < max_length
        places = torch.arange(lengths.shape[1], device=lengths.device)
        is_leaf_at_start = lengths + known.steps == 1
        is_kept = is_leaf_at_start.unsqueeze(2) & (places.unsqueeze(1) == places)
        allowed = torch.stack([is_kept if name == KEEP else fits for name in operators], dim=1)
        return scores.masked_fill(~allowed, -torch.inf).flatten(1).log_softmax(dim=1)

    def deduce(self, known: _Known, choices: Tensor) -> tuple[_Known, Tensor]:
        """Take a step in each row. Also return the distribution over going on and stopping."""
        operators, operands = _parts(choices, known.lengths.shape[1])
        result = self._result(picked(known.items, operands), operators)
        after, first = self._after(known, result, operands), len(known.repertoire.constants.fixed)
        left = replace(known, items=after.items[:, first:-1], lengths=known.lengths[:, first:])
        return after, self._endings(left, result, operators)

    def _result(self, operands: Tensor, operators: Tensor) -> Tensor:
        """operands [rows, 2, hidden], operators [rows] -> [rows, hidden]."""
        left, right = operands.unbind(1)
        result: Tensor = self.norm(
            self.result(left, right, left * right, self.operators(operators))
        )
        return result

    def _after(self, known: _Known, result: Tensor, operands: Tensor) -> _Known:
        items = self._updated(known, result, operands)
        length = known.lengths.gather(1, operands).sum(dim=1, keepdim=True) + 1
        items = torch.cat([items, result.unsqueeze(1)], dim=1)
        lengths = torch.cat([known.lengths, length], dim=1)
        return _Known(items, lengths, known.goal, known.repertoire, known.steps + 1)

    def _endings(self, known: _Known, result: Tensor, operators: Tensor) -> Tensor:
        """Whether the work is done depends on the quantities that are left: `known` has those."""
        rest = known.items.masked_fill(known.lengths.unsqueeze(2) != 1, -torch.inf).amax(dim=1)
        go_on, stop = self.ending(torch.cat([result, known.goal, rest], dim=1)).unbind(1)
        is_last = (operators == _KEEP) | (2 * known.steps + 5 > known.repertoire.max_length)
        return torch.stack([go_on.masked_fill(is_last, -torch.inf), stop], 1).log_softmax(1)

    def _updated(self, known: _Known, result: Tensor, operands: Tensor) -> Tensor:
        """result [rows, hidden], operands [rows, 2] -> the items: [rows, items, hidden]."""
        places = torch.arange(known.items.shape[1], device=result.device)
        roles = (places.unsqueeze(1) == operands.unsqueeze(1)).to(result.dtype)
        updated: Tensor = self.norm(known.items + self._update(known, result, roles))
        return updated

    def _update(self, known: _Known, result: Tensor, roles: Tensor) -> Tensor:
        if self.training:
            update: Tensor = self.update(known.items, result.unsqueeze(1) + self.roles(roles))
            return update
        # Without dropout, the result is multiplied once for its row, and not for every item.
        of_news = self.update.linear.weight.chunk(2, dim=1)[1]
        products = self._products(known.items) if known.products is None else known.products
        products += affine(result, of_news).unsqueeze(1)
        products += roles @ (of_news @ self.roles.weight).T
        return Gate.gated(products)

    def _products(self, items: Tensor) -> Tensor:
        return affine(items, self.update.linear.weight.chunk(2, dim=1)[0], self.update.linear.bias)

    def _read(self, encoding: Encoding, repertoire: Repertoire) -> _Known:
        """A recurrent encoder leaves a quantity knowing little of the question, so it looks."""
        ids = list(self.symbols.ids(repertoire.constants.fixed))
        leaves, mask = encoding.leaves(self.constants[ids])
        goal, states = encoding.summary.unsqueeze(1).expand_as(leaves), encoding.states
        context = attend(self.query(leaves + goal), states, states, encoding.mask[:, None, None], 1)
        items = self.norm(leaves + self.first_update(leaves, context, goal))
        lengths = 1 + repertoire.max_length * (~mask).long()
        return _Known(items, lengths, encoding.summary, repertoire)


def _parts(choices: Tensor, items: int) -> tuple[Tensor, Tensor]:
    """choices [rows] -> their operators [rows], and their operands [rows, 2]."""
    pairs = choices // items
    return pairs // items, torch.stack([pairs % items, choices % items], dim=1)
