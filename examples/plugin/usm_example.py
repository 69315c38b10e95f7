"""A solver, a strategy, a reward and a loss. Install with `pip install -e examples/plugin`."""

import math

import numpy as np
import torch
from pydantic import Field
from torch import nn

from usm.plugins import (
    EncoderDecoder,
    Encoding,
    Options,
    Reward,
    Strategy,
    TreeDecoder,
    UnlabeledLoss,
    WordReader,
)


class WindowEncoder(WordReader):
    """Reads each word with its neighbours, by one convolution."""

    def __init__(self, settings, vocabulary, reach):
        super().__init__(settings, vocabulary)
        sizes = settings.embedding_size, settings.hidden_size
        self.window = nn.Conv1d(*sizes, kernel_size=2 * reach + 1, padding=reach)

    def forward(self, problems):
        embedded, mask, positions = self.read(problems)  # [problems, words, embedding]
        is_word = mask.unsqueeze(2)
        states = self.window((embedded * is_word).mT).mT.tanh()  # [problems, words, hidden]
        summary = states.masked_fill(~is_word, -1).amax(dim=1)
        return Encoding(states, mask, summary, positions)


class WindowSolver(EncoderDecoder):
    notation = "prefix"

    class Options(Options):
        reach: int = Field(default=3, ge=0, le=20)  # words on each side

    def __init__(self, settings, vocabulary):
        super().__init__(settings, vocabulary)
        self.encoder = WindowEncoder(settings, vocabulary, self.options.reach)
        self.decoder = TreeDecoder(settings, vocabulary, settings.hidden_size)


class Margin(Strategy):
    """Trusts a problem as far as its likeliest equation leads a rival."""

    class Options(Options):
        rival: int = Field(default=2, ge=2)  # that rival's rank

    def risks(self, pool, generator):
        def chance(beams, rank):
            return math.exp(beams[rank - 1][1]) if len(beams) >= rank else 0

        rival = self.options.rival
        return np.array([chance(beams, rival) - chance(beams, 1) for beams in pool.beams()])


class Whole(Reward):
    """Prefers an equation whose value is a whole number."""

    def reward(self, beam):
        return 1.0 if beam.value is not None and beam.value.denominator == 1 else 0.2


class Harder(UnlabeledLoss):
    """Learns the pseudo-labels that the student finds harder than it has found them of late."""

    def __init__(self, options, model):
        super().__init__(options, model)
        self.register_buffer("usual", torch.zeros(()))  # a buffer, so checkpoints keep it

    def forward(self, model, batch, step):
        losses = batch.perturbed(0.1).cross_entropy(model)  # [problems]
        is_hard = losses > self.usual
        self.usual.lerp_(losses.detach().median(), 0.1)
        step.log(hard=is_hard)
        return losses * is_hard
