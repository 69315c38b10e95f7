"""What a solver is: two methods. Every loss and every score is written against them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from usm.data.problem import Problem
from usm.equations.notation import Notation, Tokens
from usm.settings import SolverSettings
from usm.solvers.vocabulary import Vocabulary


class Candidate(NamedTuple):
    tokens: Tokens
    log_prob: float


class Solver(nn.Module, ABC):
    """Equations are tokens in the solver's `notation`. Every problem has at least one quantity."""

    notation: ClassVar[Notation]

    def __init__(self, settings: SolverSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary

    @abstractmethod
    def log_prob(self, problems: Sequence[Problem], equations: Sequence[Tokens]) -> Tensor:
        """Return log P(equation | problem) for each pair: [pairs]."""

    @abstractmethod
    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        """Return up to `beam_size` equations for each problem, the most probable first."""
