"""The training loop. It runs alone or as one of several workers, and knows nothing of Ray."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from operator import itemgetter
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from usm.errors import SettingsError
from usm.hashing import derive_seed
from usm.nn.precision import mixed_products
from usm.nn.spec import dump_weights
from usm.observer import Progress
from usm.storage.location import Files
from usm.training import checkpoint
from usm.training.batches import Batch, Parts, epoch_steps, share_of
from usm.training.job import Trained, TrainingExample, TrainingJob
from usm.training.optimizer import make_optimizer, set_rate
from usm.training.unlabeled import Step, UnlabeledBatch, UnlabeledLoss, build_loss

_MAX_GRADIENT_NORM = 5.0
_CHECKPOINTS = 8  # in one training
_VALID_LOSS = itemgetter("valid_loss")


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

    def __init__(self, model: Any, unlabeled: UnlabeledLoss | None = None) -> None:
        super().__init__()
        self.model, self.unlabeled = model, unlabeled

    def forward(self, batch: Batch, selected: tuple[UnlabeledBatch, Step] | None = None) -> Tensor:
        """Return each part's cross-entropy, which for the selected examples is Eq. 8: [parts].

        With `selected`, the unlabeled loss, summed over those problems, stands in the second part.
        """
        log_probs: Tensor = self.model.log_prob(batch.sources, batch.targets)
        if len(batch.targets) > len(batch.weights):
            log_probs = log_marginals(log_probs, batch.log_priors)
        losses = -log_probs @ log_probs.new_tensor(batch.weights)
        if selected and self.unlabeled is not None and (count := len(selected[0].problems)):
            by_problem = self.unlabeled(self.model, *selected)
            if getattr(by_problem, "shape", None) != (count,):
                raise SettingsError(
                    f"{type(self.unlabeled).__name__}.forward, for loss.name, must return a tensor "
                    "with one number for each problem, and not their sum or mean."
                )
            losses = torch.cat([losses[:1], by_problem.sum().unsqueeze(0), losses[2:]])
        return losses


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
    unlabeled = build_loss(job.loss, model).to(worker.device) if job.loss else None
    loss = Loss(model, unlabeled)
    optimizer = make_optimizer(loss, settings)
    kept, history, device = Trained(b"", [], worker.device.type)
    if saved := worker.load():
        checkpoint.restore(model, unlabeled, optimizer, saved)
        kept, history, _ = checkpoint.progress_in(saved)
    objective = worker.wrap(loss)
    for epoch in range(len(history), settings.epochs):
        with mixed_products() if settings.mixed_precision else nullcontext():
            losses = _run_epoch(job, epoch, loss, objective, optimizer, worker)
        if job.valid:
            losses["valid_loss"] = _valid_loss(job, model, worker)
        history.append(losses)
        worker.report(Progress((epoch + 1) * job.steps_per_epoch, losses))
        if job.keep_best_epoch and job.valid and losses is min(history, key=_VALID_LOSS):
            kept = dump_weights(model)
        if (settings.epochs - epoch - 1) % math.ceil(settings.epochs / _CHECKPOINTS) == 0:
            so_far = Trained(kept, history, device)
            worker.save(partial(checkpoint.pack, model, unlabeled, optimizer, so_far))
    return Trained(kept or dump_weights(model), history, device)


def backward(
    objective: nn.Module,
    parts: Parts,
    weights: Sequence[float],
    worker: Worker,
    step: Step | None = None,
) -> Tensor:
    """Leave the whole step's gradient on every worker. Return this worker's share of the losses.

    `weights` are the streams'. With a `step`, the selected examples go to the unlabeled loss.
    """
    if step is None:
        losses: Tensor = objective(share_of(parts, worker.rank, worker.count))
    else:
        labeled, selected, *others = parts
        batch = share_of([labeled, [], *others], worker.rank, worker.count)
        losses = objective(batch, (_unlabeled(selected[worker.rank :: worker.count]), step))
        tokens = sum(example.length for example in selected)
        losses = losses / losses.new_tensor([1, tokens, *[1] * len(others)])
    weighted = (weight * loss for weight, loss in zip(weights, losses[1:], strict=True))
    # The workers' gradients are averaged, and the shares should be summed.
    torch.autograd.backward(sum(weighted, losses[0]) * worker.count)
    return losses.detach()


def _unlabeled(examples: Sequence[TrainingExample]) -> UnlabeledBatch:
    labels = [list(zip(example.targets, example.weights, strict=True)) for example in examples]
    return UnlabeledBatch([example.source for example in examples], labels)


def _run_epoch(
    job: TrainingJob,
    epoch: int,
    loss: Loss,
    objective: nn.Module,
    optimizer: torch.optim.Optimizer,
    worker: Worker,
) -> dict[str, float]:
    """`objective` is `loss`, as the worker has wrapped it."""
    torch.manual_seed(derive_seed(job.seed, "dropout", epoch, worker.rank))
    objective.train()
    sums = torch.zeros(1 + len(job.streams), device=worker.device)
    weights = [stream.weight for stream in job.streams]
    logged: dict[str, list[float]] = {}
    for number, parts in enumerate(epoch_steps(job, epoch), start=epoch * job.steps_per_epoch):
        step = Step(number, job.steps, logged)
        set_rate(optimizer, job, number)
        optimizer.zero_grad()
        sums += backward(objective, parts, weights, worker, step if job.loss else None)
        nn.utils.clip_grad_norm_(objective.parameters(), _MAX_GRADIENT_NORM)
        optimizer.step()
        if loss.unlabeled is not None:
            with torch.no_grad():
                loss.unlabeled.after_step(loss.model, step)
        worker.report(Progress(number + 1))
    means = (worker.total(sums) / job.steps_per_epoch).tolist()
    if not math.isfinite(sum(means)):
        cure = f", or check loss.name={job.loss.name}" if job.loss else ""
        raise SettingsError(
            f"Training diverged in epoch {epoch + 1}. Lower training.learning_rate{cure}."
        )
    names = ["loss", "unlabeled_loss", *(f"{stream.name}_loss" for stream in job.others)]
    losses = dict(zip(names, means, strict=True))
    if not job.selected:
        del losses["unlabeled_loss"]
    return losses | {f"unlabeled/{name}": fmean(values) for name, values in logged.items()}


@torch.no_grad()
def _valid_loss(job: TrainingJob, model: nn.Module, worker: Worker) -> float:
    objective = Loss(model).eval()
    total = torch.zeros((), device=worker.device)
    for start in range(0, len(job.valid), 128):
        examples = job.valid[start : start + 128]
        batch = share_of([examples, []], worker.rank, worker.count)
        total += objective(batch)[0] * sum(example.length for example in examples)
    return float(worker.total(total)) / sum(example.length for example in job.valid)
