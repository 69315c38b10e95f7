"""What a plug-in builds on. These names are public: docs/plugins.md describes them."""

from usm.config.settings import Options
from usm.method.rewards import Beam, Reward
from usm.method.strategies import ScoredPool, Strategy
from usm.nn.decoders.tree import TreeDecoder
from usm.nn.encoder_decoder import EncoderDecoder
from usm.nn.encoders.words import Encoding, WordReader
from usm.nn.solver import Candidate, Solver
from usm.training.unlabeled import Step, UnlabeledBatch, UnlabeledLoss

__all__ = [
    "Beam",
    "Candidate",
    "EncoderDecoder",
    "Encoding",
    "Options",
    "Reward",
    "ScoredPool",
    "Solver",
    "Step",
    "Strategy",
    "TreeDecoder",
    "UnlabeledBatch",
    "UnlabeledLoss",
    "WordReader",
]
