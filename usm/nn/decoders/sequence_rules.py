"""Which symbols may come next in an equation that is written token by token."""

import torch
from torch import Tensor, nn

from usm.config.settings import SolverSettings
from usm.data.text.problem import MAX_QUANTITIES
from usm.equations.notation import Notation
from usm.equations.tree import ARITHMETIC
from usm.nn.vocabulary import END, Symbols, Vocabulary

OPERATOR, OPEN, CLOSE, STOP, LEAF = range(5)


class SequenceRules(nn.Module):
    """Always rules out slots that the problem lacks, and ends an equation at the length limit.

    With `solver.decoding_rules` it rules out ungrammatical tokens too.
    """

    kinds: Tensor  # [symbols]

    def __init__(
        self, settings: SolverSettings, vocabulary: Vocabulary, notation: Notation
    ) -> None:
        super().__init__()
        self.symbols = Symbols([*ARITHMETIC, "(", ")", END, *vocabulary.constants])
        self.end = self.symbols.fixed.index(END)
        self.size = len(self.symbols.fixed) + MAX_QUANTITIES
        self._notation, self._max_length = notation, settings.max_length
        self._is_strict = settings.decoding_rules
        kinds = [*[OPERATOR] * len(ARITHMETIC), OPEN, CLOSE, STOP]
        self.register_buffer(
            "kinds", torch.tensor(kinds + [LEAF] * (self.size - len(kinds))), persistent=False
        )

    def allowed(self, written: Tensor, quantity_counts: Tensor) -> Tensor:
        """Say which symbols may stand at each step of `written`, and at the step after the last.

        written [rows, steps] -> [rows, steps + 1, symbols].
        """
        # An equation begins as if after an opening bracket.
        kinds = nn.functional.pad(self.kinds[written], (1, 0), value=OPEN)
        position = torch.arange(kinds.shape[1], device=kinds.device).expand_as(kinds)
        by_kind = self._grammatical(kinds, position) if self._is_strict else self._any(position)
        by_symbol = torch.stack(by_kind, dim=-1)[..., self.kinds]
        at_limit = (position >= self._max_length).unsqueeze(-1)
        allowed = torch.where(at_limit, self.kinds == STOP, by_symbol)
        symbol_counts = len(self.symbols.fixed) + quantity_counts.unsqueeze(1)
        exists = torch.arange(self.size, device=kinds.device) < symbol_counts
        return allowed & exists.unsqueeze(1)

    def _any(self, position: Tensor) -> list[Tensor]:
        always = position >= 0
        brackets = always if self._notation == "infix" else ~always
        return [always, brackets, brackets, position > 0, always]

    def _grammatical(self, kinds: Tensor, position: Tensor) -> list[Tensor]:
        """Return a mask [rows, steps + 1] for each of OPERATOR, OPEN, CLOSE, STOP and LEAF."""

        def count(kind: int) -> Tensor:
            return (kinds == kind).cumsum(dim=1)

        never = position < 0
        if self._notation == "infix":
            wants_operand = (kinds == OPERATOR) | (kinds == OPEN)
            is_nested = count(OPEN) - 1 > count(CLOSE)
            may_close, may_stop = ~wants_operand & is_nested, ~wants_operand & ~is_nested
            return [~wants_operand, wants_operand, may_close, may_stop, wants_operand]
        values = count(LEAF) - count(OPERATOR)
        if self._notation == "postfix":
            leaf_fits = position + 1 + values <= self._max_length
            return [values >= 2, never, never, values == 1, leaf_fits]
        missing = 1 - values
        operator_fits = position + 2 + missing <= self._max_length
        return [(missing > 0) & operator_fits, never, never, missing <= 0, missing > 0]
