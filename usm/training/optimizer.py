"""The optimizer and its learning-rate schedule."""

import torch
from torch import nn

from usm.config.settings import TrainingSettings
from usm.training.job import TrainingJob
from usm.training.muon import AdamWithMuon, layer_matrices


def make_optimizer(model: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    """A module may have `learning_rates`, which gives those of its weights that have their own."""
    special: dict[nn.Parameter, float] = {}
    for module in model.modules():
        if callable(rates := getattr(module, "learning_rates", None)):
            special |= rates(settings)
    matrices = layer_matrices(model) if settings.optimizer == "muon" else set()
    alike: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for parameter in (weight for weight in model.parameters() if weight.requires_grad):
        rate = special.get(parameter, settings.learning_rate)
        alike.setdefault((rate, parameter in matrices), []).append(parameter)
    groups = [
        {"params": parameters, "highest": rate, "muon": is_matrix}
        for (rate, is_matrix), parameters in alike.items()
    ]
    kind = AdamWithMuon if matrices else torch.optim.Adam
    return kind(groups, weight_decay=settings.weight_decay, fused=True)


def set_rate(optimizer: torch.optim.Optimizer, job: TrainingJob, step: int) -> None:
    """`step` counts from 0 over the whole training."""
    settings = job.settings
    if step < settings.warmup * job.steps:
        factor = min(1.0, (step + 1) / (settings.warmup * job.steps))
    elif settings.schedule == "linear":
        factor = (1 - step / job.steps) / (1 - settings.warmup)
    else:
        factor = 0.5 ** (4 * (step // job.steps_per_epoch) // settings.epochs)
    for group in optimizer.param_groups:
        group["lr"] = group["highest"] * factor
