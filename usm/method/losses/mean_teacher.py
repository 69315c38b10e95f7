"""Mean Teacher (Tarvainen and Valpola, 2017), with a beam's equations in the place of classes."""

import copy
import math
from typing import Any

from pydantic import Field
from torch import Tensor

from usm.config import settings
from usm.nn.solver import Solver
from usm.training.unlabeled import Step, UnlabeledBatch, UnlabeledLoss


class MeanTeacher(UnlabeledLoss):
    """On a perturbed text, the student matches the probabilities of its own moving average."""

    class Options(settings.Options):
        decay: float = Field(default=0.99, ge=0, le=1)
        ramp_up: float = Field(default=0.25, gt=0, le=1)  # share of the steps
        beam_size: int = Field(default=3, ge=1, le=100)
        noise: float = Field(default=0.15, ge=0, lt=1)

    def __init__(self, options: Any, model: Solver) -> None:
        super().__init__(options, model)
        self.teacher = copy.deepcopy(model).requires_grad_(False)

    def forward(self, model: Solver, batch: UnlabeledBatch, step: Step) -> Tensor:
        beams = batch.search(self.teacher, self.options.beam_size)
        targets = [[(tokens, math.exp(log_prob)) for tokens, log_prob in beam] for beam in beams]
        log_probs, wanted = batch.relabeled(targets).perturbed(self.options.noise).log_probs(model)
        errors = (log_probs.exp() - wanted).square() * (wanted > 0)
        ramp = min(1, step.number / (self.options.ramp_up * step.total))
        return math.exp(-5 * (1 - ramp) ** 2) * errors.sum(dim=1)

    def after_step(self, model: Solver, step: Step) -> None:
        decay = min(self.options.decay, 1 - 1 / (step.number + 2))  # a plain mean at first
        for average, weight in zip(self.teacher.parameters(), model.parameters(), strict=True):
            average.lerp_(weight, 1 - decay)
