"""FixMatch (Sohn et al., 2020), with an equation in the place of a class."""

import math

from pydantic import Field
from torch import Tensor

from usm.config import settings
from usm.nn.solver import Solver
from usm.training.unlabeled import Step, UnlabeledBatch, UnlabeledLoss


class FixMatch(UnlabeledLoss):
    """Where the student is sure of an equation for the text, it learns it for a perturbed text."""

    class Options(settings.Options):
        threshold: float = Field(default=0.95, gt=0, le=1)  # of the whole equation's probability
        noise: float = Field(default=0.15, ge=0, lt=1)

    def forward(self, model: Solver, batch: UnlabeledBatch, step: Step) -> Tensor:
        least = math.log(self.options.threshold)
        sure = [
            [(tokens, 1.0) for tokens, log_prob in beam if log_prob >= least]
            for beam in batch.search(model, beam_size=1)
        ]
        step.log(accepted=sum(map(len, sure)) / len(sure))
        return batch.relabeled(sure).perturbed(self.options.noise).cross_entropy(model)
