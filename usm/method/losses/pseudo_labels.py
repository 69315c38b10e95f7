"""Learning the round's pseudo-labels: from the problems as they are, or through noise."""

from pydantic import Field
from torch import Tensor

from usm.config import settings
from usm.nn.solver import Solver
from usm.training.unlabeled import Step, UnlabeledBatch, UnlabeledLoss


class PseudoLabels(UnlabeledLoss):
    """Eq. 8. The training loop gets the same from the labeled problems' pass, which is quicker."""

    def forward(self, model: Solver, batch: UnlabeledBatch, step: Step) -> Tensor:
        return batch.cross_entropy(model)


class NoisyStudent(UnlabeledLoss):
    """After Xie et al. (2020): the teacher read the whole text, and the student reads less."""

    class Options(settings.Options):
        noise: float = Field(default=0.15, ge=0, lt=1)

    def forward(self, model: Solver, batch: UnlabeledBatch, step: Step) -> Tensor:
        return batch.perturbed(self.options.noise).cross_entropy(model)
