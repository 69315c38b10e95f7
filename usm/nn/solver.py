"""What a solver is: two methods. Every loss and every score is written against them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from usm.config.settings import Options, SolverSettings
from usm.data.text.problem import Example, Problem
from usm.equations.notation import Notation, Tokens, to_tokens
from usm.equations.tree import Expression
from usm.nn.beam import Candidate as Candidate
from usm.nn.pretrained.checkpoint import Pretrained
from usm.nn.vocabulary import Vocabulary


class Solver(nn.Module, ABC):
    """Equations are tokens in the solver's `notation`. Every problem has at least one quantity."""

    notation: ClassVar[Notation]
    is_pretrained: ClassVar[bool] = False
    writes_school_operators: ClassVar[bool] = False  # that is, all `vocabulary.operators`
    Options: ClassVar[type[Options]] = Options

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary
        self.options: Any = self.Options.model_validate(settings.options)

    @abstractmethod
    def log_prob(self, problems: Sequence[Problem], equations: Sequence[Tokens]) -> Tensor:
        """Return log P(equation | problem) for each pair: [pairs]."""

    @abstractmethod
    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        """Return up to `beam_size` equations for each problem, the most probable first."""

    # Most solvers need not override the methods below.

    @classmethod
    def targets(cls, equations: Sequence[Expression]) -> list[Tokens]:
        """Return what to learn for each of a set of labeled equations."""
        return [to_tokens(equation, cls.notation) for equation in equations]

    @classmethod
    def extras(
        cls, settings: SolverSettings, examples: Sequence[Example], phrases: str
    ) -> dict[str, Any]:
        """Return, as JSON values, what to save with the model as `vocabulary.extras`."""
        return {}

    @classmethod
    def refusal(
        cls, settings: SolverSettings, vocabulary: Vocabulary, problem: Problem
    ) -> str | None:
        """Say why the solver cannot read this problem, if it cannot."""
        return None

    def start_from(self, pretrained: Pretrained) -> None:
        """Take a pretrained encoder's weights. Called before training, where `is_pretrained`."""


@torch.no_grad()
def ranked(
    solver: Solver, problems: Sequence[Problem], equations: Sequence[Sequence[Tokens]]
) -> list[list[Candidate]]:
    """Score each problem's distinct equations, and sort them as `search` does."""
    distinct = [list(dict.fromkeys(beam)) for beam in equations]
    repeated = [problem for problem, beam in zip(problems, distinct, strict=True) for _ in beam]
    flat = [tokens for beam in distinct for tokens in beam]
    scores = iter(solver.log_prob(repeated, flat).tolist() if flat else [])
    beams = [[Candidate(tokens, next(scores)) for tokens in beam] for beam in distinct]
    return [sorted(beam, key=lambda candidate: -candidate.log_prob) for beam in beams]
