"""A solver made of an encoder and a decoder."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from usm.data.text.problem import Problem
from usm.equations.notation import Tokens
from usm.nn.beam import Search
from usm.nn.encoders.words import Encoding
from usm.nn.solver import Candidate, Solver
from usm.nn.torch_network import Functions, TorchNetwork
from usm.nn.vocabulary import Symbols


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
