"""A solver made of an encoder and a decoder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.nn.beam import Scores, Search, Vectors
from usm.nn.encoders.words import Encoding
from usm.nn.solver import Candidate, Solver
from usm.nn.vocabulary import Symbols

Functions = Mapping[str, Callable[..., tuple[Tensor, ...]]]
"""Each takes and returns tensors alone, and never branches on one, so that it can be exported."""


@dataclass(frozen=True)
class TorchNetwork:
    """Runs the functions that a search calls, in torch."""

    functions: Functions
    device: torch.device

    def run(self, name: str, *inputs: Vectors) -> Sequence[Tensor]:
        return self.functions[name](*map(self.tensor, inputs))

    def tensor(self, given: Vectors) -> Tensor:
        is_array = isinstance(given, np.ndarray)
        return torch.as_tensor(given, device=self.device) if is_array else given

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts))

    def numpy(self, vectors: Tensor) -> Scores:
        return vectors.cpu().numpy()


class Decoder(nn.Module, ABC):
    symbols: Symbols

    @abstractmethod
    def log_prob(self, encoding: Encoding, owners: Tensor, equations: Sequence[Tokens]) -> Tensor:
        """Return [equations]. `owners`, on the CPU, has each equation's row in the encoding."""

    @abstractmethod
    def search(self, encoding: Encoding, beam_size: int) -> list[list[Candidate]]:
        """Return each problem's likeliest equations."""


class ExportableDecoder(Decoder, ABC):
    """Its search needs no torch: it calls `functions` by name, which can also be ONNX graphs."""

    searcher: Search

    @abstractmethod
    def functions(self) -> Functions: ...

    def search(self, encoding: Encoding, beam_size: int) -> list[list[Candidate]]:
        network = TorchNetwork(self.functions(), encoding.states.device)
        return self.searcher(network, encoding.tensors, beam_size)


class EncoderDecoder(Solver):
    encoder: nn.Module
    decoder: Decoder

    def log_prob(self, problems: Sequence[Problem], equations: Sequence[Tokens]) -> Tensor:
        # Eq. 8 asks about several beams of one problem, which is encoded once.
        distinct = {id(problem): problem for problem in problems}
        rows = {key: row for row, key in enumerate(distinct)}
        encoding = self.encoder(list(distinct.values()))
        owners = torch.tensor([rows[id(problem)] for problem in problems])
        return self.decoder.log_prob(encoding, owners, equations)

    @torch.no_grad()
    def search(self, problems: Sequence[Problem], beam_size: int) -> list[list[Candidate]]:
        return self.decoder.search(self.encoder(problems), beam_size)
