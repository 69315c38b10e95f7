"""What a loss on the unlabeled problems is given, and what it must define."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from usm.config.registry import LOSSES
from usm.config.settings import LossSettings, Options
from usm.data.augmentation.masking import masked
from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.errors import SettingsError
from usm.nn.solver import Candidate, Solver

WeightedEquations = Sequence[tuple[Tokens, float]]


@dataclass(frozen=True)
class Step:
    """`number` counts from 0, over one student's `total` steps."""

    number: int
    total: int
    logged: dict[str, list[float]] = field(default_factory=dict)  # private: the epoch's so far

    def log(self, **values: float | Tensor) -> None:
        """Each epoch's mean goes to MLflow."""
        for name, value in values.items():
            number = value.detach().float().mean().item() if isinstance(value, Tensor) else value
            self.logged.setdefault(name, []).append(float(number))


@dataclass(frozen=True)
class UnlabeledBatch:
    """One worker's share of a step's selected problems, and each one's weighted equations."""

    problems: Sequence[Problem]
    pseudo_labels: Sequence[WeightedEquations]

    def perturbed(self, noise: float) -> "UnlabeledBatch":
        """Hide each word with this probability."""
        problems = []
        for problem in self.problems:
            # Torch's generator is seeded by epoch, so a resumed training draws the same.
            draws = torch.rand(len(problem.words)).tolist()
            places = {place for place, draw in enumerate(draws) if draw < noise}
            problems.append(masked(problem, places))
        return replace(self, problems=problems)

    def relabeled(self, pseudo_labels: Sequence[WeightedEquations]) -> "UnlabeledBatch":
        return replace(self, pseudo_labels=pseudo_labels)

    def log_probs(self, model: Solver) -> tuple[Tensor, Tensor]:
        """Return the equations' log-probabilities and their weights: two of [problems, most].

        Both are 0 where a problem has no more equations.
        """
        device = next(model.parameters()).device
        labeled = zip(self.problems, self.pseudo_labels, strict=True)
        terms = [(problem, *pair) for problem, pairs in labeled for pair in pairs]
        counts = torch.tensor(list(map(len, self.pseudo_labels)), device=device)
        is_term = torch.arange(max(map(len, self.pseudo_labels)), device=device) < counts[:, None]
        zeros = torch.zeros(is_term.shape, device=device)
        if not terms:
            return zeros, zeros
        problems, equations, weights = zip(*terms, strict=True)
        log_probs = zeros.masked_scatter(is_term, model.log_prob(problems, equations))
        return log_probs, zeros.masked_scatter(is_term, zeros.new_tensor(weights))

    def cross_entropy(self, model: Solver) -> Tensor:
        """Return [problems]. With the round's own pseudo-labels, this is Eq. 8."""
        log_probs, weights = self.log_probs(model)
        return -(weights * log_probs).sum(dim=1)

    def search(self, model: Solver, beam_size: int) -> list[list[Candidate]]:
        """Return the model's own equations, found without dropout or gradients."""
        was_training = model.training
        with torch.no_grad():
            beams = model.eval().search(self.problems, beam_size)
        model.train(was_training)
        return beams


class UnlabeledLoss(nn.Module, ABC):
    """Each student gets a new one. Its `state_dict` is part of every checkpoint."""

    Options: ClassVar[type[Options]] = Options

    def __init__(self, options: Any, model: Solver) -> None:
        super().__init__()
        self.options = options

    @abstractmethod
    def forward(self, model: Solver, batch: UnlabeledBatch, step: Step) -> Tensor:
        """Return each problem's loss: [problems]."""

    def after_step(self, model: Solver, step: Step) -> None:
        """Called on every worker, without gradients, once the weights have been updated."""


def build_loss(settings: LossSettings, model: Any) -> UnlabeledLoss:
    loss: UnlabeledLoss = LOSSES.build(settings.name, settings.options, model)
    if any(module is model for module in loss.modules()):
        raise SettingsError(
            f"loss.name={settings.name} keeps the model as an attribute. Keep a `copy.deepcopy` "
            "of it, or use the one that `forward` is given."
        )
    return loss
