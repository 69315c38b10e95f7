"""S-Aligned (Chiang and Chen, 2019): a stack machine over vectors that stand for the operands."""

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.equations.tree import ARITHMETIC
from usm.nn.decoders.sequence import SequenceDecoder, State
from usm.nn.decoders.sequence_rules import LEAF, OPERATOR
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import Encoding, RecurrentEncoder
from usm.nn.layers import AdditiveScore, Dropout
from usm.nn.vocabulary import Vocabulary


class SAligned(EncoderDecoder):
    notation = "postfix"

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.encoder = RecurrentEncoder(settings, vocabulary, "lstm", layers=1, side_by_side=True)
        self.decoder = _StackDecoder(settings, vocabulary)


class _GatedFeatures(nn.Module):
    """Joins blocks of features, each scaled by a gate of its own."""

    def __init__(self, size: int, blocks: int, dropout: float) -> None:
        super().__init__()
        self.gates = nn.Linear(size, blocks)
        self.dropout = Dropout(dropout)

    def forward(self, blocks: list[Tensor]) -> Tensor:
        gates = self.gates(torch.cat(blocks, dim=1)).sigmoid().split(1, dim=1)
        features: Tensor = self.dropout(
            torch.cat([gate * block for gate, block in zip(gates, blocks, strict=True)], dim=1)
        )
        return features


class _StackDecoder(SequenceDecoder):
    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary, "postfix")
        hidden, dropout = settings.hidden_size, settings.dropout
        size, features, inner = 2 * hidden, 7 * hidden, hidden // 2
        self.first_leaf = self.rules.end + 1
        self.constants = nn.Parameter(torch.randn(len(vocabulary.constants), size) / 2)
        self.initial = nn.Sequential(nn.Linear(size, 2 * hidden), nn.Tanh())
        self.transforms = nn.ModuleList(
            nn.Sequential(
                Dropout(dropout),
                nn.Linear(2 * size, size),
                nn.ReLU(),
                nn.Linear(size, size),
                nn.Tanh(),
            )
            for _ in ARITHMETIC
        )
        self.dropout = Dropout(dropout)
        self.lstm = nn.LSTMCell(size, hidden)
        self.attention = AdditiveScore(hidden, size, hidden)
        self.for_action, self.for_operand = (_GatedFeatures(features, 3, dropout) for _ in range(2))
        self.action = nn.Sequential(
            nn.Linear(features, inner), nn.ReLU(), nn.Linear(inner, self.first_leaf + 1)
        )
        self.operand = AdditiveScore(features, size, inner)

    def begin(self, encoding: Encoding) -> State:
        operands, operand_mask = encoding.leaves(self.constants)
        stack = operands.new_zeros(len(operands), 2, operands.shape[2])  # its top comes first
        text = (encoding.states, self.attention.keys(encoding.states), encoding.mask)
        cell = self.initial(encoding.summary).chunk(2, dim=1)
        operand_keys = self.operand.keys(self.dropout(operands))
        return (stack, *cell, *text, operands, operand_keys, operand_mask)

    def predict(self, previous: Tensor, state: State) -> tuple[Tensor, State]:
        stack, hidden, cell, states, keys, mask, operands, operand_keys, operand_mask = state
        steps = []
        for symbols in previous.unbind(dim=1):
            stack = self._execute(stack, symbols, operands)
            hidden, cell = self.lstm(self.dropout(stack[:, 0]), (hidden, cell))
            weights = self.attention(hidden, keys, mask).softmax(dim=1)
            context = (weights.unsqueeze(1) @ states).squeeze(1)
            blocks = [hidden, stack[:, :2].flatten(1), context]
            actions = self.action(self.for_action(blocks))  # the last one is "push"
            scores = self.operand(self.for_operand(blocks), operand_keys, operand_mask)
            pushes = actions[:, -1:] + scores.log_softmax(dim=1)
            steps.append(torch.cat([actions[:, :-1], pushes], dim=1))
        logits = torch.stack(steps, dim=1)
        logits = nn.functional.pad(logits, (0, self.rules.size - logits.shape[2]), value=-torch.inf)
        return logits, (stack, hidden, cell, *state[3:])

    def _execute(self, stack: Tensor, symbols: Tensor, operands: Tensor) -> Tensor:
        """stack [rows, depth, size] -> [rows, depth + 1, size], with zeros below the bottom."""
        places = (symbols - self.first_leaf).clamp(min=0)
        top = operands.take_along_dim(places[:, None, None], dim=1).squeeze(1)
        for operator, transform in enumerate(self.transforms):
            is_this = symbols == operator
            if stack.is_cuda:  # computing every row is faster than waiting to select some
                top = torch.where(is_this.unsqueeze(1), transform(stack[:, :2].flatten(1)), top)
            else:
                rows = is_this.nonzero()[:, 0]
                top = top.index_copy(0, rows, transform(stack[rows, :2].flatten(1)))
        kinds = self.rules.kinds[symbols][:, None, None]
        deeper = nn.functional.pad(stack, (0, 0, 0, 2))
        below = torch.where(kinds == OPERATOR, deeper[:, 2:], stack)
        acts = (kinds == OPERATOR) | (kinds == LEAF)
        return torch.where(acts, torch.cat([top.unsqueeze(1), below], dim=1), deeper[:, :-1])
