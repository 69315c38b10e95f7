"""The training loop. It runs alone or as one of several workers, and knows nothing of Ray."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from usm.errors import SettingsError
from usm.hashing import derive_seed
from usm.nn.precision import mixed_products
from usm.nn.spec import dump_weights, load_weights
from usm.observer import Progress
from usm.storage.location import Files
from usm.training import checkpoint
from usm.training.batches import Batch, Parts, epoch_steps, share_of
from usm.training.job import Trained, TrainingJob
from usm.training.optimizer import make_optimizer, set_rate

_MAX_GRADIENT_NORM = 5.0
_CHECKPOINTS = 8  # in one training


class Worker:
    """The loop's surroundings: by default, one process, with its checkpoints in `file`."""

    rank = 0
    count = 1

    def __init__(
        self,
        device: torch.device,
        report: Callable[[Progress], None],
        file: checkpoint.CheckpointFile | None = None,
    ) -> None:
        self.device, self.report, self._file = device, report, file

    def wrap(self, module: nn.Module) -> nn.Module:
        """Return a module whose gradients are averaged over the workers."""
        return module

    def total(self, values: Tensor) -> Tensor:
        """Sum over the workers."""
        return values

    def load(self) -> Files | None:
        return self._file.read() if self._file else None

    def save(self, pack: Callable[[], Files]) -> None:
        """Every worker calls this at the same epochs, the last one included."""
        if self._file:
            self._file.write(pack())


class Loss(nn.Module):
    """The whole loss in one `forward`, as DistributedDataParallel needs."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        """Return each part's cross-entropy, which for the selected examples is Eq. 8: [parts]."""
        log_probs: Tensor = self.model.log_prob(batch.sources, batch.targets)
        if len(batch.targets) > len(batch.weights):
            log_probs = log_marginals(log_probs, batch.log_priors)
        return -log_probs @ log_probs.new_tensor(batch.weights)


def log_marginals(log_probs: Tensor, log_priors: Sequence[Sequence[float]]) -> Tensor:
    """Sum prior times probability over each run of targets: [targets] -> [runs]."""
    width = max(map(len, log_priors))
    priors = log_probs.new_tensor([[*row, *[-math.inf] * (width - len(row))] for row in log_priors])
    scores = torch.zeros_like(priors).masked_scatter(priors.isfinite(), log_probs)
    return (scores + priors).logsumexp(dim=1)


def train(job: TrainingJob, worker: Worker) -> Trained:
    settings = job.settings
    torch.manual_seed(derive_seed(job.seed, "weights"))
    model = job.build().to(worker.device)
    optimizer = make_optimizer(model, settings)
    kept, history, device = Trained(b"", [], worker.device.type)
    if saved := worker.load():
        load_weights(model, saved["weights.safetensors"])
        checkpoint.restore_optimizer(optimizer, saved)
        kept, history, _ = checkpoint.progress_in(saved)
    objective = worker.wrap(Loss(model))
    for epoch in range(len(history), settings.epochs):
        with mixed_products() if settings.mixed_precision else nullcontext():
            losses = _run_epoch(job, epoch, objective, optimizer, worker)
        if job.valid:
            losses["valid_loss"] = _valid_loss(job, model, worker)
        history.append(losses)
        worker.report(Progress((epoch + 1) * job.steps_per_epoch, losses))
        if (
            job.keep_best_epoch
            and job.valid
            and losses is min(history, key=lambda epoch_losses: epoch_losses["valid_loss"])
        ):
            kept = dump_weights(model)
        if (settings.epochs - epoch - 1) % math.ceil(settings.epochs / _CHECKPOINTS) == 0:
            worker.save(partial(checkpoint.pack, model, optimizer, Trained(kept, history, device)))
    return Trained(kept or dump_weights(model), history, device)


def backward(
    objective: nn.Module, parts: Parts, weights: Sequence[float], worker: Worker
) -> Tensor:
    """Leave the whole step's gradient on every worker. Return this worker's share of the losses.

    `weights` are the streams'.
    """
    losses: Tensor = objective(share_of(parts, worker.rank, worker.count))
    weighted = (weight * loss for weight, loss in zip(weights, losses[1:], strict=True))
    # The workers' gradients are averaged, and the shares should be summed.
    torch.autograd.backward(sum(weighted, losses[0]) * worker.count)
    return losses.detach()


def _run_epoch(
    job: TrainingJob,
    epoch: int,
    objective: nn.Module,
    optimizer: torch.optim.Optimizer,
    worker: Worker,
) -> dict[str, float]:
    torch.manual_seed(derive_seed(job.seed, "dropout", epoch, worker.rank))
    objective.train()
    sums = torch.zeros(1 + len(job.streams), device=worker.device)
    weights = [stream.weight for stream in job.streams]
    for step, parts in enumerate(epoch_steps(job, epoch), start=1):
        set_rate(optimizer, job, epoch * job.steps_per_epoch + step - 1)
        optimizer.zero_grad()
        sums += backward(objective, parts, weights, worker)
        nn.utils.clip_grad_norm_(objective.parameters(), _MAX_GRADIENT_NORM)
        optimizer.step()
        worker.report(Progress(epoch * job.steps_per_epoch + step))
    loss, unlabeled_loss, *others = (worker.total(sums) / job.steps_per_epoch).tolist()
    if not math.isfinite(loss + unlabeled_loss + sum(others)):
        raise SettingsError(
            f"Training diverged in epoch {epoch + 1}. Lower training.learning_rate."
        )
    losses = {"loss": loss} | ({"unlabeled_loss": unlabeled_loss} if job.selected else {})
    return losses | {
        f"{stream.name}_loss": value for stream, value in zip(job.others, others, strict=True)
    }


@torch.no_grad()
def _valid_loss(job: TrainingJob, model: nn.Module, worker: Worker) -> float:
    objective = Loss(model).eval()
    total = torch.zeros((), device=worker.device)
    for start in range(0, len(job.valid), 128):
        examples = job.valid[start : start + 128]
        batch = share_of([examples, []], worker.rank, worker.count)
        total += objective(batch)[0] * sum(example.length for example in examples)
    return float(worker.total(total)) / sum(example.length for example in job.valid)
