"""Traces the torch functions that a search calls into ONNX graphs."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from usm.data.text.problem import Problem
from usm.errors import ModelError
from usm.inference.graphs import ENCODE, SEARCHES, pack_graphs
from usm.inference.predictor import ModelParts
from usm.nn.beam import Vectors
from usm.nn.encoder_decoder import ExportableDecoder, TorchNetwork
from usm.nn.encoders.inputs import encoder_inputs
from usm.nn.encoders.words import RecurrentEncoder

_SAMPLES = ("Bo has 9 plums and sells 6. How many are left?", "Add 2, 3 and 4.")
_WIDE_BEAM = 100
_OPSET = 17


def exported(parts: ModelParts) -> ModelParts:
    """Return the model with its graphs, which depend on its shape and not on its weights."""
    spec, name = parts.spec, parts.spec.settings.name
    if name not in SEARCHES or spec.settings.features:
        kind = "solver.features" if name in SEARCHES else f"solver.name={name}"
        raise ModelError(
            f"A model with {kind} cannot be exported: only {' and '.join(SEARCHES)} can, without "
            "solver.features. Answer with it in a full install, or distil it into one of those "
            "with student.solver.name."
        )
    with torch.random.fork_rng(devices=[]):
        solver = replace(spec, weights=None).build().eval()
    encoder, decoder = solver.encoder, solver.decoder
    assert isinstance(encoder, RecurrentEncoder) and isinstance(decoder, ExportableDecoder)
    encoder.add_module("recurrent", _OnnxStack(encoder.recurrent.layers))
    functions = {ENCODE: encoder.from_arrays, **decoder.functions()}
    network = _Recording(functions, torch.device("cpu"))
    inputs = encoder_inputs(list(map(Problem.from_text, _SAMPLES)), spec.settings, spec.vocabulary)
    with torch.no_grad():
        # With even odds for everything, a wide search calls every function.
        for weight in solver.parameters():
            weight.zero_()
        decoder.searcher(network, network.run(ENCODE, *inputs), _WIDE_BEAM)
    graphs = {
        name: _graph(_Function(solver, functions[name]), given)
        for name, given in network.calls.items()
    }
    return parts._replace(graphs=pack_graphs(graphs, spec))


class _OnnxGRU(torch.autograd.Function):
    """ONNX's own operator. It takes the rows' lengths, so padding changes nothing."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, *others: Any) -> tuple[Tensor, Tensor]:
        """Tracing needs only the shapes: [steps, 2, rows, hidden] and [2, rows, hidden]."""
        outputs = inputs.new_zeros(inputs.shape[0], 2, inputs.shape[1], others[-1])
        return outputs, outputs[0].clone()

    @staticmethod
    def symbolic(graph: Any, *arguments: Any) -> Any:
        *inputs, hidden = arguments
        form = {"direction_s": "bidirectional", "linear_before_reset_i": 1, "hidden_size_i": hidden}
        return graph.op("GRU", *inputs, outputs=2, **form)


class _OnnxStack(nn.Module):
    """Stands in for a `RecurrentStack` of GRUs, whose loop over the steps cannot be traced."""

    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, inputs: Tensor, lengths: Tensor, *, summed: bool) -> tuple[Tensor, Tensor]:
        assert summed
        tokens = inputs.transpose(0, 1)
        for layer in self.layers:
            assert isinstance(layer, nn.GRU)
            *matrices, bias, state_bias = map(_for_onnx, *layer.all_weights)
            biases = torch.cat([bias, state_bias], dim=1)
            outputs, finals = _OnnxGRU.apply(  # type: ignore[no-untyped-call]
                tokens, *matrices, biases, lengths.int(), layer.hidden_size
            )
            tokens = outputs.transpose(1, 2).flatten(2)
        return (outputs[:, 0] + outputs[:, 1]).transpose(0, 1), finals


def _for_onnx(forward: Tensor, backward: Tensor) -> Tensor:
    """ONNX stacks the directions, and has the update gate before the reset gate."""
    reset, update, new = torch.stack([forward, backward]).chunk(3, dim=1)
    return torch.cat([update, reset, new], dim=1)


@dataclass(frozen=True)
class _Recording(TorchNetwork):
    """Keeps the inputs of each function's first call."""

    calls: dict[str, tuple[Tensor, ...]] = field(default_factory=dict)

    def run(self, name: str, *inputs: Vectors) -> Sequence[Tensor]:
        # Copies, since the tracer would take one tensor that is given twice for one input.
        self.calls.setdefault(name, tuple(self.tensor(given).clone() for given in inputs))
        return super().run(name, *inputs)


class _Function(nn.Module):
    """One function of a solver, under the solver's names for its weights."""

    def __init__(self, solver: nn.Module, function: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self._modules.update(solver.named_children())
        self.function = function
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(*inputs)


def _graph(function: _Function, inputs: tuple[Tensor, ...]) -> bytes:
    named = {f"input_{place}": tensor for place, tensor in enumerate(inputs)}
    # Every size may vary but a vector's width.
    axes = {
        name: list(range(tensor.dim() - tensor.is_floating_point()))
        for name, tensor in named.items()
    }
    # Without gradients, `affine` would take a path that cannot be traced.
    with warnings.catch_warnings(action="ignore"), torch.enable_grad():
        torch.onnx.export(
            function,
            inputs,
            traced := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(named),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # or weights with equal values would be merged
            do_constant_folding=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    graph, weights = model.graph, function.state_dict()
    # The weights were exported as inputs. As constants, ONNX Runtime lays them out in advance.
    for given in [given for given in graph.input if given.name in weights]:
        graph.input.remove(given)
        constant = graph.initializer.add(name=given.name, dims=weights[given.name].shape)
        constant.data_type, constant.data_location = constant.FLOAT, constant.EXTERNAL
        constant.external_data.add(key="location", value=given.name)
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")  # the tracer takes some sizes for fixed
    return bytes(model.SerializeToString())
