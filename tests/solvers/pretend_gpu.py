"""A GPU for machines without one: the CPU computes, and CUDA's placement rules are enforced.

A tensor is on the pretend GPU when its storage carries a label, so views share their base's place.
"""

import contextlib
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")

_LABEL = "is_on_pretend_gpu"
# Their first argument decides the place, and the others may be anywhere.
_ACROSS = {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor"}
_ACROSS |= {"__set__", "_has_compatible_shallow_copy_type"}  # by which a module moves
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
# Their second argument, and any second result, are a packed batch's lengths.
_PACKING = {"_pack_padded_sequence", "_pad_packed_sequence"}
# Elsewhere, a CPU's tensor of no dimensions passes for a number.
_WITHOUT_NUMBERS = {"stack", "cat"}
# The CPU must wait for their results, or for the size of those.
_WAITING = {"item", "tolist", "nonzero", "masked_select", "unique", "equal"}
_WAITING |= {"__bool__", "__int__", "__float__", "__index__"}


class DeviceError(RuntimeError):
    """What CUDA would refuse."""


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = self.waits = 0  # on the GPU, and for it

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, keywords = function.__name__, keywords or {}
        if name == "__get__":
            return _attribute(function, *arguments)
        if name in ("to", "cpu", "cuda", "type_as"):
            moved = _moved(name, *arguments, **keywords)
            self.waits += _is_on_gpu(arguments[0]) and not _is_on_gpu(moved)
            return moved
        is_on_gpu = _checked_place(name, arguments, keywords)
        masks = _tensors(arguments[1:2]) if name in _INDEXING else []
        is_masked = any(mask.dtype == torch.bool and _is_on_gpu(mask) for mask in masks)
        self.waits += is_on_gpu and (name in _WAITING or is_masked)
        if (device := keywords.get("device")) is not None:
            is_on_gpu, keywords = torch.device(device).type == "cuda", keywords | {"device": CPU}
            if name in ("as_tensor", "asarray"):  # a move must not share the storage
                return _moved("to", function(*arguments, **keywords), device)
        if is_on_gpu and keywords.get("generator") is not None:
            raise DeviceError(f"{name} draws for the GPU from a CPU's generator")
        result = function(*arguments, **keywords)
        if is_on_gpu:
            self.operations += 1
            for tensor in _tensors(result[:1] if name in _PACKING else [result]):
                _label(tensor)
        return result


@contextlib.contextmanager
def pretend_gpu():
    answers = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda including_emulation=True: False,
        "is_current_stream_capturing": lambda: False,
        "get_device_name": lambda device=None: "Pretend GPU",
    }
    with mock.patch.multiple(torch.cuda, **answers), PretendGpu() as gpu:
        yield gpu


def _is_on_gpu(tensor):
    return not tensor.is_mkldnn and hasattr(tensor.untyped_storage(), _LABEL)


def _label(tensor):
    setattr(tensor.untyped_storage(), _LABEL, True)


def _tensors(values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += _tensors(value)
    return found


def _attribute(getter, tensor):
    value = getter(tensor)
    if not _is_on_gpu(tensor):
        return value
    if isinstance(value, Tensor):
        _label(value)  # autograd makes gradients out of this mode's sight
    pretended = {"device": GPU, "is_cuda": True, "is_cpu": False}
    return pretended.get(getter.__self__.__name__, value)


def _moved(name, tensor, *arguments, copy=False, **keywords):
    if name in ("cpu", "cuda"):
        device, dtype = torch.device(name), None
    else:
        device, dtype, *_ = torch._C._nn._parse_to(*arguments, **keywords)
        if arguments and isinstance(arguments[0], Tensor):
            device = GPU if _is_on_gpu(arguments[0]) else CPU
    was_on_gpu = _is_on_gpu(tensor)
    is_on_gpu = was_on_gpu if device is None else device.type == "cuda"
    moved = tensor.to(dtype or tensor.dtype, copy=copy or is_on_gpu != was_on_gpu)
    if is_on_gpu:
        _label(moved)
    return moved


def _checked_place(name, arguments, keywords):
    """Return whether the call runs on the GPU, or raise if it mixes devices."""
    tensors = _tensors((*arguments, *keywords.values()))
    on_cpu = [tensor for tensor in tensors if not _is_on_gpu(tensor)]
    if len(on_cpu) == len(tensors):
        return False
    if name in ("numpy", "__array__"):
        raise DeviceError("NumPy cannot read a GPU's tensor")
    if name in _ACROSS:
        return _is_on_gpu(arguments[0])
    if name in _PACKING or (name in ("lstm", "gru") and _are_lengths(arguments[1])):
        if _is_on_gpu(arguments[1]):
            raise DeviceError(f"{name} takes its lengths on the CPU")
        return _checked_place("packed", (arguments[0], *arguments[2:]), keywords)
    if name in _INDEXING:
        return _checked_indexing(name, *arguments[:3])
    is_in_place = (name.endswith("_") and not name.endswith("__")) or name.startswith("__i")
    written = keywords.get("out", arguments[0] if is_in_place else None)
    if any(tensor.dim() or tensor is written or name in _WITHOUT_NUMBERS for tensor in on_cpu):
        raise DeviceError(f"{name} was given tensors on both the GPU and the CPU")
    return True


def _are_lengths(argument):
    return isinstance(argument, Tensor) and not argument.is_floating_point()


def _checked_indexing(name, tensor, index, value=None):
    """A CPU's indices suit any tensor, and assigning to a plain slice copies across devices."""
    is_on_gpu = _is_on_gpu(tensor)
    indices = [part for part in _tensors([index]) if part.dim()]
    if not is_on_gpu and any(map(_is_on_gpu, indices)):
        raise DeviceError(f"{name} was given a CPU's tensor and a GPU's indices")
    if indices and isinstance(value, Tensor) and value.dim() and _is_on_gpu(value) != is_on_gpu:
        raise DeviceError(f"{name} was given values from another device")
    return is_on_gpu
