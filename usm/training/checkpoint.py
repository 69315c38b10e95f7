"""The state from which an interrupted training goes on exactly as it would have."""

import io
import json
from zipfile import BadZipFile, ZipFile

import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer

from usm.nn.spec import dump_weights, load_weights
from usm.storage.location import Files, Location
from usm.training.job import Trained


def pack(model: nn.Module, loss: nn.Module | None, optimizer: Optimizer, so_far: Trained) -> Files:
    """`so_far.weights` are the best epoch's, or empty where the last epoch is the one to keep."""
    moments = {
        f"{index}.{name}": value.cpu()
        for index, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }
    files = {
        "weights.safetensors": dump_weights(model),
        "optimizer.safetensors": safetensors.torch.save(moments),
        "history.json": json.dumps(so_far.history).encode(),
        "device.txt": so_far.device.encode(),
    }
    if loss is not None:
        files["loss.safetensors"] = dump_weights(loss)
    return files | ({"best.safetensors": so_far.weights} if so_far.weights else {})


def restore(
    model: nn.Module, loss: nn.Module | None, optimizer: Optimizer, checkpoint: Files
) -> None:
    load_weights(model, checkpoint["weights.safetensors"])
    if loss is not None:
        load_weights(loss, checkpoint["loss.safetensors"])
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in safetensors.torch.load(checkpoint["optimizer.safetensors"]).items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = value.clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def progress_in(checkpoint: Files) -> Trained:
    """Return what `pack` was given as `so_far`."""
    return Trained(
        checkpoint.get("best.safetensors", b""),
        json.loads(checkpoint["history.json"]),
        checkpoint["device.txt"].decode(),
    )


def outcome(checkpoint: Files) -> Trained:
    so_far = progress_in(checkpoint)
    return so_far._replace(weights=so_far.weights or checkpoint["weights.safetensors"])


class CheckpointFile:
    """The latest checkpoint of a training: one file, so that it is never torn."""

    def __init__(self, folder: Location) -> None:
        self._file = folder / "checkpoint.zip"

    def read(self) -> Files | None:
        if not self._file.exists():
            return None
        try:
            with ZipFile(io.BytesIO(self._file.read())) as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        except BadZipFile:
            return None  # damaged, so the training starts again

    def write(self, checkpoint: Files) -> None:
        with self._file.writing() as stream, ZipFile(stream, "w") as archive:
            for name, content in checkpoint.items():
                archive.writestr(name, content)
