"""Answers with an exported model's graphs in ONNX Runtime, which needs no torch.

The graphs lie in one zip file. They hold no weights, but name those of the model.
"""

import io
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import safetensors.numpy

from usm.config.settings import SolverSettings
from usm.data.text.problem import Problem
from usm.hashing import fingerprint
from usm.nn.beam import Candidate, Scores, Search, Vectors
from usm.nn.decoders.tree_search import TreeSearch
from usm.nn.encoders.inputs import encoder_inputs
from usm.nn.spec import SolverSpec
from usm.nn.vocabulary import Vocabulary
from usm.solvers.deductive.search import DeductiveSearch

SEARCHES: dict[str, Callable[[SolverSettings, Vocabulary], Search]] = {
    "deductive": DeductiveSearch,
    "gts": TreeSearch,
}
ENCODE = "encode"

_REVISION = 1  # raise it when a graph's inputs or outputs change, and export the starters again
_TRACED_SETTINGS = {"name", "hidden_size", "embedding_size", "encoder_layers", "attention_layers"}
_TRACED_SETTINGS |= {"tree_scores", "cues", "features", "max_length"}


def pack_graphs(graphs: Mapping[str, bytes], spec: SolverSpec) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = _key(spec)
        for name, graph in graphs.items():  # without dates, so that the file can be made again
            archive.writestr(zipfile.ZipInfo(f"{name}.onnx"), graph, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def is_damaged(packed: bytes) -> bool:
    try:
        return zipfile.ZipFile(io.BytesIO(packed)).testzip() is not None
    except Exception:  # a changed byte can fail in the unpacking in many ways
        return True


def graphs_fit(packed: bytes, spec: SolverSpec) -> bool:
    """Say whether they were exported from a network like this one, by a release like this one."""
    return zipfile.ZipFile(io.BytesIO(packed)).comment == _key(spec)


def _key(spec: SolverSpec) -> bytes:
    settings, vocabulary = spec.settings.model_dump(include=_TRACED_SETTINGS), spec.vocabulary
    sizes = len(vocabulary.words), len(vocabulary.cues)
    symbols = vocabulary.constants, vocabulary.operators
    return fingerprint(_REVISION, settings, sizes, symbols).encode()


class ExportedSolver:
    """It searches as a `Solver` does, and is the `Network` of that search."""

    def __init__(self, packed: bytes, spec: SolverSpec, threads: int = 1) -> None:
        self.settings, self.vocabulary = spec.settings, spec.vocabulary
        self._search = SEARCHES[spec.settings.name](spec.settings, spec.vocabulary)
        self.notation, self._threads = self._search.notation, threads
        self._archive = zipfile.ZipFile(io.BytesIO(packed))
        stored = safetensors.numpy.load(spec.weights or b"")
        self._weights = {name: stored[name].astype(np.float32, copy=False) for name in stored}
        self._sessions: dict[str, tuple[Any, list[str]]] = {}

    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        encoding = self.run(ENCODE, *encoder_inputs(problems, self.settings, self.vocabulary))
        return self._search(self, encoding, beam_size)

    def run(self, name: str, *inputs: Vectors) -> Sequence[Vectors]:
        """A graph's inputs are named by their places, and it leaves out those that it ignores."""
        if name not in self._sessions:
            self._sessions[name] = self._open(name)
        session, wanted = self._sessions[name]
        outputs: list[Vectors] = session.run(
            None, {key: inputs[int(key.removeprefix("input_"))] for key in wanted}
        )
        return outputs

    def join(self, parts: Sequence[Vectors]) -> Vectors:
        return np.concatenate(parts)

    def numpy(self, vectors: Scores) -> Scores:
        return vectors

    def _open(self, name: str) -> tuple[Any, list[str]]:
        runtime = _onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = self._threads
        # Each graph has its own threads, which must not spin while another graph runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it is planned for each shape, and few shapes recur
        options.log_severity_level = 3  # errors
        arrays = list(self._weights.values())
        options.add_external_initializers_from_files_in_memory(
            list(self._weights), arrays, [array.nbytes for array in arrays]
        )
        graph = self._archive.read(f"{name}.onnx")
        session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return session, [given.name for given in session.get_inputs()]


@cache
def _onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # by default, it reports to its makers
    import onnxruntime

    return onnxruntime
