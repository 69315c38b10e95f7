"""The state from which an interrupted training goes on exactly as it would have."""

import json

import safetensors.torch
import torch

from usm.solvers.blueprint import dump_weights
from usm.storage import Files
from usm.training.job import Trained


def pack(model: torch.nn.Module, optimizer: torch.optim.Optimizer, so_far: Trained) -> Files:
    """`so_far.weights` are the best epoch's, or empty where the last epoch is the one to keep."""
    moments = {
        f"{index}.{name}": value.cpu()
        for index, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }
    return {
        "weights.safetensors": dump_weights(model),
        "optimizer.safetensors": safetensors.torch.save(moments),
        "history.json": json.dumps(so_far.history).encode(),
    } | ({"best.safetensors": so_far.weights} if so_far.weights else {})


def restore_optimizer(optimizer: torch.optim.Optimizer, checkpoint: Files) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in safetensors.torch.load(checkpoint["optimizer.safetensors"]).items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = value.clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def progress_in(checkpoint: Files) -> Trained:
    """Return what `pack` was given as `so_far`."""
    return Trained(checkpoint.get("best.safetensors", b""), json.loads(checkpoint["history.json"]))


def outcome(checkpoint: Files) -> Trained:
    best, history = progress_in(checkpoint)
    return Trained(best or checkpoint["weights.safetensors"], history)
