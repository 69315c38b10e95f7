"""DNS's significant-number identification: does the equation use this number?"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.equations.notation import Tokens, leaf_of, slot_token
from usm.equations.tree import Slot
from usm.nn.encoders.words import WordReader
from usm.nn.vocabulary import Vocabulary

_REACH = 3  # words on either side
_HIDDEN_SIZE = 128


class Significance(WordReader):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.lstm = nn.LSTM(settings.embedding_size, _HIDDEN_SIZE, batch_first=True)
        self.output = nn.Linear(_HIDDEN_SIZE, 1)

    def forward(self, problems: Sequence[Problem]) -> Tensor:
        """Return each quantity's logit, or minus infinity for padding: [problems, quantities]."""
        embedded, _, positions = self.read(problems)
        windows = nn.functional.pad(embedded, (0, 0, _REACH, _REACH)).unfold(1, 2 * _REACH + 1, 1)
        rows, slots = (positions >= 0).nonzero(as_tuple=True)
        hidden, _ = self.lstm(windows[rows, positions[rows, slots]].transpose(1, 2))
        logits = self.output(self.dropout(hidden[:, -1])).squeeze(1)
        return embedded.new_full(positions.shape, -torch.inf).index_put((rows, slots), logits)

    def log_prob(self, problems: Sequence[Problem], kept: Sequence[Sequence[int]]) -> Tensor:
        """Return the log-probability that just these quantities are significant: [problems]."""
        logits = self(problems)
        signs = [[1 if slot in slots else -1 for slot in range(logits.shape[1])] for slots in kept]
        return nn.functional.logsigmoid(logits * logits.new_tensor(signs)).sum(dim=1)

    def choose(self, problems: Sequence[Problem]) -> list[list[int]]:
        """Return each problem's significant quantities: at least one."""
        logits = self(problems)
        kept = (logits > 0) | (logits == logits.max(dim=1, keepdim=True).values)
        return [[slot for slot, keep in enumerate(row) if keep] for row in kept.tolist()]


def slots_in(equation: Tokens) -> list[int]:
    return sorted({leaf.index for leaf in map(leaf_of, equation) if isinstance(leaf, Slot)}) or [0]


def keeping(problem: Problem, slots: Sequence[int]) -> Problem:
    """Keep only these slots' quantities. The other numbers become plain words."""
    return replace(problem, quantities=tuple(problem.quantities[slot] for slot in slots))


def renumbered(equation: Tokens, old: Sequence[int], new: Sequence[int]) -> Tokens:
    names = dict(zip(map(slot_token, old), map(slot_token, new), strict=True))
    return tuple(names.get(token, token) for token in equation)
