"""The optimizer and its learning-rate schedule."""

import torch
from torch import nn

from usm.config.settings import TrainingSettings
from usm.training.job import TrainingJob

_MUON_DECAY = 0.1
_NARROWEST = 8


def make_optimizer(model: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    """A module may have `learning_rates`, which gives those of its weights that have their own."""
    own: dict[nn.Parameter, float] = {}
    for module in model.modules():
        if callable(rates := getattr(module, "learning_rates", None)):
            own |= rates(settings)
    matrices = _layer_matrices(model) if settings.optimizer == "muon" else []
    matrices = [matrix for matrix in matrices if matrix not in own]
    of_muon = set(matrices)
    by_rate: dict[float, list[nn.Parameter]] = {}
    for parameter in (each for each in model.parameters() if each.requires_grad):
        if parameter not in of_muon:
            by_rate.setdefault(own.get(parameter, settings.learning_rate), []).append(parameter)
    groups = [{"params": parameters, "highest": rate} for rate, parameters in by_rate.items()]
    adam = torch.optim.Adam(groups, weight_decay=settings.weight_decay, fused=True)
    if not matrices:
        return adam
    group = {"params": matrices, "highest": settings.learning_rate}
    # At Adam's size of step, so that one rate serves both.
    muon = torch.optim.Muon([group], weight_decay=_MUON_DECAY, adjust_lr_fn="match_rms_adamw")
    return _AdamAndMuon(adam, muon)


def _layer_matrices(model: nn.Module) -> list[nn.Parameter]:
    """Embeddings and the narrow layers that give scores are better left to Adam."""
    layers = (layer for layer in model.modules() if isinstance(layer, nn.Linear | nn.RNNBase))
    weights = (weight for layer in layers for weight in layer.parameters() if weight.requires_grad)
    return [weight for weight in weights if weight.ndim == 2 and min(weight.shape) >= _NARROWEST]


class _AdamAndMuon(torch.optim.Optimizer):
    """Holds the groups and the state of both, so that schedules and checkpoints see one."""

    def __init__(self, adam: torch.optim.Adam, muon: torch.optim.Muon) -> None:
        super().__init__([*adam.param_groups, *muon.param_groups], {})
        self._adam, self._muon = adam, muon

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        # Loading a checkpoint replaces the groups and the state.
        *self._adam.param_groups, matrices = self.param_groups
        self._muon.param_groups = [matrices]
        for optimizer in (self._adam, self._muon):
            optimizer.state = self.state
            optimizer.step()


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
