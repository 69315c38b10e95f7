"""All that is needed to build a solver again, here or in another process.

An exported model has a spec too, so torch is imported only where it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

from usm.config.registry import SOLVERS
from usm.config.settings import SolverSettings
from usm.data.text.problem import MAX_QUANTITIES, Example, Problem
from usm.equations.notation import leaf_of, to_tokens
from usm.equations.rearrange import rearranged
from usm.equations.tree import OPERATORS, UNKNOWNS, Expression, Number, Operation, unknowns_in
from usm.errors import EquationError, SettingsError
from usm.nn.encoders.cues import word_cues
from usm.nn.vocabulary import Vocabulary

if TYPE_CHECKING:
    from torch import Tensor, nn

    from usm.nn.pretrained.checkpoint import Pretrained
    from usm.nn.solver import Solver


@dataclass(frozen=True)
class SolverSpec:
    """Without `weights`, the solver starts from `pretrained` if it has one, else at random.

    `frozen` are the weights of the encoder that `solver.features` names.
    """

    settings: SolverSettings
    vocabulary: Vocabulary
    weights: bytes | None = None
    pretrained: Pretrained | None = None
    frozen: bytes | None = None

    @property
    def kind(self) -> type[Solver]:
        kind: type[Solver] = SOLVERS.load(self.settings.name)
        return kind

    def build(self) -> Solver:
        from usm.nn.pretrained.features import FeatureProjection

        solver = self.kind(self.settings, self.vocabulary)
        if self.pretrained:
            solver.start_from(self.pretrained)
        load_weights(solver, self.weights)
        for module in solver.modules():
            if isinstance(module, FeatureProjection):
                module.frozen = self.frozen
        return solver

    def with_words(self, problems: Sequence[Problem], min_count: int | None = None) -> SolverSpec:
        """Add these problems' frequent words and cues to the vocabulary.

        With cues, a word counts once per problem: a name that one problem repeats is of no use.
        """
        settings, vocabulary = self.settings, self.vocabulary
        min_count = min_count or settings.min_word_count
        if self.kind.is_pretrained:
            return self
        texts = (set(problem.words) if settings.cues else problem.words for problem in problems)
        if settings.cues:
            cues = (chain.from_iterable(word_cues(problem)) for problem in problems)
            vocabulary = vocabulary.with_cues(cues, min_count)
        return replace(self, vocabulary=vocabulary.with_words(texts, min_count))

    def with_constants(self, constants: Iterable[str]) -> SolverSpec:
        """Add these constants to the vocabulary. Any weights get rows of zeros for them."""
        known = self.vocabulary.constants
        if not self.vocabulary.has_systems:
            constants = [constant for constant in constants if constant not in UNKNOWNS]
        combined = tuple(dict.fromkeys((*known, *constants)))
        added = len(combined) - len(known)

        def grow(name: str, old: Tensor, new: Tensor) -> list[Tensor]:
            if new.shape != (len(old) + added, *old.shape[1:]):
                raise SettingsError(
                    f"solver.name={self.settings.name} cannot take on new constants, for the shape "
                    f"of its {name}. Raise solver.min_constant_count, or unset training.start_from."
                )
            # Constants have the last rows, except that a sequence decoder's slots follow them.
            has_slots = len(old) >= len(known) + MAX_QUANTITIES
            end = len(old) - MAX_QUANTITIES if has_slots else len(old)
            return [old[:end], old.new_zeros(added, *old.shape[1:]), old[end:]]

        return self._grown(replace(self.vocabulary, constants=combined), grow)

    def with_operators(self, operators: Iterable[str]) -> SolverSpec:
        """Add these operators, if the solver can write them. Any weights get new rows for them."""
        combined = tuple(dict.fromkeys((*self.vocabulary.operators, *operators)))
        if combined == self.vocabulary.operators or not self.kind.writes_school_operators:
            return self
        vocabulary = replace(self.vocabulary, operators=combined)
        grown = self._grown(vocabulary, lambda _, old, new: [old, new[len(old) :]])
        return grown.with_constants(UNKNOWNS)

    def _grown(
        self, vocabulary: Vocabulary, grow: Callable[[str, Tensor, Tensor], list[Tensor]]
    ) -> SolverSpec:
        """`grow` gives a tensor's blocks of rows, from its name, its old value and a fresh one."""
        import safetensors.torch
        import torch

        grown = replace(self, vocabulary=vocabulary)
        if self.weights is None or vocabulary == self.vocabulary:
            return grown
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            before, after = (
                replace(spec, weights=None).build().state_dict() for spec in (self, grown)
            )
        state = safetensors.torch.load(self.weights)
        for name, new in after.items():
            if name not in before or new.shape != before[name].shape:
                state[name] = torch.cat(grow(name, state.get(name, new[:0]), new))
        return replace(grown, weights=safetensors.torch.save(state))

    def trained(self, weights: bytes) -> SolverSpec:
        return replace(self, weights=weights, pretrained=None)

    @property
    def without_frozen_encoder(self) -> SolverSpec:
        """The spec without the frozen encoder, for a worker whose problems carry its vectors."""
        return replace(self, frozen=None)

    def wording_of(self, example: Example) -> Expression:
        """A solver without unknowns learns a linear equation in one of them as an expression."""
        equation = example.equation
        if isinstance(equation, Operation) and equation.operator == "=":
            with suppress(EquationError):  # a teacher's beam may have no solution
                if not self.vocabulary.has_systems and len(unknowns_in(equation)) == 1:
                    return rearranged(equation, example.problem.values, may_repeat=True) or equation
        return equation

    def obstacle(self, example: Example) -> str | None:
        """Say why this solver could never write the example's equation, if it could not."""
        tokens = to_tokens(self.wording_of(example), self.kind.notation)
        if not example.problem.quantities:
            return "the text has no quantity"
        needed = set(tokens).intersection(OPERATORS).difference(self.vocabulary.operators)
        if needed and not self.kind.writes_school_operators:
            return f"solver.name={self.settings.name} writes only + - * / ^, and no unknowns"
        if len(tokens) > self.settings.max_length * (2 if "=" in tokens else 1):
            return "the equation is longer than solver.max_length"
        constants = {token for token in tokens if isinstance(leaf_of(token), Number)}
        if not constants <= set(self.vocabulary.constants):
            return "the equation has a constant rarer than solver.min_constant_count"
        if needed:
            return "the equation has an operator rarer than solver.min_constant_count"
        return self.kind.refusal(self.settings, self.vocabulary, example.problem)


def dump_weights(module: nn.Module) -> bytes:
    import safetensors.torch

    state = module.state_dict()
    return safetensors.torch.save({name: state[name].cpu().contiguous().clone() for name in state})


def load_weights(module: nn.Module, weights: bytes | None) -> None:
    import safetensors.torch

    if weights is not None:
        module.load_state_dict(safetensors.torch.load(weights))
