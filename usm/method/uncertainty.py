"""Model uncertainty by Monte Carlo dropout."""

from collections.abc import Sequence

import torch
from torch import Tensor

from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.nn.encoders.recurrent import RecurrentStack
from usm.nn.solver import Solver


@torch.no_grad()
def dropout_passes(
    solver: Solver, problems: Sequence[Problem], equations: Sequence[Tokens], passes: int
) -> Tensor:
    """Return the same equations' log-probabilities under fresh dropout: [passes, pairs]."""
    solver.train()
    try:
        return torch.stack([solver.log_prob(problems, equations) for _ in range(passes)])
    finally:
        solver.eval()


def round_passes(solver: Solver) -> None:
    """Make its dropout passes quicker, and slightly less exact. Its decoding stays as it is."""
    for module in solver.modules():
        if isinstance(module, RecurrentStack):
            module.round_dropout_passes()


def mean_and_variance(log_probs: Tensor) -> tuple[Tensor, Tensor]:
    """Eqs. 2 and 3: [passes, pairs] -> two of [pairs].

    The variance is taken about the mean, in float64: as printed, Eq. 3 can round to below zero.
    """
    probabilities = log_probs.double().exp()
    mean = probabilities.mean(dim=0)
    return mean, (probabilities - mean).square().mean(dim=0)
