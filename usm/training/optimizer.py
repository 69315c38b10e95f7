"""The optimizer and its learning-rate schedule."""

import torch
from torch import nn

from usm.config.settings import TrainingSettings
from usm.training.job import TrainingJob


def make_optimizer(model: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    by_rate: dict[float, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        by_rate.setdefault(_highest_rate(name, settings), []).append(parameter)
    groups = [{"params": parameters, "highest": rate} for rate, parameters in by_rate.items()]
    return torch.optim.Adam(groups, weight_decay=settings.weight_decay, fused=True)


def _highest_rate(name: str, settings: TrainingSettings) -> float:
    """Weights under a `backbone` are pretrained, and would be wrecked at the others' rate."""
    if ".backbone." in name:
        return settings.pretrained_learning_rate
    if ".features." in f".{name}":
        return settings.feature_learning_rate or settings.learning_rate
    return settings.learning_rate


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
